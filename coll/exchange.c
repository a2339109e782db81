/*
 * Allgather and alltoall, among all ranks or among neighbours. Small blocks among many ranks travel
 * packed together, in a logarithmic number of rounds (Bruck's algorithms). Otherwise each block
 * moves once, straight to where it belongs.
 */
#include "coll/coll.h"
#include "coll/step.h"

#define ALLGATHER_SMALL_BLOCK (2 * KIB)
#define ALLTOALL_SMALL_BLOCK 256

/* The most peers that a rank has transfers open with, in each direction. */
#define EXCHANGE_WINDOW 32

static void exchange_directly(struct coll_schedule *schedule, const struct coll_blocks *send,
                              const struct coll_blocks *receive, bool copy_own)
{
    int rank = schedule->pml->rank, peers = schedule->pml->size;
    bool inter = coll_is_inter(schedule);

    /* Both groups of an intercommunicator step round a ring that has room for the larger. */
    int ring = inter && schedule->comm.local->size > peers ? schedule->comm.local->size : peers;
    for (int distance = inter ? 0 : 1; distance < ring; distance++) {
        int to = coll_ring_rank(rank, distance, ring), from = coll_ring_rank(rank, -distance, ring);
        if (to < peers)
            coll_send(schedule, to, coll_block(send, to));
        if (from < peers)
            coll_receive(schedule, from, coll_block(receive, from));
        if ((distance + 1) % EXCHANGE_WINDOW == 0)
            coll_wait(schedule);
    }
    if (copy_own && !inter)
        coll_copy(schedule, coll_block(receive, rank), coll_block(send, rank));
    coll_wait(schedule);
}

/* The packed length of `count` blocks, from that of `first` on round the ring. */
static size_t blocks_length(const struct coll_blocks *blocks, int first, int count, int size)
{
    if (!blocks->counts)
        return (size_t)count * blocks->count * blocks->type->size;
    size_t length = 0;
    for (int i = 0; i < count; i++)
        length += coll_length(coll_block(blocks, coll_ring_rank(first, i, size)));
    return length;
}

/* A rank holds the blocks from its own onwards, and each round doubles their number. */
static void allgather_bruck(struct coll_schedule *schedule, struct coll_buffer own,
                            const struct coll_blocks *receive, bool in_place)
{
    int rank = schedule->pml->rank, size = schedule->pml->size;
    char *packed = coll_scratch(schedule, blocks_length(receive, 0, size, size));
    size_t held = blocks_length(receive, rank, 1, size);

    coll_copy(schedule, coll_bytes(packed, held), own);
    for (int distance = 1; distance < size; distance *= 2) {
        int count = distance < size - distance ? distance : size - distance;
        int from = coll_ring_rank(rank, distance, size);
        size_t incoming = blocks_length(receive, from, count, size);
        coll_send(schedule, coll_ring_rank(rank, -distance, size),
                  coll_bytes(packed, blocks_length(receive, rank, count, size)));
        coll_receive_and_wait(schedule, from, coll_bytes(packed + held, incoming));
        held += incoming;
    }
    for (int i = 0; i < size; i++) {
        struct coll_buffer block = coll_block(receive, coll_ring_rank(rank, i, size));
        if (i > 0 || !in_place)
            coll_copy(schedule, block, coll_bytes(packed, coll_length(block)));
        packed += coll_length(block);
    }
}

void coll_allgather(struct coll_schedule *schedule, const struct coll_buffer *send,
                    const struct coll_blocks *receive)
{
    int size = schedule->pml->size;
    struct coll_buffer own = send ? *send : coll_block(receive, schedule->pml->rank);

    if (size > COLL_FEW_RANKS && !coll_is_inter(schedule) &&
        blocks_length(receive, 0, size, size) <= (size_t)size * ALLGATHER_SMALL_BLOCK) {
        allgather_bruck(schedule, own, receive, !send);
        return;
    }
    struct coll_blocks copies = {own.address, own.count, own.type, .repeated = true};
    exchange_directly(schedule, &copies, receive, send != NULL);
}

