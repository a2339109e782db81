/*
 * Receiving. A rank polls the rings of a few busy peers, which it marks as watched. Every other
 * record, in a ring or the inbox, is followed by a call at the rank's doorbell, which also wakes
 * it. So a poll costs the same however many peers are idle.
 *
 * Before it sleeps a rank stops watching. A writer may have stored its record and then read the
 * old mark, with no barrier in between; the sleeper's membarrier supplies that barrier, so that
 * either the writer sees the mark gone and calls, or the sleeper's last look finds the record.
 * tests/btl/ring.pml is a model of this.
 */
#include "btl/sm/sm.h"

#include "util/clock.h"
#include "util/membarrier.h"

#include <sys/mman.h>
#include <unistd.h>

#define MAX_WATCHED 8
/* A membarrier interrupts other ranks, so only a peer that keeps calling is worth watching. */
#define CALLS_TO_WATCH 8
/* With no place free, a peer that calls this often makes all of them earn their places again. */
#define CALLS_TO_REVIEW 1024

static struct sm_peer *watched[MAX_WATCHED];
static unsigned watched_count;

enum drain_result {
    DRAIN_NOTHING,
    DRAIN_ALL,
    DRAIN_PART
};

/* The lines then come all at once, and while the message is being matched. */
static void fetch_ahead(struct ring_record record)
{
    /* A long copy only needs a start: the processor soon fetches ahead by itself. */
    size_t length = record.length < 8 * KIB ? size_min(RING_HEADER + record.length, 2 * KIB) : KIB;
    for (size_t at = 0; at < length; at += CACHE_LINE)
        __builtin_prefetch((const char *)record.body + at);
}

/* These two return what a btl_deliver_fn does. */

static bool dispatch(struct sm_peer *peer, struct ring_record record)
{
    if (record.kind == SM_INVITE || record.kind == SM_CHUNK)
        return sm_get_receive(peer, &record);
    return sm.deliver(peer->endpoint.peer, record.body, record.length);
}

static NOINLINE bool receive(struct sm_peer *peer, struct ring_record record)
{
    sm.answers += (record.length >= SM_LONG || record.kind == SM_NOTE) && sm.answers < SM_BUFFERS;
    if (record.kind != SM_NOTE) {
        /* Long ones in the ring are mostly a stream, which the processor is ahead of already. */
        if (record.length < SM_LONG)
            fetch_ahead(record);
        return dispatch(peer, record);
    }
    const struct sm_note *note = record.body;
    struct ring_record carried = {note->kind, note->length, sm_bounce_body(note->buffer)};
    fetch_ahead(carried);
    if (carried.length > SM_WHOLE_MAX) /* the next part's note can cross during this copy */
        __builtin_prefetch((const char *)record.body + CACHE_LINE);
    bool enough = dispatch(peer, carried);
    sm_bounce_close(peer, note);
    return enough;
}

static bool wake(int local_rank)
{
    runtime_bell_ring(&sm.host->ranks[local_rank].bell);
    return true;
}

/* As in sm_arm(), the store and load are sequentially consistent: one side sees the other's. */
static void return_room(struct ring_reader *reader)
{
    reader->due = reader->position + (reader->mask + 1) / 4;
    atomic_store(&reader->ring->consumed, reader->position);
    if (atomic_load(&sm.own->waiters.any))
        sm_set_take(&sm.own->waiters, wake);
}

/* From one that has been peeked at, until the ring is empty or its room is due to be returned. */
static ALWAYS_INLINE bool take_records(struct sm_peer *peer, struct ring_record record)
{
    /* A copy, which can stay in registers: nothing that is called here reads the ring. */
    struct ring_reader reader = peer->in;
    bool enough;
    do {
        if (likely(record.kind == SM_LINE)) {
            enough = sm.deliver(peer->endpoint.peer, record.body, record.length);
            reader.position += CACHE_LINE;
        } else {
            enough = receive(peer, record);
            reader.position += ring_span(record.length);
        }
    } while (!enough && reader.position < reader.due && ring_peek(&reader, &record));
    peer->in.position = reader.position;
    return enough;
}

static ALWAYS_INLINE enum drain_result drain(struct sm_peer *peer)
{
    struct ring_reader *in = &peer->in;
    struct ring_record record;
    if (!ring_peek(in, &record))
        return DRAIN_NOTHING;
    if (likely(record.length < SM_LONG && record.kind != SM_NOTE && peer->out.ring))
        ring_expect_answer(&peer->out, record.length);

    /* About one lap at most, or a fast writer could keep the caller here for ever. */
    uint64_t start = in->position;
    do {
        bool enough = take_records(peer, record);
        if (likely(in->position < in->due)) {
            if (!enough && unlikely(record.length >= SM_LONG) && record.length <= SM_WHOLE_MAX)
                sm_backoff_consider(peer, record.length, in->position - start, util_now());
            return enough ? DRAIN_PART : DRAIN_ALL;
        }
        return_room(in);
        if (enough || in->position - start > in->mask)
            return DRAIN_PART;
    } while (ring_peek(in, &record));
    return DRAIN_ALL;
}

