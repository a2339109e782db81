/*
 * What the tests of collectives share. Each case runs blocking and non-blocking, on the world in
 * reverse order and on an intercommunicator between groups of unequal size.
 */
#pragma once

#include "check.h"

#include <stdbool.h>
#include <string.h>

static MPI_Comm comm;
static int rank, peers; /* on an intercommunicator, `peers` counts the remote group */
static int local_size;
static bool inter, in_first_group, immediate;

#define COLLECTIVE(blocking_call, immediate_call, ...)                    \
    do {                                                                  \
        MPI_Request request_ = MPI_REQUEST_NULL;                          \
        CHECK_EQ(immediate ? immediate_call(__VA_ARGS__, comm, &request_) \
                           : blocking_call(__VA_ARGS__, comm),            \
                 MPI_SUCCESS);                                            \
        CHECK_EQ(MPI_Wait(&request_, MPI_STATUS_IGNORE), MPI_SUCCESS);    \
    } while (0)

/* A rooted call whose root is rank `root` of the first group */
struct rooted {
    int argument;
    bool is_root, is_leaf;
};

static inline struct rooted rooted_at(int root)
{
    if (!inter || !in_first_group)
        return (struct rooted){root, !inter && rank == root, true};
    return (struct rooted){rank == root ? MPI_ROOT : MPI_PROC_NULL, rank == root, false};
}

static inline int last_root(void)
{
    return (in_first_group ? local_size : peers) - 1;
}

static inline void run_on(MPI_Comm given, bool first_group, void (*cases)(void))
{
    int is_inter;
    comm = given;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &local_size);
    peers = local_size;
    if (is_inter)
        MPI_Comm_remote_size(comm, &peers);
    inter = is_inter;
    in_first_group = first_group;
    for (int way = 0; way < 2; way++) {
        immediate = way;
        cases();
    }
}

static inline void run_on_every_communicator(void (*cases)(void))
{
    int world_rank, world_size;
    MPI_Comm reversed, group, between;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);

    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    run_on(reversed, true, cases);
    MPI_Comm_free(&reversed);
    if (world_size == 1)
        return;

    int first_size = (world_size + 2) / 3;
    bool first = world_rank < first_size;
    MPI_Comm_split(MPI_COMM_WORLD, first, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, first ? first_size : 0, 0, &between);
    run_on(between, first, cases);
    MPI_Comm_free(&between);
    MPI_Comm_free(&group);
}
