/*
 * A call in progress, and the steps that algorithms are written in.
 *
 * An algorithm never blocks. A function that has to wait notes the word that it waits on and
 * returns false or NULL; the algorithm then returns false, and is entered again once that word has
 * changed. So one text serves blocking calls and persistent requests.
 *
 * Ranks whose lengths disagree must still count the same steps. So in a call's first step, who
 * posts and who reads whom does not depend on the length, and a rank goes on to a second only once
 * it knows that all agree. In a broadcast, the root's length alone counts.
 */
#pragma once

#include "coll/sm/channel.h"
#include "runtime/stats.h"
#include "util/copy.h"

enum coll_sm_kind {
    COLL_SM_BARRIER,
    COLL_SM_BCAST,
    COLL_SM_REDUCE,
    COLL_SM_ALLREDUCE,
    COLL_SM_ALLGATHER,
    COLL_SM_ALLTOALL,
};

#define COLL_SM_NO_ROOT (-1)

struct coll_sm_call {
    /* The plan, which a run leaves as it is */
    struct coll_sm_channel *channel;
    bool (*advance)(struct coll_sm_call *call); /* returns whether the call is over */
    enum coll_sm_kind kind;
    int root;
    size_t length;                    /* of the vector, or of one block */
    size_t to_move;                   /* the same; or 0 if the ranks only compare their lengths */
    struct coll_buffer send, receive; /* the first block of each */
    reduce_kernel *kernel;
    bool streams; /* an exchange's results go past the caches */

    /* A run starts with these at zero. */
    struct coll_sm_run {
        size_t moved;
        int stage;      /* of the step, in the algorithm's own terms */
        int cursor;     /* how many ranks a loop that may wait has dealt with */
        int partner;    /* of an alltoall by pairs */
        unsigned flags; /* this rank's, and those of the slots that it has read */
        bool staged;    /* the direct way has been given up */
        struct btl_choice choice;
        enum status status;
    } run;
    uint64_t met_at;               /* for an alltoall that is timed: when all ranks had come */
    struct coll_mismatch mismatch; /* valid unless the status is STATUS_OK */

    /* It can go on when `word`, which that member writes, has reached `value`. */
    struct {
        const _Atomic uint64_t *word;
        uint64_t value;
        int member;
    } awaited;

    /* call.c's own */
    struct list node;
    bool waiting, shown;
    const char *name;
    coll_done_fn *done;
    void *argument;
    struct pml_request show;
};

/* ---- Waiting and waking ---- */

static ALWAYS_INLINE bool coll_sm_await(struct coll_sm_call *call, int member,
                                        const _Atomic uint64_t *word, uint64_t value)
{
    if (atomic_load_explicit(word, memory_order_acquire) >= value) {
        runtime_stats.coll_sm_lines++;
        return true;
    }
    call->awaited.word = word;
    call->awaited.value = value;
    call->awaited.member = member;
    return false;
}

void coll_sm_wake(struct coll_sm_channel *channel, int member) COLD;

/* Stores to a word of this member that others may await. */
static ALWAYS_INLINE void coll_sm_signal(struct coll_sm_channel *channel, int member,
                                         _Atomic uint64_t *word)
{
    /* Mostly only the compiler is held back. A rank that goes to sleep pays for the rest. */
    if (unlikely(channel->fences))
        atomic_store(word, channel->step);
    else
        atomic_store_explicit(word, channel->step, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(atomic_load(&channel->members[member].wanted)))
        coll_sm_wake(channel, member);
}

/* ---- Slots ---- */

static inline struct coll_sm_slot *coll_sm_slot_at(const struct coll_sm_channel *channel,
                                                   int member, uint64_t step)
{
    return &channel->members[(uint64_t)member ^ (step & channel->swaps)]
                .slots[step & channel->ring_mask];
}

static inline struct coll_sm_slot *coll_sm_slot(const struct coll_sm_channel *channel, int member)
{
    return coll_sm_slot_at(channel, member, channel->step);
}

/* `bytes` is how many its poster claimed. */
static inline char *coll_sm_data(const struct coll_sm_channel *channel, struct coll_sm_slot *slot,
                                 size_t bytes)
{
    if (likely(bytes <= channel->inline_max))
        return (char *)slot + offsetof(struct coll_sm_slot, data);
    return channel->bulk + slot->offset;
}

/* The most bytes that one step can post. */
static inline size_t coll_sm_step_max(const struct coll_sm_channel *channel)
{
    return channel->bulk_size / 2;
}

char *coll_sm_claim_slow(struct coll_sm_call *call, size_t bytes);