static void stop_watching(void)
{
    for (unsigned i = 0; i < watched_count; i++)
        atomic_store(&watched[i]->in.ring->watched, false);
    /* Refused after all, it ends watching for good. Any store has arrived after a millisecond. */
    if (watched_count > 0 && !(sm.own->feels_barriers = util_membarrier()))
        usleep(1000);
    while (watched_count > 0) {
        struct sm_peer *peer = watched[--watched_count];
        peer->calls = 0;
        sm_set_add(&sm.own->doorbell, peer->local_rank); /* the last look */
    }
}

static void consider_watching(struct sm_peer *peer)
{
    if (peer->in.ring->watched || ++peer->calls < CALLS_TO_WATCH || !sm.own->feels_barriers ||
        !peer->shared->feels_barriers)
        return;
    if (watched_count == MAX_WATCHED && peer->calls % CALLS_TO_REVIEW == 0)
        stop_watching();
    if (watched_count < MAX_WATCHED) {
        watched[watched_count++] = peer;
        atomic_store_explicit(&peer->in.ring->watched, true, memory_order_relaxed);
    }
}

/* A call may overtake the SM_SWITCH to its ring, which makes up for it. */
static bool answer(int caller)
{
    struct sm_peer *peer = sm_peer_for(caller);
    enum drain_result result = peer->in.ring ? drain(peer) : DRAIN_NOTHING;
    if (result != DRAIN_NOTHING)
        consider_watching(peer);
    if (result == DRAIN_PART && !peer->in.ring->watched)
        sm_set_add(&sm.own->doorbell, caller);
    return result != DRAIN_NOTHING;
}

static void close_ring(struct sm_peer *peer)
{
    while (answer(peer->local_rank))
        continue;
    for (unsigned i = 0; i < watched_count; i++)
        if (watched[i] == peer)
            watched[i] = watched[--watched_count];
    peer->calls = 0;
    atomic_store(&peer->in.ring->watched, false);
    atomic_store(&peer->in.ring->consumed, peer->in.position);
    atomic_store(&peer->in.ring->open, false);
    munmap(peer->in.ring, ring_footprint(peer->in.mask + 1));
    peer->in.ring = NULL;
}

static void switch_ring(struct sm_peer *peer, unsigned number)
{
    if (peer->in.ring)
        close_ring(peer);
    if (number == SM_RINGS)
        return;
    struct ring *ring = sm_map_ring(peer->local_rank, number);
    uint64_t position = atomic_load(&ring->consumed);
    peer->in = (struct ring_reader){ring, SM_RING_CAPACITY(number) - 1, position, position};
    sm_set_add(&sm.own->doorbell, peer->local_rank);
}

static bool read_inbox(void)
{
    static struct ring_reader reader = {.mask = INBOX_CAPACITY - 1};
    if (!reader.ring)
        reader.ring = sm.inbox = sm_map_inbox(runtime_job.local_rank);

    struct ring_record record;
    uint64_t start = reader.position;
    bool enough = false;
    for (int writer; (writer = inbox_peek(&reader, &record)) >= 0;) {
        if (enough || reader.position - start > reader.mask) {
            atomic_fetch_or(&sm.own->doorbell.any, 1);
            break;
        }
        if (record.kind == SM_SWITCH)
            switch_ring(sm_peer_for(writer), *(const unsigned *)record.body);
        else
            enough = receive(sm_peer_for(writer), record);
        inbox_consume(&reader);
        if (reader.position >= reader.due)
            return_room(&reader);
    }
    return reader.position != start;
}

static NOINLINE bool answer_doorbell(void)
{
    bool progressed = sm_set_take(&sm.own->doorbell, answer);
    progressed |= read_inbox();
    /* A call that this rank has left for itself must not be slept on. */
    return progressed || atomic_load(&sm.own->doorbell.any) != 0;
}

static NOINLINE bool find_room(void)
{
    bool found = false;
    LIST_EACH (node, &sm.full) {
        struct sm_peer *peer = CONTAINER_OF(node, struct sm_peer, full_node);
        if (atomic_load(&peer->full->consumed) != peer->full_at) {
            list_remove(node);
            peer->full = NULL;
            found = true;
        }
    }
    return found;
}

static ALWAYS_INLINE bool poll_watched(struct sm_peer *peer)
{
    if (unlikely(peer->backoff.until)) {
        /* As progress, so that the caller neither takes the ring for empty nor sleeps on it. */
        if (util_now() < peer->backoff.until)
            return true;
        peer->backoff.until = 0;
    }
    return drain(peer) != DRAIN_NOTHING;
}

bool sm_poll(void)
{
    bool progressed = false;
    for (unsigned i = 0; i < watched_count; i++)
        progressed |= poll_watched(watched[i]);
    if (unlikely(atomic_load(&sm.own->doorbell.any)))
        progressed |= answer_doorbell();
    if (unlikely(!list_empty(&sm.full)))
        progressed |= find_room();
    if (unlikely(!list_empty(&sm.busy)))
        progressed |= sm_get_progress();
    return progressed;
}

int sm_arm(void)
{
    LIST_EACH (node, &sm.full)
        sm_set_add(&CONTAINER_OF(node, struct sm_peer, full_node)->shared->waiters,
                   runtime_job.local_rank);
    stop_watching();
    return -1;
}
