/*
 * Bounce buffers. A long record travels in one, and the ring or inbox carries only a note.
 *
 * A rank has a fixed number of places, each of which holds a buffer or waits for one to come back.
 * The reader of a buffer keeps it, and sends back another that it holds. The one it has read is in
 * its cache, so filling that with an answer takes nothing from another core.
 *
 * They are optional: a writer that has none puts the record itself in the ring or inbox. So a
 * reader that stays outside MPI, with every buffer, holds up no other.
 */
#include "btl/sm/sm.h"

#include "runtime/stats.h"

/* From the buffer that was last read here, to the one that will be needed last. */
static struct held {
    uint32_t buffer;
    uint32_t read; /* how many of its bytes this rank has read */
} held[SM_BUFFERS];
static unsigned first, count;
static uint32_t waiting_places;
static bool tried; /* to make this rank's pool */

char *sm_bounce_body(uint32_t buffer)
{
    struct sm_peer *maker = sm_peer_for((int)(buffer / SM_BUFFERS));
    if (unlikely(!maker->pool))
        maker->pool = sm_map_pool(maker->local_rank);
    return maker->pool + KIB + buffer % SM_BUFFERS * SM_BUFFER_SIZE + RING_HEADER;
}

static struct held *held_at(unsigned index)
{
    return &held[(first + index) % SM_BUFFERS];
}

/* A place in `returned` has 0, or one more than the number of the buffer that has come back. */
static void collect(void)
{
    for (uint32_t places = waiting_places; places; places &= places - 1) {
        _Atomic uint32_t *place = &sm.own->returned[__builtin_ctz(places)];
        uint32_t returned = atomic_load_explicit(place, memory_order_acquire);
        if (returned) {
            atomic_store_explicit(place, 0, memory_order_relaxed);
            waiting_places -= places & -places;
            *held_at(count++) = (struct held){.buffer = returned - 1};
        }
    }
}

static void make_pool(void)
{
    struct sm_peer *self = sm_peer_for(runtime_job.local_rank);
    tried = true;
    self->pool = sm_map_pool(self->local_rank);
    for (; self->pool && count < SM_BUFFERS; count++)
        held[count].buffer = (uint32_t)self->local_rank * SM_BUFFERS + count;
}

void *sm_bounce_peek(size_t length)
{
    if (unlikely(!tried))
        make_pool();
    if (count == 0)
        collect();
    sm.reused = count > 0 && length / 2 <= held_at(0)->read;
    return count > 0 ? sm_bounce_body(held_at(0)->buffer) : NULL;
}

void sm_bounce_take(struct sm_note *note, enum sm_record_kind kind, size_t length)
{
    int place = __builtin_ctz(~waiting_places);
    *note = (struct sm_note){held_at(0)->buffer, (uint32_t)length, kind, (uint8_t)place};
    waiting_places |= 1U << place;
    first++;
    count--;
    runtime_stats.sm_tray_bytes += length;
}

void sm_bounce_close(struct sm_peer *peer, const struct sm_note *note)
{
    uint32_t back = note->buffer;
    if (count == 0 || held_at(count - 1)->read)
        collect();
    /* Buffers stay on their own NUMA node. */
    if (count > 0 && peer->shared->numa_node == sm.own->numa_node) {
        back = held_at(count - 1)->buffer;
        first--;
        *held_at(0) = (struct held){note->buffer, note->length};
    }
    atomic_store_explicit(&peer->shared->returned[note->place], back + 1, memory_order_release);
}