/* Sends the slots whose number has the bit `distance` that far on, and refills them from behind. */
static void alltoall_bruck_round(struct coll_schedule *schedule, const struct coll_blocks *slots,
                                 int distance, char *outgoing, char *incoming)
{
    int rank = schedule->pml->rank, size = schedule->pml->size;
    size_t length = 0;
    for (int slot = distance; slot < size; slot = (slot + 1) | distance) {
        coll_copy(schedule, coll_bytes(outgoing + length, slots->count), coll_block(slots, slot));
        length += slots->count;
    }
    coll_send(schedule, coll_ring_rank(rank, distance, size), coll_bytes(outgoing, length));
    coll_receive_and_wait(schedule, coll_ring_rank(rank, -distance, size),
                          coll_bytes(incoming, length));
    for (int slot = distance; slot < size; slot = (slot + 1) | distance) {
        coll_copy(schedule, coll_block(slots, slot), coll_bytes(incoming, slots->count));
        incoming += slots->count;
    }
}

/* Slot i holds a block that has to travel i ranks, which it does one bit of i at a time. */
static void alltoall_bruck(struct coll_schedule *schedule, const struct coll_blocks *send,
                           const struct coll_blocks *receive)
{
    int rank = schedule->pml->rank, size = schedule->pml->size;
    size_t total = blocks_length(receive, 0, size, size);
    char *scratch = coll_scratch(schedule, 2 * total);
    struct coll_blocks slots = {scratch, total / (size_t)size, .type = datatype_byte};

    for (int slot = 0; slot < size; slot++)
        coll_copy(schedule, coll_block(&slots, slot),
                  coll_block(send, coll_ring_rank(rank, slot, size)));
    /* No round moves more than half of the slots. */
    for (int distance = 1; distance < size; distance *= 2)
        alltoall_bruck_round(schedule, &slots, distance, scratch + total,
                             scratch + total + total / 2);
    for (int slot = 0; slot < size; slot++)
        coll_copy(schedule, coll_block(receive, coll_ring_rank(rank, -slot, size)),
                  coll_block(&slots, slot));
}

/* Ranks pair off, each pair in the round of its sum, and swap through one block of scratch. */
static void alltoall_in_place(struct coll_schedule *schedule, const struct coll_blocks *blocks)
{
    int rank = schedule->pml->rank, size = schedule->pml->size;
    size_t longest = 0;
    for (int peer = 0; peer < size; peer++)
        if (peer != rank)
            longest = size_max(longest, coll_length(coll_block(blocks, peer)));
    char *scratch = coll_scratch(schedule, longest);

    for (int round = 0; round < size; round++) {
        int peer = coll_ring_rank(round, -rank, size);
        if (peer == rank)
            continue;
        struct coll_buffer block = coll_block(blocks, peer);
        struct coll_buffer outgoing = coll_bytes(scratch, coll_length(block));
        coll_copy(schedule, outgoing, block);
        coll_send(schedule, peer, outgoing);
        coll_receive_and_wait(schedule, peer, block);
    }
}

void coll_alltoall(struct coll_schedule *schedule, const struct coll_blocks *send,
                   const struct coll_blocks *receive)
{
    if (schedule->pml->size > COLL_FEW_RANKS && !coll_is_inter(schedule) && !receive->counts &&
        coll_length(coll_block(receive, 0)) <= ALLTOALL_SMALL_BLOCK)
        alltoall_bruck(schedule, send ? send : receive, receive);
    else if (send)
        exchange_directly(schedule, send, receive, true);
    else
        alltoall_in_place(schedule, receive);
}

void coll_neighbour_alltoall(struct coll_schedule *schedule,
                             const struct coll_neighbours *neighbours,
                             const struct coll_blocks *send, const struct coll_blocks *receive)
{
    for (int i = 0; i < neighbours->out_count; i++)
        if (neighbours->out[i] != COLL_NOBODY)
            coll_send(schedule, neighbours->out[i], coll_block(send, i));

    /* Messages from one rank match in order, so the order of the receives pairs the blocks. */
    for (int i = 0; i < neighbours->in_count; i++) {
        int block = neighbours->cartesian ? i ^ 1 : i;
        if (neighbours->in[block] != COLL_NOBODY)
            coll_receive(schedule, neighbours->in[block], coll_block(receive, block));
    }
    coll_wait(schedule);
}
