/*
 * Gets, in which both cores copy.
 *
 * The receiver invites the sender to help. Either side then claims the next chunk from a counter
 * that runs through all of the receiver's gets from that sender, so a sender that is outside MPI
 * holds nothing up: the receiver claims every chunk itself. The chooser says how the sender
 * helps, if at all. Bouncing is also the way when CMA is refused.
 */
#include "btl/sm/sm.h"

#include "mpool/freelist.h"
#include "runtime/alloc.h"
#include "util/clock.h"

#include <stdlib.h>

/* The most that one side copies directly before it looks at its rings again. */
#define DIRECT_CHUNK (512 * KIB)
/* Small enough that the receiver soon has something to copy, large enough to be few. */
#define BOUNCE_CHUNK_MIN (16 * KIB)
/* The end of a buffer up to this long is a good part of it, and may be in its writer's cache. */
#define BACKWARDS_MAX (2 * MIB)
/* How long the receiver waits for a bounced chunk before it pulls one, in nanoseconds. */
#define PATIENCE 20000
/* Only the first few gets have their way chosen, so that no whole window is given to a trial. */
#define GETS_AHEAD 4

struct sm_invite {
    uint64_t start, length; /* on the pair's `claimed` counter */
    uint64_t source;
    struct btl_key target;
    enum sm_way way;
};

/* The sender has copied a chunk: into the buffer, or into this record, at BTL_HEADER_SIZE. */
struct sm_chunk {
    uint64_t start, length;
    bool failed;
};

struct sm_get {
    struct list node;
    struct btl_copy *copy;
    uint64_t start;
    struct sm_arrival arrival;
    bool chosen, invited, failed;
};

static void mark_busy(struct sm_peer *peer)
{
    if (list_empty(&peer->busy_node))
        list_append(&sm.busy, &peer->busy_node);
}

/* Claims up to `most` bytes of [start, end), if the counter stands there. Returns how many. */
static size_t claim(_Atomic uint64_t *claimed, uint64_t start, uint64_t end, size_t most,
                    uint64_t *at)
{
    /* Relaxed: the counter only divides the work. Records report what was copied. */
    *at = atomic_load_explicit(claimed, memory_order_relaxed);
    while (*at >= start && *at < end) {
        size_t length = size_min(most, end - *at);
        if (atomic_compare_exchange_weak_explicit(claimed, at, *at + length, memory_order_relaxed,
                                                  memory_order_relaxed))
            return length;
    }
    return 0;
}

/*
 * Where a claimed chunk lies in a get of `total` bytes, of which `before` were claimed earlier.
 * Back to front suits programs, which mostly write the end last, and read the start first.
 */
static size_t chunk_offset(size_t total, size_t before, size_t length)
{
    return total <= BACKWARDS_MAX ? total - before - length : before;
}

/* Half each, when that is not too much. */
static size_t direct_chunk(size_t length)
{
    return size_min(size_round_up((length + 1) / 2, CACHE_LINE), DIRECT_CHUNK);
}

/* ---- The receiver ---- */

static void choose_way(struct sm_peer *peer, struct sm_get *get)
{
    const struct btl_copy *copy = get->copy;
    int forced = runtime_params.btl_sm_copy;
    enum sm_way last = sm.hides_pushes ? SM_PULL : SM_SHARE;
    if (!sm_direct_reaches(peer, copy->remote, copy->length) || forced == COPY_BOUNCE)
        sm_choose_arrival(peer, &get->arrival, SM_PULL);
    else if (forced == COPY_PULL || (forced == COPY_AUTO && runtime_wait_oversubscribed()))
        get->arrival.way = SM_PULL; /* the least work, and timings would show only the scheduler */
    else if (forced == COPY_CMA || sm_map(&peer->endpoint, copy->remote, copy->length))
        get->arrival.way = last; /* through a mapping, that is one copy and no system call */
    else
        sm_choose_arrival(peer, &get->arrival, last + 1);
    get->chosen = true;
    get->invited = get->arrival.way == SM_PULL;
}

