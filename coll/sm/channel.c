/*
 * Where channels come from. The host has a directory in shared memory, in which the first rank to
 * ask for a channel decides whether there will be one, and the others read its decision. So opening
 * takes no message, and when memory runs out all ranks fall back alike.
 *
 * A channel is listed under its communicator's rank 0, its owner, by that rank's context.
 */
#include "coll/sm/channel.h"

#include "mpool/fork.h"
#include "mpool/node.h"
#include "runtime/alloc.h"
#include "runtime/job.h"
#include "runtime/locality.h"
#include "runtime/param.h"
#include "runtime/teardown.h"
#include "util/membarrier.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* An owner has so many channels at a time, so many with bulk areas, and for so many contexts. */
#define ENTRIES 64
#define BULK_ENTRIES 16
#define CONTEXTS 128

/* A channel's bulk areas share the budget, within these bounds for each. */
#define BULK_BUDGET (16 * MIB)
#define BULK_MIN (128 * KIB)
#define BULK_MAX (512 * KIB)
/* Two ranks post only short data. */
#define BULK_PAIR (128 * KIB)

enum bulk {
    BULK_UNASKED,
    BULK_GRANTED,
    BULK_REFUSED
};

struct entry {
    uint64_t key;
    uint16_t users; /* the ranks that have yet to close it; 0 if it is free */
    uint16_t ranks; /* for so many it has pages, which it keeps, as reserving them is slow */
    uint16_t context;
    uint8_t bulk; /* enum bulk */
};

struct owner {
    _Alignas(COLL_SM_APART) _Atomic bool locked; /* guards `entries` and `decided` */
    _Atomic int first_processor, last_processor; /* that it may run on, plus 1 */
    struct entry entries[ENTRIES];
    /*
     * The highest key that has been asked for, by context, for blocking calls and for persistent
     * requests. Keys only grow, so one that is no higher and has no entry was refused.
     */
    uint64_t decided[CONTEXTS][2];
};

static struct {
    struct owner *owners; /* by local rank; NULL if this host's ranks share no memory */
    size_t offset, area;  /* in the host's segment: of those, and of a place for each entry */
    bool fences;
    /* The mapping of the channel that was closed last, whose entry is likely to be the next. */
    struct mapping {
        struct coll_sm_shared *shared;
        size_t place, size;
    } spare;
} directory;

static size_t whole_pages(size_t length)
{
    return size_round_up(length, (size_t)getpagesize());
}

static size_t directory_size(void)
{
    return whole_pages((size_t)runtime_job.local_size * sizeof(struct owner));
}

static size_t shared_size(int ranks)
{
    return whole_pages(sizeof(struct coll_sm_shared) +
                       ((size_t)ranks + 1) * sizeof(struct coll_sm_member));
}

static size_t bulk_size(int ranks)
{
    size_t size = ranks == 2 ? BULK_PAIR : BULK_MAX;
    while (size > BULK_MIN && size * (size_t)ranks > BULK_BUDGET)
        size /= 2;
    return size;
}

static size_t place_size(void)
{
    size_t ranks = (size_t)runtime_job.local_size;
    return shared_size(runtime_job.local_size) +
           size_max(size_min(ranks * BULK_MAX, BULK_BUDGET), ranks * BULK_MIN);
}

static size_t place_of(int owner, int entry)
{
    return directory.area + (size_t)(owner * ENTRIES + entry) * place_size();
}

static void replace_spare(struct mapping mapping)
{
    if (directory.spare.shared)
        munmap(directory.spare.shared, directory.spare.size);
    directory.spare = mapping;
}

static void directory_fini(void)
{
    replace_spare((struct mapping){0});
    munmap(directory.owners, directory_size());
    directory.owners = NULL;
}

static void publish_processors(struct owner *own)
{
    struct runtime_processors set = runtime_locality_own();
    int bits = 8 * sizeof *set.words, first = 0, last = 0;
    for (int i = 0; i < (int)ARRAY_LENGTH(set.words); i++) {
        if (set.words[i] == 0)
            continue;
        first = first ? first : i * bits + __builtin_ctzl(set.words[i]) + 1;
        last = (i + 1) * bits - __builtin_clzl(set.words[i]);
    }
    own->last_processor = last;
    own->first_processor = first;
}