/* Where to put the data of this step's slot. */
static ALWAYS_INLINE char *coll_sm_claim(struct coll_sm_call *call, size_t bytes)
{
    struct coll_sm_channel *channel = call->channel;
    if (likely(bytes <= channel->inline_max && channel->step - channel->released <= COLL_SM_RING))
        return coll_sm_data(channel, coll_sm_slot(channel, channel->rank), bytes);
    return coll_sm_claim_slow(call, bytes);
}

static ALWAYS_INLINE void coll_sm_post(struct coll_sm_call *call)
{
    struct coll_sm_channel *channel = call->channel;
    struct coll_sm_slot *slot = coll_sm_slot(channel, channel->rank);
    slot->length = call->length;
    slot->kind = (uint16_t)call->kind;
    slot->flags = (uint16_t)call->run.flags;
    runtime_stats.coll_sm_lines++;
    coll_sm_signal(channel, channel->rank, &slot->stamp);
}

static inline bool coll_sm_slot_agrees(const struct coll_sm_call *call,
                                       const struct coll_sm_slot *slot)
{
    return slot->length == call->length && slot->kind == call->kind;
}

/* Once this is true, nobody's data may be read. */
static inline bool coll_sm_has_failed(const struct coll_sm_call *call)
{
    return unlikely(call->run.flags & COLL_SM_DISAGREE);
}

/* Only the first call counts. */
void coll_sm_fail(struct coll_sm_call *call, struct coll_mismatch mismatch) COLD;
void coll_sm_blame(struct coll_sm_call *call, int rank) COLD;

/* Awaits a rank's slot, takes its flags, and fails the call if it disagrees. */
static ALWAYS_INLINE struct coll_sm_slot *coll_sm_read(struct coll_sm_call *call, int rank)
{
    struct coll_sm_slot *slot = coll_sm_slot(call->channel, rank);
    if (!coll_sm_await(call, rank, &slot->stamp, call->channel->step))
        return NULL;
    call->run.flags |= slot->flags;
    if (unlikely(!coll_sm_slot_agrees(call, slot) || (slot->flags & COLL_SM_DISAGREE)))
        coll_sm_blame(call, rank);
    return slot;
}

/* ---- Steps ---- */

/* Goes on to the next step, but may still read this one's slots until that is finished. */
static ALWAYS_INLINE void coll_sm_next_step(struct coll_sm_call *call)
{
    struct coll_sm_channel *channel = call->channel;
    channel->heads[channel->step++ % COLL_SM_RING] = channel->head;
    call->run.stage = call->run.cursor = 0;
}

static ALWAYS_INLINE void coll_sm_finish_step(struct coll_sm_call *call)
{
    struct coll_sm_channel *channel = call->channel;
    coll_sm_signal(channel, channel->rank, &channel->members[channel->rank].finished);
    coll_sm_next_step(call);
}

/* Every rank has posted in this step, so each has finished the one before. */
static inline void coll_sm_note_all_posted(struct coll_sm_channel *channel)
{
    channel->released = channel->step - 1;
}

/* ---- Data ---- */

static inline void coll_sm_count_lines(size_t bytes)
{
    if (bytes > COLL_SM_INLINE)
        runtime_stats.coll_sm_lines += (bytes + CACHE_LINE - 1) / CACHE_LINE;
}

static inline void coll_sm_count_copy(size_t bytes)
{
    runtime_stats.coll_sm_copied_bytes += bytes;
    coll_sm_count_lines(bytes);
}

/* The next `bytes` of the block at `address`, which has the type of the call's send buffer. */
static ALWAYS_INLINE void coll_sm_copy_in(const struct coll_sm_call *call, char *data,
                                          const void *address, size_t bytes)
{
    const struct datatype *type = call->send.type;
    if (likely(type->contiguous))
        util_copy(data, coll_displace(address, type->true_lb + (ptrdiff_t)call->run.moved), bytes);
    else if (bytes > 0)
        datatype_pack(type, address, call->run.moved, data, bytes);
    coll_sm_count_copy(bytes);
}

static ALWAYS_INLINE void coll_sm_copy_out(const struct coll_sm_call *call, void *address,
                                           const char *data, size_t bytes)
{
    const struct datatype *type = call->receive.type;
    if (likely(type->contiguous))
        util_copy(coll_displace(address, type->true_lb + (ptrdiff_t)call->run.moved), data, bytes);
    else if (bytes > 0)
        datatype_unpack(type, address, call->run.moved, data, bytes);
    coll_sm_count_copy(bytes);
}