/* In order, since the sender serves them in order. */
static void invite_first(struct sm_peer *peer)
{
    struct list *node = peer->gets.next;
    for (int i = 0; i < GETS_AHEAD && node != &peer->gets; i++, node = node->next) {
        struct sm_get *get = CONTAINER_OF(node, struct sm_get, node);
        if (!get->chosen)
            choose_way(peer, get);
        if (get->invited)
            continue;
        struct sm_invite *invite = sm_reserve(&peer->endpoint, sizeof *invite);
        if (!invite)
            return;
        *invite = (struct sm_invite){get->start, get->copy->length, get->copy->remote.address,
                                     get->copy->local.key, .way = get->arrival.way};
        sm_publish(peer, SM_INVITE, sizeof *invite);
        get->invited = true;
    }
}

void sm_get(struct btl_endpoint *endpoint, struct btl_copy *copy)
{
    struct sm_peer *peer = sm_peer_of(endpoint);
    struct sm_get *get = mpool_freelist_alloc(sizeof *get);
    *get = (struct sm_get){.copy = copy, .start = peer->gets_end};
    get->arrival.length = get->arrival.missing = copy->length;
    peer->gets_end += copy->length;
    if (list_empty(&peer->gets))
        peer->waiting_since = 0;
    list_append(&peer->gets, &get->node);
    mark_busy(peer);
    invite_first(peer);
}

/* The get that holds this position. Few come before it: those with a chunk still on its way. */
static struct sm_get *get_at(struct sm_peer *peer, uint64_t position)
{
    LIST_EACH (node, &peer->gets) {
        struct sm_get *get = CONTAINER_OF(node, struct sm_get, node);
        if (position - get->start < get->copy->length)
            return get;
    }
    return NULL;
}

static void account(struct sm_get *get, size_t length, bool failed)
{
    get->failed |= failed;
    sm_count_arrival(&get->arrival, length);
    if (get->arrival.missing > 0)
        return;
    struct btl_copy *copy = get->copy;
    enum status status = get->failed ? STATUS_UNAVAILABLE : STATUS_OK;
    list_remove(&get->node);
    mpool_freelist_free(get, sizeof *get);
    copy->done(copy, status);
}

static bool sender_seems_away(struct sm_peer *peer)
{
    uint64_t now = util_now();
    if (peer->waiting_since == 0)
        peer->waiting_since = now;
    return now - peer->waiting_since > PATIENCE;
}

/* Returns whether there is more that this side can do without hearing from the other. */
static bool pull(struct sm_peer *peer)
{
    _Atomic uint64_t *claimed = &sm_pair(sm.inbox, peer->local_rank)->claimed;
    struct sm_get *get = CONTAINER_OF(peer->gets.next, struct sm_get, node);
    /* While the sender copies chunks, leave the counter's line in its cache. */
    if (get->arrival.way < SM_PULL && peer->cma_works && !sender_seems_away(peer))
        return true;

    get = get_at(peer, atomic_load_explicit(claimed, memory_order_relaxed));
    if (!get || !get->chosen)
        return false;
    const struct btl_copy *copy = get->copy;
    if (get->arrival.way < SM_PULL && !sm_direct_reaches(peer, copy->remote, copy->length))
        return false;

    uint64_t at, end = get->start + copy->length;
    size_t most = get->arrival.way == SM_PULL ? DIRECT_CHUNK : direct_chunk(copy->length);
    size_t length = claim(claimed, get->start, end, most, &at);
    if (length > 0) {
        size_t offset = chunk_offset(copy->length, at - get->start, length);
        struct btl_key from = {copy->remote.address + offset, copy->remote.token};
        char *to = (char *)copy->address + offset;
        account(get, length, !sm_copy_now(&peer->endpoint, false, to, from, length));
    }
    /* The sender may be asleep on a later get, for which the counter has only now come round. */
    if (at + length == end && end != peer->gets_end)
        runtime_bell_ring(&peer->shared->bell);
    return true;
}

/* ---- The sender ---- */

static bool is_invited(const struct sm_peer *peer)
{
    return peer->invites &&
           sm_pair(peer->inbox, runtime_job.local_rank)->claimed < peer->invited_end;
}

