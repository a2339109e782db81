/*
 * The collectives that only move data, at sizes and rank counts on both sides of each choice of
 * algorithm. Senders use contiguous ints, and receivers every second int.
 */
// job: -n 1
// job: -n 2
// job: -n 5
// job: -n 11
#include "coll/both_ways.h"

enum {
    MOST_RANKS = 16,
    UNTOUCHED = -1,
    EVERYONE = 99
};

static MPI_Datatype spaced;
static int count, *out, *in;

static int value(int from, int to, int index)
{
    return (from * 100 + to) * 1000000 + index;
}

/* `stride` is 1 for the contiguous side, and 2 for the spaced one. */
static void fill(int *block, int stride, int length, int from, int to)
{
    for (int i = 0; i < length; i++)
        block[i * stride] = value(from, to, i);
}

static void expect(const int *block, int length, int from, int to)
{
    for (int i = 0; i < length; i++) {
        CHECK_EQ(block[2 * i], value(from, to, i));
        CHECK_EQ(block[2 * i + 1], UNTOUCHED);
    }
}

static void clear(int blocks)
{
    memset(in, UNTOUCHED, 2 * (size_t)count * (size_t)blocks * sizeof *in);
}

/* Blocks in reverse order. Irregular ones are cut short, some to nothing. */
struct layout {
    int counts[MOST_RANKS], places[MOST_RANKS];
};

static int length_between(bool regular, int one, int other)
{
    return regular ? count : count * ((one + other) % 3) / 2;
}

static struct layout layout_for(bool regular, int own)
{
    struct layout layout;
    for (int peer = 0; peer < peers; peer++) {
        layout.counts[peer] = length_between(regular, own, peer);
        layout.places[peer] = (regular ? peer : peers - 1 - peer) * count;
    }
    return layout;
}

static void broadcast(void)
{
    struct rooted root = rooted_at(last_root());
    clear(1);
    fill(out, 1, count, 0, EVERYONE);
    COLLECTIVE(MPI_Bcast, MPI_Ibcast, root.is_root ? out : in, count,
               root.is_root ? MPI_INT : spaced, root.argument);
    if (root.is_leaf && !root.is_root)
        expect(in, count, 0, EVERYONE);
}

static void gather(bool regular, bool in_place)
{
    struct rooted root = rooted_at(last_root() / 2);
    struct layout all = layout_for(regular, 0);
    int own = length_between(regular, 0, rank);
    clear(peers);
    fill(out, 1, own, rank, 0);
    const void *send = out;
    if (in_place && root.is_root) {
        fill(in + 2 * all.places[rank], 2, own, rank, 0);
        send = MPI_IN_PLACE;
    }
    if (regular)
        COLLECTIVE(MPI_Gather, MPI_Igather, send, own, MPI_INT, in, count, spaced, root.argument);
    else
        COLLECTIVE(MPI_Gatherv, MPI_Igatherv, send, own, MPI_INT, in, all.counts, all.places,
                   spaced, root.argument);
    for (int peer = 0; root.is_root && peer < peers; peer++)
        expect(in + 2 * all.places[peer], all.counts[peer], peer, 0);
}

static void scatter(bool regular, bool in_place)
{
    struct rooted root = rooted_at(last_root() / 2);
    struct layout all = layout_for(regular, 0);
    int own = length_between(regular, 0, rank);
    clear(1);
    for (int peer = 0; root.is_root && peer < peers; peer++)
        fill(out + all.places[peer], 1, all.counts[peer], 0, peer);
    void *receive = in_place && root.is_root ? MPI_IN_PLACE : in;
    if (regular)
        COLLECTIVE(MPI_Scatter, MPI_Iscatter, out, count, MPI_INT, receive, own, spaced,
                   root.argument);
    else
        COLLECTIVE(MPI_Scatterv, MPI_Iscatterv, out, all.counts, all.places, MPI_INT, receive, own,
                   spaced, root.argument);
    if (root.is_leaf && receive == in)
        expect(in, own, 0, rank);
}

