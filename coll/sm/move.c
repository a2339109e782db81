/*
 * Broadcast, allgather and alltoall. A rank copies its data into shared memory once, a piece for
 * each step, and whoever needs it copies it out. Nothing is forwarded, so no rank waits for one
 * that has nothing for it.
 *
 * An alltoall's block has one reader, so a long one can be copied once, straight from its sender,
 * or go in steps that serve one reader each. Which is best depends on the processor and its caches,
 * so rank 0 asks a chooser.
 */
#include "coll/sm/call.h"
#include "runtime/job.h"
#include "util/clock.h"

#include <unistd.h>

/* A broadcast has about four pieces, within these bounds, so that readers follow the root closely.
 */
#define BCAST_PIECE_MIN (2 * KIB)
#define BCAST_PIECE_MAX (32 * KIB)
/* The most that a transport copies in one call. */
#define DIRECT_MAX (1024 * MIB)
/* Long enough to earn a step, and short enough that every rank's stays in a cache. */
#define PAIR_PIECE (128 * KIB)
/* A shorter copy does not earn the fence that follows streaming stores. */
#define STREAM_MIN (4 * KIB)

/* ---- Broadcast ---- */

static ALWAYS_INLINE size_t bcast_piece(const struct coll_sm_call *call)
{
    size_t piece = size_round_up(call->to_move / 4, CACHE_LINE);
    piece = size_min(size_max(piece, BCAST_PIECE_MIN), BCAST_PIECE_MAX);
    return size_min(piece, call->to_move - call->run.moved);
}

static bool bcast_give(struct coll_sm_call *call)
{
    do {
        size_t piece = bcast_piece(call);
        char *data = coll_sm_claim(call, piece);
        if (!data)
            return false;
        coll_sm_copy_in(call, data, call->send.address, piece);
        call->run.moved += piece;
        call->run.flags = call->run.moved == call->to_move ? COLL_SM_LAST : 0;
        coll_sm_post(call);
        coll_sm_finish_step(call);
    } while (!(call->run.flags & COLL_SM_LAST));
    return true;
}

static bool bcast_take(struct coll_sm_call *call)
{
    do {
        struct coll_sm_slot *slot = coll_sm_read(call, call->root);
        if (!slot)
            return false;
        if (!coll_sm_has_failed(call)) {
            size_t piece = bcast_piece(call);
            coll_sm_copy_out(call, call->receive.address, coll_sm_data(call->channel, slot, piece),
                             piece);
            call->run.moved += piece;
        }
        /* A rank that is in another kind of call marks no piece as its last. */
        if (unlikely(slot->kind != COLL_SM_BCAST))
            call->run.flags |= COLL_SM_LAST;
        coll_sm_finish_step(call);
    } while (!(call->run.flags & COLL_SM_LAST));
    return true;
}

bool coll_sm_bcast(struct coll_sm_offer *offer, const struct coll_buffer *buffer, int root)
{
    struct coll_sm_call call;
    if (!coll_sm_begin(offer, &call, COLL_SM_BCAST, root))
        return false;
    size_t length = buffer->count * buffer->type->size;
    call.send = call.receive = *buffer;
    coll_sm_will_move(&call, length, length, coll_sm_suits(&call, length));
    if (root == call.channel->rank)
        return coll_sm_perform(offer, &call, bcast_give);
    return coll_sm_perform(offer, &call, bcast_take);
}

/* ---- Allgather and alltoall ---- */

enum stage {
    POST,
    READ,
    /* Of the direct way */
    READ_OUTCOMES,
};

static inline void *block_of(const struct coll_buffer *first, int index)
{
    return coll_displace(first->address, index * (ptrdiff_t)first->count * first->type->extent);
}

/* Which of a rank's blocks is for `rank`. */
static inline int block_for(const struct coll_sm_call *call, int rank)
{
    return call->kind == COLL_SM_ALLTOALL ? rank : 0;
}

/* A rank posts none for itself. */
static inline int blocks_posted(const struct coll_sm_call *call)
{
    return call->kind == COLL_SM_ALLTOALL ? call->channel->size - 1 : 1;
}

/* Each rank starts with its neighbour, so that they do not all read from the same one. */
static inline int rank_after(const struct coll_sm_channel *channel, int skipped)
{
    int rank = channel->rank + 1 + skipped;
    return rank < channel->size ? rank : rank - channel->size;
}

