/*
 * Neighbourhood collectives on a grid whose first dimension wraps and whose second does not. With
 * one or two ranks in the first, both of its neighbours are the same rank.
 */
// job: -n 1
// job: -n 2
// job: -n 6
#include "coll/both_ways.h"

enum {
    SIDES = 4,
    UNTOUCHED = -1
};

static int in[SIDES];

/* What a rank sends towards one side arrives from the opposite one. */
static void expect(bool same_for_all, bool reversed)
{
    for (int side = 0; side < SIDES; side++) {
        int neighbours[2];
        MPI_Cart_shift(comm, side / 2, 1, &neighbours[0], &neighbours[1]);
        int from = neighbours[side % 2];
        int expected = from * SIDES + (same_for_all ? 0 : side ^ 1);
        CHECK_EQ(in[reversed ? SIDES - 1 - side : side],
                 from == MPI_PROC_NULL ? UNTOUCHED : expected);
    }
    memset(in, UNTOUCHED, sizeof in);
}

static void cases(void)
{
    int out[SIDES], ones[SIDES], forward[SIDES], backward[SIDES];
    MPI_Aint forward_bytes[SIDES], backward_bytes[SIDES];
    MPI_Datatype types[SIDES];
    for (int side = 0; side < SIDES; side++) {
        out[side] = rank * SIDES + side;
        ones[side] = 1;
        forward[side] = side;
        backward[side] = SIDES - 1 - side;
        forward_bytes[side] = forward[side] * (MPI_Aint)sizeof(int);
        backward_bytes[side] = backward[side] * (MPI_Aint)sizeof(int);
        types[side] = MPI_INT;
    }
    memset(in, UNTOUCHED, sizeof in);

    COLLECTIVE(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, out, 1, MPI_INT, in, 1, MPI_INT);
    expect(true, false);
    COLLECTIVE(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, out, 1, MPI_INT, in, ones,
               backward, MPI_INT);
    expect(true, true);
    COLLECTIVE(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, out, 1, MPI_INT, in, 1, MPI_INT);
    expect(false, false);
    COLLECTIVE(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, out, ones, forward, MPI_INT, in,
               ones, backward, MPI_INT);
    expect(false, true);
    COLLECTIVE(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, out, ones, forward_bytes, types, in,
               ones, backward_bytes, types);
    expect(false, true);
}

/* Each rank has an edge to every higher rank. */
static void graph_cases(void)
{
    int out[8], got[8];
    for (int i = 0; i < peers - 1 - rank; i++)
        out[i] = 100 * rank + rank + 1 + i;
    COLLECTIVE(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, out, 1, MPI_INT, got, 1, MPI_INT);
    for (int from = 0; from < rank; from++)
        CHECK_EQ(got[from], 100 * from + rank);
}

int main(void)
{
    int size, shape[2] = {0, 0}, ranks[] = {0, 1, 2, 3, 4, 5, 6, 7};
    MPI_Comm grid, graph;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, (int[]){true, false}, false, &grid);
    run_on(grid, true, cases);
    MPI_Comm_free(&grid);

    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank, ranks, MPI_UNWEIGHTED, size - 1 - rank,
                                   ranks + rank + 1, MPI_UNWEIGHTED, MPI_INFO_NULL, false, &graph);
    run_on(graph, true, graph_cases);
    MPI_Comm_free(&graph);
    MPI_Finalize();
    return 0;
}