static void allgather(bool regular, bool in_place)
{
    struct layout all = layout_for(regular, 0);
    int own = length_between(regular, 0, rank);
    clear(peers);
    fill(in_place ? in + 2 * all.places[rank] : out, in_place ? 2 : 1, own, rank, EVERYONE);
    const void *send = in_place ? MPI_IN_PLACE : out;
    if (regular)
        COLLECTIVE(MPI_Allgather, MPI_Iallgather, send, own, MPI_INT, in, count, spaced);
    else
        COLLECTIVE(MPI_Allgatherv, MPI_Iallgatherv, send, own, MPI_INT, in, all.counts, all.places,
                   spaced);
    for (int peer = 0; peer < peers; peer++)
        expect(in + 2 * all.places[peer], all.counts[peer], peer, EVERYONE);
}

static void alltoall_by_types(const void *send, const struct layout *all)
{
    int send_bytes[MOST_RANKS], receive_bytes[MOST_RANKS];
    MPI_Datatype send_types[MOST_RANKS], receive_types[MOST_RANKS];
    for (int peer = 0; peer < peers; peer++) {
        send_bytes[peer] = all->places[peer] * (int)sizeof(int);
        receive_bytes[peer] = 2 * send_bytes[peer];
        send_types[peer] = MPI_INT;
        receive_types[peer] = spaced;
    }
    COLLECTIVE(MPI_Alltoallw, MPI_Ialltoallw, send, all->counts, send_bytes, send_types, in,
               all->counts, receive_bytes, receive_types);
}

static void alltoall(bool regular, bool in_place, bool by_types)
{
    struct layout all = layout_for(regular, rank);
    clear(peers);
    for (int peer = 0; peer < peers; peer++)
        fill(in_place ? in + 2 * all.places[peer] : out + all.places[peer], in_place ? 2 : 1,
             all.counts[peer], rank, peer);
    const void *send = in_place ? MPI_IN_PLACE : out;
    if (by_types)
        alltoall_by_types(send, &all);
    else if (regular)
        COLLECTIVE(MPI_Alltoall, MPI_Ialltoall, send, count, MPI_INT, in, count, spaced);
    else
        COLLECTIVE(MPI_Alltoallv, MPI_Ialltoallv, send, all.counts, all.places, MPI_INT, in,
                   all.counts, all.places, spaced);
    for (int peer = 0; peer < peers; peer++)
        expect(in + 2 * all.places[peer], all.counts[peer], peer, rank);
}

/* No rank may leave before the last one, which comes late, has arrived. */
static void barrier(void)
{
    int world_rank, world_size, flag = 0;
    MPI_Request request;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (world_rank == 0 && world_size > 1)
        MPI_Recv(NULL, 0, MPI_INT, world_size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Ibarrier(comm, &request);
    if (world_rank == world_size - 1 && world_size > 1) {
        for (int i = 0; i < 100 && !flag; i++)
            MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
}

enum {
    LONGEST_BLOCK = 9001,
    LONGEST_BROADCAST = 140001
};

static void cases(void)
{
    static const int counts[] = {0, 3, 700, LONGEST_BLOCK};
    barrier();
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        count = counts[i];
        broadcast();
        for (int form = 0; form < (inter ? 2 : 4); form++) {
            bool regular = form % 2, in_place = form / 2;
            gather(regular, in_place);
            scatter(regular, in_place);
            allgather(regular, in_place);
            alltoall(regular, in_place, false);
            if (!regular)
                alltoall(regular, in_place, true);
        }
    }
    count = LONGEST_BROADCAST;
    broadcast();
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    out = malloc(MOST_RANKS * LONGEST_BLOCK * sizeof *out);
    in = malloc(2 * MOST_RANKS * LONGEST_BLOCK * sizeof *in);
    run_on_every_communicator(cases);
    free(in);
    free(out);
    MPI_Type_free(&spaced);
    MPI_Finalize();
    return 0;
}