/* Whether the buffers push each other out of the last cache, so that none is worth filling. */
static bool outgrows_cache(const struct coll_sm_call *call)
{
    static long cache;
    if (cache == 0)
        cache = sysconf(_SC_LEVEL3_CACHE_SIZE) > 0 ? sysconf(_SC_LEVEL3_CACHE_SIZE) : -1;
    size_t ranks = (size_t)call->channel->size, sharers = runtime_job.oversubscribed ? ranks : 1;
    return cache > 0 && call->receive.type->contiguous &&
           (ranks + (size_t)blocks_posted(call)) * call->length >= (size_t)cache / 2 / sharers;
}

static inline bool is_streamed(const struct coll_sm_call *call, size_t piece)
{
    return unlikely(call->streams) && piece >= STREAM_MIN;
}

static void stream(char *to, const char *from, size_t piece, enum util_copy_manner manner)
{
    util_copy_with(to, from, piece, manner);
    coll_sm_count_copy(piece);
}

static void give_piece(const struct coll_sm_call *call, int rank, char *data, size_t piece)
{
    const void *block = block_of(&call->send, rank);
    if (is_streamed(call, piece))
        stream(data, datatype_first_byte(call->send.type, block) + call->run.moved, piece,
               UTIL_COPY_INTERLEAVED);
    else
        coll_sm_copy_in(call, data, block, piece);
}

static ALWAYS_INLINE void take_piece(const struct coll_sm_call *call, int rank, const char *data,
                                     size_t piece)
{
    void *block = block_of(&call->receive, rank);
    if (is_streamed(call, piece))
        stream(datatype_first_byte(call->receive.type, block) + call->run.moved, data, piece,
               UTIL_COPY_STREAMING);
    else
        coll_sm_copy_out(call, block, data, piece);
}

static ALWAYS_INLINE void copy_own_block(const struct coll_sm_call *call)
{
    const struct datatype *from_type = call->send.type, *to_type = call->receive.type;
    const void *from = block_of(&call->send, block_for(call, call->channel->rank));
    void *to = block_of(&call->receive, call->channel->rank);
    if (from == to && from_type == to_type)
        return;
    if (unlikely(call->streams) && from_type->contiguous)
        util_copy_with(datatype_first_byte(to_type, to), datatype_first_byte(from_type, from),
                       call->to_move, UTIL_COPY_STREAMING);
    else if (likely(from_type->contiguous && to_type->contiguous))
        util_copy(datatype_first_byte(to_type, to), datatype_first_byte(from_type, from),
                  call->to_move);
    else if (call->to_move > 0)
        datatype_copy(to_type, to, from_type, from, call->to_move);
    runtime_stats.coll_sm_copied_bytes += call->to_move;
}

static inline size_t exchange_piece_max(const struct coll_sm_call *call)
{
    return coll_sm_step_max(call->channel) / (size_t)blocks_posted(call) / CACHE_LINE * CACHE_LINE;
}

/*
 * A step carries the same piece of every block, so blocks that are in place are posted in time.
 * They lie in the order of rank_after().
 */
static ALWAYS_INLINE bool exchange_step(struct coll_sm_call *call, size_t piece)
{
    struct coll_sm_channel *channel = call->channel;
    int blocks = blocks_posted(call);
    size_t posted = (size_t)blocks * piece;

    if (call->run.stage == POST) {
        char *data = coll_sm_claim(call, posted);
        if (!data)
            return false;
        for (int i = 0; i < blocks; i++)
            coll_sm_copy_in(call, data + (size_t)i * piece,
                            block_of(&call->send, block_for(call, rank_after(channel, i))), piece);
        coll_sm_post(call);
        if (call->run.moved == 0)
            copy_own_block(call);
        call->run.stage = READ;
    }
    for (; call->run.cursor < channel->size - 1; call->run.cursor++) {
        int rank = rank_after(channel, call->run.cursor);
        struct coll_sm_slot *slot = coll_sm_read(call, rank);
        if (!slot)
            return false;
        size_t place = (size_t)block_for(call, blocks - 1 - call->run.cursor) * piece;
        if (!coll_sm_has_failed(call))
            take_piece(call, rank, coll_sm_data(channel, slot, posted) + place, piece);
    }
    coll_sm_note_all_posted(channel);
    coll_sm_finish_step(call);
    return true;
}

