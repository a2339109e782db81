/*
 * Writing a record. It goes to the peer's inbox, unless this rank has opened a ring to that peer.
 *
 * The writer alone decides who has a ring, and says so through the inbox, which keeps the order:
 * at an SM_SWITCH the reader finishes any ring that it had, which can then serve another.
 */
#include "btl/sm/sm.h"

#include "runtime/stats.h"
#include "util/clock.h"

#define MOST_OPEN 8
/* A peer gets a ring if it has this many of a window of records to inboxes. */
#define RECORDS_TO_OPEN 16
#define WINDOW 512
/* And a large one once it has been sent this much in long records that were no answers. */
#define BYTES_TO_GROW MIB
/* Opening a ring costs as much as dozens of records, so idle ones are closed only this often. */
#define NANOSECONDS_TO_REVIEW 500000

static struct lease {
    struct sm_peer *peer;      /* NULL while it is closed */
    struct ring_writer writer; /* as it was at the last review, or when it closed */
} leases[SM_RINGS];
static unsigned open_count;

/* The record between sm_reserve() and sm_publish(). */
static struct {
    void *body, *buffer;
    size_t reserved;
} record;

static void post(struct sm_peer *peer, void *body, size_t reserved, enum sm_record_kind kind,
                 size_t length)
{
    inbox_publish(body, reserved, runtime_job.local_rank, kind, length);
    sm.sends++;
    /* Whoever answers the doorbell also reads the inbox, so any bit will do. */
    atomic_fetch_or(&peer->shared->doorbell.any, 1);
    runtime_bell_ring(&peer->shared->bell);
}

/* Takes away any ring that the peer has, and gives it that of `lease`, if there is one. */
static void switch_ring(struct sm_peer *peer, struct lease *lease)
{
    unsigned *number =
        peer->full ? NULL : inbox_reserve(peer->inbox, &peer->inbox_limit, sizeof *number);
    if (!number)
        return;
    if (peer->out.ring)
        leases[peer->lease] = (struct lease){.writer = peer->out};
    open_count += !!lease - !!peer->out.ring;
    peer->out = lease ? lease->writer : (struct ring_writer){0};
    peer->streamed = 0;
    *number = peer->lease = lease ? (unsigned)(lease - leases) : SM_RINGS;
    if (lease) {
        atomic_store(&lease->writer.ring->open, true);
        lease->peer = peer;
        runtime_stats.sm_rings_opened++;
    }
    post(peer, number, sizeof *number, SM_SWITCH, sizeof *number);
}

static void close_idle_rings(void)
{
    static uint64_t reviewed;
    if (util_now() - reviewed < NANOSECONDS_TO_REVIEW)
        return;
    reviewed = util_now();
    for (struct lease *lease = leases; lease < leases + SM_RINGS; lease++) {
        if (lease->peer && lease->writer.position == lease->peer->out.position)
            switch_ring(lease->peer, NULL);
        else if (lease->peer)
            lease->writer = lease->peer->out;
    }
}

/* Gives the peer the first ring that its last reader has finished, of the odd ones if `large`. */
static void open_ring(struct sm_peer *peer, bool large)
{
    static bool out_of_memory;
    if (!large && open_count == MOST_OPEN)
        close_idle_rings();
    for (unsigned number = large; number < SM_RINGS && (large || open_count < MOST_OPEN);
         number += 2) {
        struct ring_writer *writer = &leases[number].writer;
        if (!writer->ring && !out_of_memory) {
            writer->ring = sm_keep_mapped(sm_map_ring(runtime_job.local_rank, number),
                                          ring_footprint(SM_RING_CAPACITY(number)));
            writer->mask = SM_RING_CAPACITY(number) - 1;
            out_of_memory = !writer->ring;
        }
        if (writer->ring && !atomic_load(&writer->ring->open)) {
            switch_ring(peer, &leases[number]);
            return;
        }
    }
}