/* Copies one chunk, if one is to be had. The source is in use for as long as any is unclaimed. */
static bool help(struct sm_peer *peer)
{
    _Atomic uint64_t *claimed = &sm_pair(peer->inbox, runtime_job.local_rank)->claimed;
    uint64_t at = atomic_load_explicit(claimed, memory_order_relaxed);
    const struct sm_invite *invite = peer->invites;
    while (at - invite->start >= invite->length)
        if (++invite == peer->invites + GETS_AHEAD)
            return false;
    bool bounce = invite->way < SM_PULL || !sm_direct_reaches(peer, invite->target, invite->length);
    /* Past what the bounce buffers hold, longer chunks in a large ring gain more. */
    size_t most = invite->length > SM_POOL_SIZE && peer->out.ring
                      ? ring_max_length(peer->out.mask + 1) - BTL_HEADER_SIZE
                      : SM_PAYLOAD_MAX;
    most = bounce ? sm_cut(invite->length, BOUNCE_CHUNK_MIN, most) : direct_chunk(invite->length);

    /* Room for the report comes first: a claim must not outlast this call. */
    struct sm_chunk *chunk =
        sm_reserve(&peer->endpoint, bounce ? BTL_HEADER_SIZE + most : sizeof *chunk);
    if (!chunk)
        return false;
    size_t length = claim(claimed, invite->start, invite->start + invite->length, most, &at);
    size_t offset = chunk_offset(invite->length, at - invite->start, length);
    char *from = (char *)(uintptr_t)(invite->source + offset);
    struct btl_key to = {invite->target.address + offset, invite->target.token};
    bool failed = !bounce && length > 0 && !sm_copy_now(&peer->endpoint, true, from, to, length);
    if (bounce)
        sm_fill(invite->way, (char *)chunk + BTL_HEADER_SIZE, from, length);
    *chunk = (struct sm_chunk){.start = at, .length = length, .failed = failed};
    sm_publish(peer, SM_CHUNK, bounce ? BTL_HEADER_SIZE + length : sizeof *chunk);
    return true;
}

/* ---- Both ---- */

bool sm_get_receive(struct sm_peer *peer, const struct ring_record *record)
{
    if (record->kind == SM_INVITE) {
        /* The one that this replaces has been claimed to its end, since a later get is over. */
        const struct sm_invite *invite = record->body;
        if (!peer->invites)
            peer->invites = runtime_alloc(GETS_AHEAD, sizeof *invite, "a neighbour");
        peer->invites[peer->invite_count++ % GETS_AHEAD] = *invite;
        peer->invited_end = invite->start + invite->length;
        mark_busy(peer);
        return false;
    }

    const struct sm_chunk *chunk = record->body;
    if (chunk->length == 0) /* this rank claimed the rest just before the sender could */
        return false;
    struct sm_get *get = get_at(peer, chunk->start);
    char *to = (char *)get->copy->address +
               chunk_offset(get->copy->length, chunk->start - get->start, chunk->length);
    if (record->length > BTL_HEADER_SIZE)
        sm_empty(get->arrival.way, to, (const char *)chunk + BTL_HEADER_SIZE, chunk->length);
    peer->waiting_since = 0;
    account(get, chunk->length, chunk->failed);
    /* A rank that also sends must get back to that, or the two directions take turns. */
    return list_empty(&peer->gets) || is_invited(peer);
}

bool sm_get_progress(void)
{
    bool progressed = false;
    LIST_EACH (node, &sm.busy) {
        struct sm_peer *peer = CONTAINER_OF(node, struct sm_peer, busy_node);
        progressed |= is_invited(peer) && help(peer);
        if (!list_empty(&peer->gets)) {
            invite_first(peer);
            progressed |= pull(peer);
        }
        if (list_empty(&peer->gets) && !is_invited(peer)) {
            list_remove(node);
            list_init(node);
        }
    }
    return progressed;
}

void sm_get_discard(struct sm_peer *peer)
{
    LIST_EACH (node, &peer->gets)
        mpool_freelist_free(CONTAINER_OF(node, struct sm_get, node), sizeof(struct sm_get));
    free(peer->invites);
}