static bool exchange(struct coll_sm_call *call)
{
    do {
        size_t piece = call->to_move - call->run.moved;
        if ((size_t)blocks_posted(call) * piece > call->channel->inline_max)
            piece = size_min(piece, exchange_piece_max(call));
        if (!exchange_step(call, piece))
            return false;
        call->run.moved += piece;
    } while (call->run.moved < call->to_move && !coll_sm_has_failed(call));
    return true;
}

static bool read_all(struct coll_sm_call *call)
{
    for (; call->run.cursor < call->channel->size - 1; call->run.cursor++)
        if (!coll_sm_read(call, rank_after(call->channel, call->run.cursor)))
            return false;
    coll_sm_note_all_posted(call->channel);
    return true;
}

/* For contiguous blocks that are not in place. `run.partner` ranks have had theirs. */
static bool exchange_by_pairs(struct coll_sm_call *call)
{
    struct coll_sm_channel *channel = call->channel;
    struct coll_sm_run *run = &call->run;
    while (run->partner < channel->size - 1) {
        size_t most = size_min(coll_sm_step_max(channel), PAIR_PIECE);
        size_t piece = size_min(call->to_move - run->moved, most);
        if (run->stage == POST) {
            char *data = coll_sm_claim(call, piece);
            if (!data)
                return false;
            give_piece(call, rank_after(channel, run->partner), data, piece);
            coll_sm_post(call);
            run->stage = READ;
        }
        /* With all ranks in step, the same two places serve again and again. */
        if (!read_all(call))
            return false;
        int from = rank_after(channel, channel->size - 2 - run->partner);
        take_piece(call, from, coll_sm_data(channel, coll_sm_slot(channel, from), piece), piece);
        coll_sm_finish_step(call);
        run->moved = (run->moved + piece) % call->to_move;
        run->partner += run->moved == 0;
    }
    copy_own_block(call);
    return true;
}

static bool exchange_staged(struct coll_sm_call *call)
{
    return call->run.flags == COLL_SM_BY_PAIRS ? exchange_by_pairs(call) : exchange(call);
}

/* For data that the schedule moves, and for a rank whose own two blocks differ in length. */
static bool exchange_nothing(struct coll_sm_call *call)
{
    size_t given = call->send.count * call->send.type->size;
    if (unlikely(given != call->length))
        coll_sm_fail(call, (struct coll_mismatch){COLL_WRONG_OWN_BLOCK, 0, given, call->length});
    if (call->run.stage == POST) {
        if (!coll_sm_claim(call, 0))
            return false;
        coll_sm_post(call);
        call->run.stage = READ;
    }
    if (!read_all(call))
        return false;
    coll_sm_finish_step(call);
    return true;
}

/* False if the transport cannot, as where the kernel or btl_sm_cma refuses. */
static bool pull_block(const struct coll_sm_call *call, int rank)
{
    const struct coll_sm_channel *channel = call->channel;
    struct btl_endpoint *endpoint = pml_endpoint(channel->pml, rank);
    char *to = datatype_first_byte(call->receive.type, block_of(&call->receive, rank));
    struct btl_key key;
    memcpy(&key, coll_sm_slot(channel, rank)->data, sizeof key);
    key.address += (size_t)block_for(call, channel->rank) * call->length;

    for (size_t done = 0; done < call->length; done += DIRECT_MAX, key.address += DIRECT_MAX)
        if (!endpoint->btl->copy_now(endpoint, false, to + done, key,
                                     size_min(call->length - done, DIRECT_MAX)))
            return false;
    coll_sm_count_copy(call->length);
    return true;
}

/* Returns the flag that tells the others. Blocks that outgrow the caches start by pairs. */
static unsigned choose_way(struct coll_sm_call *call)
{
    static const unsigned ways[][3] = {{0, COLL_SM_UNFIT, COLL_SM_BY_PAIRS},
                                       {COLL_SM_BY_PAIRS, 0, COLL_SM_UNFIT}};
    call->run.choice = btl_chooser_pick(&call->channel->choosers[call->streams], call->length,
                                        ARRAY_LENGTH(*ways));
    return ways[call->streams][call->run.choice.way];
}

