/*
 * What the tests of communicators, groups, topologies and windows share.
 */
#pragma once

#include "check.h"

#include <stdbool.h>
#include <string.h>

static int world_rank, world_size;

/* Errors are returned from here on, so that tests can look at them. */
static inline void start(int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    CHECK(provided >= thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)

static inline int rank_in(MPI_Comm comm)
{
    int rank;
    OK(MPI_Comm_rank(comm, &rank));
    return rank;
}

static inline int size_of(MPI_Comm comm)
{
    int size;
    OK(MPI_Comm_size(comm, &size));
    return size;
}

static inline int compared(MPI_Comm a, MPI_Comm b)
{
    int result;
    OK(MPI_Comm_compare(a, b, &result));
    return result;
}

static inline int world_rank_of(MPI_Group group, int rank)
{
    MPI_Group world;
    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Group_translate_ranks(group, 1, &rank, world, &rank));
    OK(MPI_Group_free(&world));
    return rank;
}

/* Every route of `comm` must lead to the process that its group names. */
static inline void check_routes(MPI_Comm comm)
{
    int inter, size;
    MPI_Group group;
    OK(MPI_Comm_test_inter(comm, &inter));
    OK(inter ? MPI_Comm_remote_group(comm, &group) : MPI_Comm_group(comm, &group));
    OK(MPI_Group_size(group, &size));

    MPI_Request sends[16];
    CHECK(size <= 16);
    for (int rank = 0; rank < size; rank++)
        OK(MPI_Isend(&world_rank, 1, MPI_INT, rank, 0, comm, &sends[rank]));
    for (int rank = 0; rank < size; rank++) {
        int sender;
        OK(MPI_Recv(&sender, 1, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE));
        CHECK_EQ(sender, world_rank_of(group, rank));
    }
    OK(MPI_Waitall(size, sends, MPI_STATUSES_IGNORE));
    OK(MPI_Group_free(&group));

    int one = 1, count;
    OK(MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(count, size);
}

static inline void check_and_free(MPI_Comm comm)
{
    check_routes(comm);
    OK(MPI_Comm_free(&comm));
    CHECK(comm == MPI_COMM_NULL);
}

/* Leaves each rank holding a different number of contexts, so that no two number theirs alike. */
static inline void skew_contexts(void)
{
    MPI_Comm kept;
    for (int i = 0; i < 3 * world_rank; i++)
        OK(MPI_Comm_dup(MPI_COMM_SELF, &kept));
}

static inline MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, key, value));
    return info;
}

/* `expected` is NULL for a key that must not be set. */
static inline bool info_has(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL];
    int length = sizeof value, flag;
    OK(MPI_Info_get_string(info, key, &length, value, &flag));
    return expected ? flag && strcmp(value, expected) == 0 : !flag;
}

static inline bool same_ints(const int *actual, const int *expected, int count)
{
    return memcmp(actual, expected, (size_t)count * sizeof *actual) == 0;
}
