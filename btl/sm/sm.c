/*
 * The shared memory's layout, start-up and sending.
 *
 * The host's area starts with a struct sm_rank for each rank. A slot for each ordered pair of
 * ranks follows, which takes no memory until that pair's first message, and then one for each
 * pair's trays.
 */
#include "btl/sm/sm.h"

#include "runtime/job.h"
#include "runtime/param.h"
#include "runtime/teardown.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A rank's outgoing rings share this much, within these bounds for each. */
#define RINGS_BUDGET (2 * MIB)
#define RING_MIN (16 * KIB)
#define CHUNK_MAX (64 * KIB)

struct sm_state sm = {.busy = LIST_INIT(sm.busy), .full = LIST_INIT(sm.full)};

static size_t host_size(void)
{
    return size_round_up(sizeof *sm.host + (size_t)runtime_job.local_size * sizeof *sm.host->ranks,
                         (size_t)getpagesize());
}

static size_t slot_size(void)
{
    return size_round_up(ring_footprint(sm.ring_capacity), (size_t)getpagesize());
}

static struct ring *ring_map(int from, int to)
{
    size_t slot = (size_t)to * (size_t)runtime_job.local_size + (size_t)from;
    return mpool_node_map(MPOOL_NODE_SM, host_size() + slot * slot_size(), slot_size(),
                          "a ring to a neighbour");
}

void sm_map_incoming(struct sm_peer *peer)
{
    peer->in.ring = ring_map(peer->local_rank, runtime_job.local_rank);
}

static size_t trays_size(void)
{
    return size_round_up(sm_trays_footprint(), (size_t)getpagesize());
}

char *sm_map_trays(const struct sm_peer *peer)
{
    size_t ranks = (size_t)runtime_job.local_size;
    size_t low = size_min((size_t)peer->local_rank, (size_t)runtime_job.local_rank);
    size_t high = size_max((size_t)peer->local_rank, (size_t)runtime_job.local_rank);
    size_t pair = high * (high - 1) / 2 + low;
    size_t offset = host_size() + ranks * ranks * slot_size() + pair * trays_size();
    return mpool_node_try_map(MPOOL_NODE_SM, offset, trays_size());
}

struct sm_peer *sm_peer_for(int local_rank)
{
    if (sm.peers[local_rank])
        return sm.peers[local_rank];

    struct sm_peer *peer = runtime_alloc(1, sizeof *peer, "a neighbour");
    peer->endpoint = (struct btl_endpoint){
        .btl = &btl_sm,
        .peer = runtime_job.local_peers[local_rank],
        .max_fragment = sm.tray_max + RING_SHORT,
        .eager_limit = size_min(runtime_params.btl_sm_eager_limit, sm.ring_capacity / 2),
        .overlap = SM_OVERLAP,
        .piece = SIZE_MAX,
        .handover = &peer->handover,
        .takeover = &peer->takeover,
    };
    peer->out.mask = peer->in.mask = sm.ring_capacity - 1;
    peer->in.due = sm.ring_capacity / 4;
    peer->shared = &sm.host->ranks[local_rank];
    peer->local_rank = local_rank;
    list_init(&peer->gets);
    peer->uninvited = &peer->gets;
    list_init(&peer->invitations);
    list_init(&peer->busy_node);
    return sm.peers[local_rank] = peer;
}

static void peer_free(struct sm_peer *peer)
{
    sm_get_discard(peer);
    sm_direct_close(peer);
    if (peer->in.ring)
        munmap(peer->in.ring, slot_size());
    if (peer->out.ring)
        munmap(peer->out.ring, slot_size());
    if (peer->trays.memory)
        munmap(peer->trays.memory, trays_size());
    free(peer);
}

static void sm_close(void)
{
    runtime_wait_share(NULL, NULL);
    for (int i = 0; i < runtime_job.local_size; i++)
        if (sm.peers[i])
            peer_free(sm.peers[i]);
    free(sm.peers);
    if (sm.host)
        munmap(sm.host, host_size());
}

static enum status sm_open(btl_deliver_fn *deliver, bool needed)
{
    if (!needed || runtime_job.local_size == 1)
        return STATUS_UNAVAILABLE;

    sm.deliver = deliver;
    sm.ring_capacity = SM_RING_MAX;
    while (sm.ring_capacity > RING_MIN &&
           sm.ring_capacity * (size_t)(runtime_job.local_size - 1) > RINGS_BUDGET)
        sm.ring_capacity /= 2;
    sm.chunk_max = size_min(sm.ring_capacity / 8, CHUNK_MAX);
    sm.tray_max = size_min(sm.chunk_max, SM_TRAY_MAX);
    sm.peers =
        runtime_alloc((size_t)runtime_job.local_size, sizeof(struct sm_peer *), "neighbours");
    runtime_teardown_push("btl sm", sm_close);
    return STATUS_OK;
}

static enum status sm_join(void)
{
    sm.host = mpool_node_map(MPOOL_NODE_SM, 0, host_size(), "the ranks' doorbells");
    sm.own = &sm.host->ranks[runtime_job.local_rank];
    sm.own->feels_barriers = runtime_barrier_enable();
    sm_direct_start();
    runtime_wait_share(&sm.own->bell, &sm.host->sleeping_ranks);
    return STATUS_OK;
}

static struct btl_endpoint *sm_endpoint(int peer)
{
    int local_rank = runtime_job.local_rank_of[peer];
    return local_rank >= 0 ? &sm_peer_for(local_rank)->endpoint : NULL;
}

void *sm_reserve_slow(struct sm_peer *peer, size_t length)
{
    if (!peer->out.ring)
        peer->out.ring = ring_map(runtime_job.local_rank, peer->local_rank);
    void *body = ring_reserve(&peer->out, length);
    if (!body && !peer->full) {
        peer->full = true;
        peer->full_limit = peer->out.limit;
        list_append(&sm.full, &peer->full_node);
    }
    return body;
}

static void *sm_send_begin(struct btl_endpoint *endpoint, size_t length)
{
    return sm_reserve(CONTAINER_OF(endpoint, struct sm_peer, endpoint), length);
}

static void sm_send_commit(struct btl_endpoint *endpoint, size_t length)
{
    sm_publish(CONTAINER_OF(endpoint, struct sm_peer, endpoint), SM_FRAGMENT, length);
}

static bool sm_send(struct btl_endpoint *endpoint, uint64_t first, uint64_t second,
                    const void *data, size_t length)
{
    struct sm_peer *peer = CONTAINER_OF(endpoint, struct sm_peer, endpoint);
    if (unlikely(length > RUNTIME_COPY_TINY || !ring_has_known_room(&peer->out, RING_SHORT)))
        return btl_send_in_steps(endpoint, first, second, data, length);

    uint64_t *body = ring_next_body(&peer->out);
    runtime_copy_tiny(body + 2, data, length);
    body[0] = first;
    body[1] = second;
    sm_publish_in_ring(peer, body, SM_LINE, 2 * sizeof *body + length);
    return true;
}

static void sm_withdraw(struct btl_endpoint *endpoint, struct btl_region *region)
{
    (void)endpoint;
    (void)region;
}

const struct btl btl_sm = {
    .name = "sm",
    .open = sm_open,
    .join = sm_join,
    .endpoint = sm_endpoint,
    .send_begin = sm_send_begin,
    .send_commit = sm_send_commit,
    .send = sm_send,
    .poll = sm_poll,
    .arm = sm_arm,
    .expose = sm_expose,
    .withdraw = sm_withdraw,
    .get = sm_get,
};