static bool post_key(struct coll_sm_call *call)
{
    struct btl_endpoint *endpoint = pml_endpoint(call->channel->pml, rank_after(call->channel, 0));
    struct btl_region region = {0};
    char *data = coll_sm_claim(call, sizeof region.key);
    if (!data)
        return false;
    bool overwrites = call->kind == COLL_SM_ALLTOALL && call->send.address == call->receive.address;
    if (call->channel->rank == 0)
        call->run.flags |= choose_way(call);
    if (overwrites || !call->send.type->contiguous || !call->receive.type->contiguous ||
        !endpoint->btl->copy_now ||
        endpoint->btl->register_memory(
            endpoint, datatype_first_byte(call->send.type, call->send.address),
            (size_t)(block_for(call, call->channel->size - 1) + 1) * call->length, BTL_GET_SOURCE,
            &region) != STATUS_OK)
        call->run.flags |= COLL_SM_UNFIT;
    memcpy(data, &region.key, sizeof region.key);
    coll_sm_post(call);
    return true;
}

/*
 * In one step the ranks post where their blocks are, and in the next that they have pulled theirs.
 * If any of them cannot or will not, they all start again through shared memory.
 */
static bool exchange_directly(struct coll_sm_call *call)
{
    struct coll_sm_channel *channel = call->channel;
    struct coll_sm_run *run = &call->run;
    if (channel->direct_refused || run->staged)
        return exchange_staged(call);

    if (run->stage == POST) {
        if (!post_key(call))
            return false;
        run->stage = READ;
    }
    if (run->stage == READ) {
        if (!read_all(call))
            return false;
        call->met_at = util_now();
        if (run->flags) {
            coll_sm_finish_step(call);
            run->staged = true;
            return coll_sm_has_failed(call) || exchange_staged(call);
        }
        for (int i = 0; i < channel->size - 1 && !run->flags; i++)
            run->flags = pull_block(call, rank_after(channel, i)) ? 0 : COLL_SM_UNFIT;
        coll_sm_finish_step(call);
        /* Only one step is not released, so the slot is free. */
        coll_sm_post(call);
        copy_own_block(call);
        run->stage = READ_OUTCOMES;
    }
    if (!read_all(call))
        return false;
    coll_sm_finish_step(call);
    channel->direct_refused = run->flags & COLL_SM_UNFIT;
    return !channel->direct_refused || exchange(call);
}

static bool exchange_long(struct coll_sm_call *call)
{
    if (!exchange_directly(call))
        return false;
    if (call->run.choice.timed && !coll_sm_has_failed(call))
        btl_chooser_learn(call->channel->choosers[call->streams], call->length,
                          call->run.choice.way, util_now() - call->met_at);
    return true;
}

static ALWAYS_INLINE bool offer_exchange(struct coll_sm_offer *offer, enum coll_sm_kind kind,
                                         struct coll_buffer send, const struct coll_blocks *receive)
{
    struct coll_sm_call call;
    if (!coll_sm_begin(offer, &call, kind, COLL_SM_NO_ROOT))
        return false;
    call.send = send;
    call.receive = (struct coll_buffer){receive->address, receive->count, receive->type};

    size_t length = receive->count * receive->type->size, given = send.count * send.type->size;
    size_t posted = (size_t)blocks_posted(&call) * length;
    bool suits = posted > call.channel->inline_max && coll_sm_suits(&call, length) &&
                 exchange_piece_max(&call) > 0;
    if (!coll_sm_will_move(&call, length, posted, suits) || unlikely(given != length))
        return coll_sm_perform(offer, &call, exchange_nothing);
    call.streams = unlikely(length >= STREAM_MIN) && outgrows_cache(&call);
    if (kind == COLL_SM_ALLTOALL && unlikely(length >= coll_sm_thresholds.direct))
        return coll_sm_perform(offer, &call, exchange_long);
    return coll_sm_perform(offer, &call, exchange);
}

bool coll_sm_allgather(struct coll_sm_offer *offer, const struct coll_buffer *send,
                       const struct coll_blocks *receive)
{
    return !receive->counts && !offer->schedule->comm.local &&
           offer_exchange(offer, COLL_SM_ALLGATHER,
                          send ? *send : coll_block(receive, offer->schedule->pml->rank), receive);
}

bool coll_sm_alltoall(struct coll_sm_offer *offer, const struct coll_blocks *send,
                      const struct coll_blocks *receive)
{
    const struct coll_blocks *from = send ? send : receive;
    return !receive->counts &&
           offer_exchange(offer, COLL_SM_ALLTOALL,
                          (struct coll_buffer){from->address, from->count, from->type}, receive);
}
