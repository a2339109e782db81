/*
 * What each rank copies, and how many shared lines it touches, in each operation. These counts hold
 * on any machine. Rank 0 prints them, for docs/collectives.md.
 */
#include "coll/sm/channel.h"
#include "mpi/comm/comm.h"
#include "runtime/stats.h"
#include "unit.h"

#include <stdlib.h>

enum operation {
    BARRIER,
    BCAST,
    REDUCE,
    ALLREDUCE,
    ALLGATHER,
    ALLTOALL
};

#define LONGEST (64 * KIB)

static int own_rank, ranks;
static char *out, *in;

static void call(enum operation operation, int bytes)
{
    if (operation == BARRIER)
        MPI_Barrier(MPI_COMM_WORLD);
    else if (operation == BCAST)
        MPI_Bcast(in, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    else if (operation == REDUCE)
        MPI_Reduce(out, in, bytes, MPI_BYTE, MPI_BOR, 0, MPI_COMM_WORLD);
    else if (operation == ALLREDUCE)
        MPI_Allreduce(out, in, bytes, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    else if (operation == ALLGATHER)
        MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
    else
        MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

/* No rank copies more than `copies` times the length, or touches more than `lines`. */
static void expect_at_most(const char *name, enum operation operation, int bytes, int copies,
                           int lines)
{
    MPI_Barrier(MPI_COMM_WORLD);
    struct runtime_stats before = runtime_stats;
    call(operation, bytes);
    uint64_t own[] = {runtime_stats.coll_sm_copied_bytes - before.coll_sm_copied_bytes,
                      runtime_stats.coll_sm_lines - before.coll_sm_lines};
    assert_int_equal(runtime_stats.coll_sm_calls - before.coll_sm_calls, ranks > 1);

    uint64_t most[2], sum[2];
    MPI_Allreduce(own, most, 2, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(own, sum, 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (own_rank == 0)
        print_message("%s of %d B: at most %.1f copies; %.1f lines a rank, and at most %d\n", name,
                      bytes, (double)most[0] / (bytes ? bytes : 1), (double)sum[1] / ranks,
                      (int)most[1]);
    assert_in_range(most[0], 0, (uint64_t)copies * (uint64_t)bytes);
    assert_in_range(most[1], ranks > 1, lines);
}

/* A group has at most 8 leaves, or 16 ranks, and the one rank that closes it reads them all. */
static int climb_lines(void)
{
    const struct coll_sm_channel *channel = comm_world.coll_sm.channel;
    return 3 + 8 + (channel ? channel->tree.levels : 0) * (1 + 8);
}

UNIT_TEST(a_short_call_touches_few_lines)
{
    expect_at_most("barrier", BARRIER, 0, 0, climb_lines());
    expect_at_most("bcast", BCAST, 8, 1, 1);
    expect_at_most("reduce", REDUCE, 8, 2, climb_lines());
    expect_at_most("allreduce", ALLREDUCE, 8, 2, climb_lines());
    expect_at_most("allgather", ALLGATHER, 8, ranks + 1, ranks);
    expect_at_most("alltoall", ALLTOALL, 8, 2 * ranks - 1, ranks);
}

UNIT_TEST(a_long_call_copies_each_byte_in_once_and_out_once)
{
    int lines = LONGEST / CACHE_LINE, spare = 4 * ranks + 2 * climb_lines();
    expect_at_most("bcast", BCAST, LONGEST, 1, lines + spare);
    expect_at_most("reduce", REDUCE, LONGEST, 2, 3 * lines + spare);
    expect_at_most("allreduce", ALLREDUCE, LONGEST, 2, 3 * lines + spare);
    expect_at_most("allgather", ALLGATHER, LONGEST, ranks + 1, ranks * lines + spare);
}

UNIT_TEST(a_long_alltoall_copies_each_block_once_where_the_kernel_allows)
{
    call(ALLTOALL, LONGEST);
    int copies = ranks > 1 && comm_world.coll_sm.channel->direct_refused ? 2 * ranks - 1 : ranks;
    expect_at_most("alltoall", ALLTOALL, LONGEST, copies,
                   copies * (int)(LONGEST / CACHE_LINE) + 2 * ranks * ranks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_call_touches_few_lines),
        cmocka_unit_test(a_long_call_copies_each_byte_in_once_and_out_once),
        cmocka_unit_test(a_long_alltoall_copies_each_block_once_where_the_kernel_allows),
    };
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    out = calloc((size_t)ranks, LONGEST);
    in = calloc((size_t)ranks, LONGEST);
    for (int i = 0; i < coll_sm_thresholds.first_call; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    free(out);
    free(in);
    MPI_Finalize();
    return failed;
}