void coll_sm_claim_directory(void)
{
    if (runtime_job.local_size > 1)
        directory.offset = mpool_node_claim(directory_size());
}

void coll_sm_directory_init(void)
{
    if (runtime_job.local_size == 1 || !runtime_params_allow_btl("sm"))
        return;
    directory.owners =
        mpool_node_map(directory.offset, directory_size(), "the list of collectives' channels");
    directory.area = mpool_node_claim((size_t)runtime_job.local_size * ENTRIES * place_size());
    directory.fences = !util_membarrier_register();
    publish_processors(&directory.owners[runtime_job.local_rank]);
    runtime_teardown_push("coll sm", directory_fini);
}

/* The holder waits for no other rank, so the lock always comes free. */
static struct owner *owner_lock(int local_rank)
{
    struct owner *owner = &directory.owners[local_rank];
    while (atomic_exchange_explicit(&owner->locked, true, memory_order_acquire))
        sched_yield();
    return owner;
}

static void owner_unlock(struct owner *owner)
{
    atomic_store_explicit(&owner->locked, false, memory_order_release);
}

static int local_rank_of(const struct pml_comm *pml, int rank)
{
    return runtime_job.local_rank_of[pml->routes[rank].peer];
}

static bool lies_on_this_host(const struct coll_comm *comm)
{
    if (comm->local || comm->pml->joined)
        return false;
    for (int rank = 0; rank < comm->pml->size; rank++)
        if (local_rank_of(comm->pml, rank) < 0)
            return false;
    return true;
}

/* A rank that is still in MPI_Init has no known place, which can only make the tree less good. */
static struct coll_sm_tree plan_tree(const struct pml_comm *pml)
{
    if (runtime_job.oversubscribed)
        return coll_sm_tree_plan(pml->size, NULL);
    struct coll_sm_binding *bindings = runtime_alloc((size_t)pml->size, sizeof *bindings, "a tree");
    for (int rank = 0; rank < pml->size; rank++) {
        const struct owner *each = &directory.owners[local_rank_of(pml, rank)];
        bindings[rank].first = each->first_processor - 1;
        bindings[rank].last = each->last_processor - 1;
    }
    struct coll_sm_tree tree = coll_sm_tree_plan(pml->size, bindings);
    free(bindings);
    return tree;
}

/* The entry of this key; or for a key of 0, a free one. Otherwise -1. */
static int find_entry(const struct owner *owner, uint32_t context, uint64_t key)
{
    for (int i = 0; i < ENTRIES; i++) {
        const struct entry *entry = &owner->entries[i];
        if (key ? entry->users > 0 && entry->key == key && entry->context == context
                : entry->users == 0)
            return i;
    }
    return -1;
}

static bool entry_has_pages(int owner, int index, int ranks)
{
    struct entry *entry = &directory.owners[owner].entries[index];
    if (ranks <= entry->ranks)
        return true;
    /* A failure gives back what it had before, too. */
    entry->ranks =
        mpool_node_reserve(place_of(owner, index), shared_size(ranks)) ? (uint16_t)ranks : 0;
    return entry->ranks > 0;
}

static struct coll_sm_channel *channel_map(struct pml_comm *pml, int owner, int entry)
{
    struct coll_sm_channel *channel = runtime_alloc(1, sizeof *channel, "a collective's channel");
    size_t place = place_of(owner, entry), size = shared_size(pml->size);
    if (directory.spare.place == place && directory.spare.size == size) {
        channel->shared = directory.spare.shared;
        directory.spare = (struct mapping){0};
    } else {
        channel->shared = mpool_node_view(place, size, "collectives");
    }
    channel->members = channel->shared->members;
    channel->rank = pml->rank;
    channel->size = pml->size;
    channel->step = 1;
    channel->ring_mask = COLL_SM_RING - 1;
    channel->inline_max = COLL_SM_INLINE;
    channel->fences = directory.fences;
    channel->bulk_size = bulk_size(pml->size);
    channel->pml = pml;
    channel->owner = owner;
    channel->entry = entry;
    return channel;
}

