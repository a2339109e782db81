/*
 * The shared memory's layout, and this rank's record of each neighbour.
 *
 * The host's area has a struct sm_rank for each rank, then their inboxes, their pools of bounce
 * buffers and their rings. Pools and rings take no memory until their owners want them.
 */
#include "btl/sm/sm.h"

#include "runtime/alloc.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct sm_state sm = {.busy = LIST_INIT(sm.busy), .full = LIST_INIT(sm.full)};

/* An array in the host's segment, each of whose items is whole pages. */
static struct area {
    size_t offset, item;
} inboxes, pools, rings;

static struct area area_claim(size_t count, size_t item)
{
    item = size_round_up(item, (size_t)getpagesize());
    return (struct area){mpool_node_claim(count * item), item};
}

static struct mapping {
    struct mapping *older;
    void *base;
    size_t length;
} * mappings;

void *sm_keep_mapped(void *base, size_t length)
{
    if (base) {
        struct mapping *mapping = runtime_alloc(1, sizeof *mapping, "a neighbour");
        *mapping = (struct mapping){mappings, base, length};
        mappings = mapping;
    }
    return base;
}

void sm_unmap_all(void)
{
    for (struct mapping *mapping; (mapping = mappings); free(mapping)) {
        mappings = mapping->older;
        munmap(mapping->base, mapping->length);
    }
}

void sm_map_host(void)
{
    size_t ranks = (size_t)runtime_job.local_size;
    size_t length = sizeof *sm.host + ranks * sizeof *sm.host->ranks;
    sm.host = sm_keep_mapped(
        mpool_node_map(mpool_node_claim(length), length, "the ranks' doorbells"), length);
    sm.own = &sm.host->ranks[runtime_job.local_rank];
    inboxes = area_claim(ranks, ring_footprint(INBOX_CAPACITY) + ranks * sizeof(struct sm_pair));
    pools = area_claim(ranks, SM_POOL_SIZE);
    rings = area_claim(ranks * SM_RINGS, ring_footprint(MIB));
}

/* Its first writer may come before its owner, so whoever maps it reserves it. */
struct ring *sm_map_inbox(int owner)
{
    size_t offset = inboxes.offset + (size_t)owner * inboxes.item;
    return sm_keep_mapped(mpool_node_map(offset, inboxes.item, "an inbox"), inboxes.item);
}

static void *map_part(int owner, size_t offset, size_t length)
{
    return owner == runtime_job.local_rank ? mpool_node_try_map(offset, length)
                                           : mpool_node_view(offset, length, "a neighbour");
}

struct ring *sm_map_ring(int owner, unsigned number)
{
    size_t index = (size_t)number * (size_t)runtime_job.local_size + (size_t)owner;
    return map_part(owner, rings.offset + index * rings.item,
                    ring_footprint(SM_RING_CAPACITY(number)));
}

char *sm_map_pool(int owner)
{
    size_t offset = pools.offset + (size_t)owner * pools.item;
    return sm_keep_mapped(map_part(owner, offset, pools.item), pools.item);
}

struct sm_peer *sm_peer_for(int local_rank)
{
    if (sm.peers[local_rank])
        return sm.peers[local_rank];

    struct sm_peer *peer = runtime_alloc(1, sizeof *peer, "a neighbour");
    peer->endpoint = (struct btl_endpoint){
        .btl = &btl_sm,
        .peer = runtime_job.local_peers[local_rank],
        .whole_limit = SM_WHOLE_LIMIT,
        .eager_limit = runtime_params.btl_sm_eager_limit,
        .piece = SM_PIECE,
    };
    peer->shared = &sm.host->ranks[local_rank];
    peer->local_rank = local_rank;
    list_init(&peer->gets);
    list_init(&peer->busy_node);
    return sm.peers[local_rank] = peer;
}

void sm_set_add(struct sm_set *set, int local_rank)
{
    atomic_fetch_or(&set->words[local_rank / 64], (uint64_t)1 << local_rank % 64);
    atomic_fetch_or(&set->any, (uint64_t)1 << local_rank / 64);
}

/* Each word is taken before its ranks are visited, so one that is added later is not lost. */
bool sm_set_take(struct sm_set *set, bool (*visit)(int local_rank))
{
    bool any = false;
    for (uint64_t words = atomic_exchange(&set->any, 0); words; words &= words - 1) {
        int word = __builtin_ctzll(words);
        for (uint64_t bits = atomic_exchange(&set->words[word], 0); bits; bits &= bits - 1)
            any |= visit(word * 64 + __builtin_ctzll(bits));
    }
    return any;
}