static NOINLINE void *reserve_slow(struct sm_peer *peer, size_t length)
{
    if (!peer->inbox)
        peer->inbox = sm_map_inbox(peer->local_rank);
    if (!peer->out.ring && !peer->full) {
        uint64_t window = runtime_stats.sm_inbox_records++ / WINDOW;
        peer->inbox_records = peer->window == window ? peer->inbox_records + 1 : 1;
        peer->window = window;
        if (peer->inbox_records % RECORDS_TO_OPEN == 0)
            open_ring(peer, false);
    }
    struct ring *ring = peer->out.ring;
    void *body = ring ? ring_reserve(&peer->out, length)
                      : inbox_reserve(peer->inbox, &peer->inbox_limit, length);
    if (!body && !peer->full) {
        peer->full = ring ? ring : peer->inbox;
        peer->full_at =
            ring ? peer->out.limit - peer->out.mask - 1 : peer->inbox_limit - INBOX_CAPACITY;
        list_append(&sm.full, &peer->full_node);
        runtime_wait_wake(); /* a thread that is about to sleep must first ask for room */
    }
    return body;
}

/* An answer is fastest in the buffer that has just been read, and a stream in a large ring. */
static bool wants_buffer(struct sm_peer *peer, size_t length)
{
    if (sm.answers > 0 && peer->out.ring && RING_HEADER + length <= SM_BUFFER_SIZE) {
        sm.answers--;
        return true;
    }
    bool large = peer->out.mask + 1 == MIB;
    if (peer->out.ring && !large && (peer->streamed += length) >= BYTES_TO_GROW)
        open_ring(peer, true);
    return !large && length > SM_WHOLE_MAX;
}

void *sm_reserve(struct btl_endpoint *endpoint, size_t length)
{
    struct sm_peer *peer = sm_peer_of(endpoint);
    sm.reused = false;
    record.buffer = length >= SM_LONG && wants_buffer(peer, length) ? sm_bounce_peek(length) : NULL;
    record.reserved = record.buffer ? sizeof(struct sm_note) : length;
    record.body = likely(ring_has_known_room(&peer->out, record.reserved))
                      ? ring_next_body(&peer->out)
                      : reserve_slow(peer, record.reserved);
    if (!record.body || !record.buffer)
        return record.body;
    util_prefetch_for_write(record.body);
    return record.buffer;
}

static NOINLINE void call(struct sm_peer *peer)
{
    sm_set_add(&peer->shared->doorbell, runtime_job.local_rank);
    runtime_bell_ring(&peer->shared->bell);
}

static ALWAYS_INLINE void publish_in_ring(struct sm_peer *peer, void *body,
                                          enum sm_record_kind kind, size_t length)
{
    ring_publish(&peer->out, body, kind, length);
    sm.sends++;
    /* Only the compiler is held back here. A reader that stops watching pays for the rest. */
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(!atomic_load_explicit(&peer->out.ring->watched, memory_order_relaxed)))
        call(peer);
}

void sm_publish(struct sm_peer *peer, enum sm_record_kind kind, size_t length)
{
    if (record.buffer) {
        sm_bounce_take(record.body, kind, length);
        kind = SM_NOTE;
        length = record.reserved;
    }
    if (likely(peer->out.ring))
        publish_in_ring(peer, record.body, kind, length);
    else
        post(peer, record.body, record.reserved, kind, length);
}

bool sm_send(struct btl_endpoint *endpoint, uint64_t first, uint64_t second, const void *data,
             size_t length)
{
    struct sm_peer *peer = sm_peer_of(endpoint);
    if (unlikely(length > UTIL_COPY_TINY || !ring_has_known_room(&peer->out, RING_SHORT)))
        return btl_send_in_steps(endpoint, first, second, data, length);

    uint64_t *body = ring_next_body(&peer->out);
    util_copy_tiny(body + 2, data, length);
    body[0] = first;
    body[1] = second;
    publish_in_ring(peer, body, SM_LINE, 2 * sizeof *body + length);
    return true;
}