struct coll_sm_channel *coll_sm_channel_open(const struct coll_comm *comm, uint32_t number)
{
    struct pml_comm *pml = comm->pml;
    uint32_t context = pml->routes[0].context.queue / PML_SUBCONTEXTS;
    if (!directory.owners || pml->size == 1 || context >= CONTEXTS || !lies_on_this_host(comm))
        return NULL;

    /* The owner has asked for all of a communicator's channels before it reuses the context. */
    uint64_t key = ((uint64_t)pml->routes[0].context.generation + 1) << 32 | number;
    int index = local_rank_of(pml, 0);
    struct coll_sm_channel *channel = NULL;
    struct owner *owner = owner_lock(index);
    uint64_t *decided = &owner->decided[context][number > 0];
    bool first = key > *decided;
    int entry = find_entry(owner, context, first ? 0 : key);
    if (first) {
        *decided = key;
        if (entry >= 0 && runtime_params.coll_sm_enable &&
            entry_has_pages(index, entry, pml->size)) {
            struct entry *taken = &owner->entries[entry];
            *taken = (struct entry){key, (uint16_t)pml->size, taken->ranks, (uint16_t)context,
                                    BULK_UNASKED};
            channel = channel_map(pml, index, entry);
            channel->shared->tree = plan_tree(pml);
        }
    }
    owner_unlock(owner);

    if (!first && entry >= 0)
        channel = channel_map(pml, index, entry);
    if (channel)
        channel->tree = channel->shared->tree;
    return channel;
}

static size_t bulk_place(const struct coll_sm_channel *channel)
{
    return place_of(channel->owner, channel->entry) + shared_size(runtime_job.local_size);
}

static size_t bulk_length(const struct coll_sm_channel *channel)
{
    return (size_t)channel->size * channel->bulk_size;
}

bool coll_sm_channel_add_bulk(struct coll_sm_channel *channel)
{
    if (channel->bulk_refused)
        return false;
    size_t offset = bulk_place(channel), length = bulk_length(channel);

    struct owner *owner = owner_lock(channel->owner);
    struct entry *entry = &owner->entries[channel->entry];
    if (entry->bulk == BULK_UNASKED) {
        int granted = 0;
        for (int i = 0; i < ENTRIES; i++)
            granted += owner->entries[i].users > 0 && owner->entries[i].bulk == BULK_GRANTED;
        entry->bulk = granted < BULK_ENTRIES && mpool_node_reserve(offset, length) ? BULK_GRANTED
                                                                                   : BULK_REFUSED;
    }
    channel->bulk_refused = entry->bulk == BULK_REFUSED;
    owner_unlock(owner);

    if (!channel->bulk_refused)
        channel->bulk = mpool_node_view(offset, length, "collectives");
    return !channel->bulk_refused;
}

/* The last rank leaves zeros for the entry's next channel, and gives the bulk's pages back. */
static void entry_leave(const struct coll_sm_channel *channel)
{
    struct owner *owner = owner_lock(channel->owner);
    struct entry *entry = &owner->entries[channel->entry];
    if (--entry->users == 0) {
        memset(channel->shared, 0, shared_size(channel->size));
        if (entry->bulk == BULK_GRANTED)
            mpool_node_release(bulk_place(channel), bulk_length(channel));
    }
    owner_unlock(owner);
}

void coll_sm_channel_close(struct coll_sm_channel *channel)
{
    struct mapping mapping = {channel->shared, place_of(channel->owner, channel->entry),
                              shared_size(channel->size)};
    /* A forked child has none of the mappings. */
    if (!mpool_fork_is_child()) {
        if (channel->bulk)
            munmap(channel->bulk, bulk_length(channel));
        if (directory.owners) {
            entry_leave(channel);
            replace_spare(mapping);
        } else {
            munmap(mapping.shared, mapping.size);
        }
    }
    free(channel->choosers[0]);
    free(channel->choosers[1]);
    free(channel);
}
