/*
 * The life of channels, and sleeping in them. This runs as one rank, which has no channel, and
 * test_sm.sh runs it as a job.
 */
#include "coll/sm/channel.h"
#include "mpi/comm/comm.h"
#include "runtime/param.h"
#include "runtime/stats.h"
#include "unit.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    LONG = 1100 /* ints: too many for a slot */
};

static int own_rank, ranks;

static struct coll_sm_channel *channel_of(MPI_Comm comm)
{
    return comm_resolve(&(struct call){0}, comm)->coll_sm.channel;
}

static void sum_is_right(MPI_Comm comm, int count)
{
    int data[LONG];
    for (int i = 0; i < count; i++)
        data[i] = own_rank + i;
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, comm);
    for (int i = 0; i < count; i++)
        assert_int_equal(data[i], ranks * (ranks - 1) / 2 + ranks * i);
}

static MPI_Comm used_copy(int count)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < coll_sm_thresholds.first_call; i++) {
        assert_null(channel_of(comm));
        sum_is_right(comm, count);
    }
    return comm;
}

/* Afterwards, every rank has closed its channel. */
static void free_everywhere(MPI_Comm *comm)
{
    MPI_Request request;
    MPI_Comm_free(comm);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

UNIT_TEST(a_channel_comes_with_use_and_its_bulk_with_a_long_call)
{
    MPI_Comm comm = used_copy(1);
    assert_int_equal(channel_of(comm) != NULL, ranks > 1);
    assert_true(ranks == 1 || !channel_of(comm)->bulk);
    sum_is_right(comm, LONG);
    assert_true(ranks == 1 || channel_of(comm)->bulk);
    free_everywhere(&comm);
}

UNIT_TEST(the_parameter_turns_channels_off)
{
    runtime_params.coll_sm_enable = false;
    MPI_Comm comm = used_copy(1);
    assert_null(channel_of(comm));
    free_everywhere(&comm);
    runtime_params.coll_sm_enable = true;
}

UNIT_TEST(a_freed_channel_makes_room_for_the_next)
{
    for (int i = 0; i < 70; i++) {
        MPI_Comm comm = used_copy(1 + i % 4 / 3 * (LONG - 1));
        assert_int_equal(channel_of(comm) != NULL, ranks > 1);
        assert_int_equal(ranks > 1 && channel_of(comm)->bulk, ranks > 1 && i % 4 == 3);
        free_everywhere(&comm);
    }
}

UNIT_TEST(many_communicators_take_bounded_memory_and_all_work)
{
    MPI_Comm comms[150];
    int channels = 0, bulks = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(comms); i++) {
        comms[i] = used_copy(LONG);
        channels += channel_of(comms[i]) != NULL;
        bulks += channel_of(comms[i]) && channel_of(comms[i])->bulk;
    }
    assert_int_equal(channels, ranks > 1 ? 64 : 0);
    assert_int_equal(bulks, ranks > 1 ? 16 : 0);
    for (size_t i = ARRAY_LENGTH(comms); i-- > 0;) {
        sum_is_right(comms[i], 1);
        free_everywhere(&comms[i]);
    }
}

/* Only rank 0 can reserve no memory. It asks first, and the others once it has sent them word. */
static void sum_after_a_poor_rank(MPI_Comm comm, int count)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    if (own_rank == 0)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, limit.rlim_max});
    else
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    if (own_rank == 0 && count == 1)
        assert_null(coll_sm_channel_open(&comm_resolve(&(struct call){0}, comm)->coll, 0));
    else if (own_rank == 0 && ranks > 1)
        assert_false(coll_sm_channel_add_bulk(channel_of(comm)));
    setrlimit(RLIMIT_FSIZE, &limit);

    for (int rank = 1; own_rank == 0 && rank < ranks; rank++)
        MPI_Send(NULL, 0, MPI_INT, rank, 0, comm);
    for (int i = 0; i < coll_sm_thresholds.first_call; i++)
        sum_is_right(comm, count);
}

UNIT_TEST(all_ranks_fall_back_where_the_first_finds_no_memory)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    sum_after_a_poor_rank(comm, 1);
    assert_null(channel_of(comm));
    free_everywhere(&comm);

    comm = used_copy(1);
    sum_after_a_poor_rank(comm, LONG);
    sum_is_right(comm, LONG);
    assert_true(ranks == 1 || !channel_of(comm)->bulk);
    free_everywhere(&comm);
}

/* A sleeper also wakes by the clock, so a lost wake-up would only show as slowness. */
UNIT_TEST(a_sleeping_rank_is_woken_by_a_message)
{
    MPI_Comm comm = used_copy(1);
    struct coll_sm_channel *channel = channel_of(comm);
    int data[8];
    MPI_Request request;
    MPI_Ibarrier(comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    for (int rank = 1; own_rank == 0 && rank < ranks; rank++)
        while (channel->members[rank].awaits != 1 || !channel->members[0].wanted)
            sched_yield();
    uint64_t before = runtime_stats.pml_eager_sends;
    MPI_Allgather(&own_rank, 1, MPI_INT, data, 1, MPI_INT, comm);
    assert_int_equal(data[ranks - 1], ranks - 1);
    if (own_rank == 0)
        assert_true(runtime_stats.pml_eager_sends - before >= (uint64_t)ranks - 1);
    free_everywhere(&comm);
}

/* Rank 0 calls nothing else, and the synchronous send to it needs its answer. */
UNIT_TEST(a_rank_in_collectives_keeps_its_messages_moving)
{
    MPI_Comm comm = used_copy(1);
    MPI_Request request = MPI_REQUEST_NULL;
    int arrived = ranks == 1, all = false;
    if (own_rank == 0 && ranks > 1)
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, comm, &request);
    if (own_rank == 1)
        MPI_Issend(NULL, 0, MPI_INT, 0, 0, comm, &request);
    while (!all) {
        if (own_rank == 1)
            MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
        MPI_Allreduce(&arrived, &all, 1, MPI_INT, MPI_LOR, comm);
    }
    assert_int_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    free_everywhere(&comm);
}

static int alltoall_word(int call, int from, int to, int index)
{
    return index + 7 * call + 1000003 * (from * ranks + to);
}

/* Each way takes another number of steps. A block is a long piece and a short one. */
static void alltoall_in_every_way(int count, int calls, bool in_place)
{
    MPI_Comm comm = used_copy(LONG);
    const struct coll_sm_channel *channel = channel_of(comm);
    int *in = calloc(2 * (size_t)ranks * (size_t)count, sizeof *in);
    int *out = in_place ? in : in + (ptrdiff_t)ranks * count;
    uint64_t seen = 0;
    for (int call = 0; call < calls; call++) {
        for (int i = 0; i < ranks * count; i++)
            out[i] = alltoall_word(call, own_rank, i / count, i % count);
        uint64_t step = channel->step;
        MPI_Alltoall(in_place ? MPI_IN_PLACE : out, count, MPI_INT, in, count, MPI_INT, comm);
        seen |= (uint64_t)1 << (channel->step - step) % 64;
        int wrong = 0;
        for (int i = 0; i < ranks * count; i++)
            wrong += in[i] != alltoall_word(call, i / count, own_rank, i % count);
        assert_int_equal(wrong, 0);
    }
    if (!channel->direct_refused)
        assert_int_equal(__builtin_popcountll(seen), in_place ? 1 : 3);
    free(in);
    free_everywhere(&comm);
}

UNIT_TEST(a_long_alltoall_is_tried_in_each_way_that_suits_its_buffers)
{
    for (int in_place = 0; in_place < 2 && ranks > 2; in_place++)
        alltoall_in_every_way(128 * KIB / sizeof(int) + 25, 48, in_place);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* First, as a channel that has been freed leaves its pages for the next. */
        cmocka_unit_test(all_ranks_fall_back_where_the_first_finds_no_memory),
        cmocka_unit_test(a_channel_comes_with_use_and_its_bulk_with_a_long_call),
        cmocka_unit_test(the_parameter_turns_channels_off),
        cmocka_unit_test(a_freed_channel_makes_room_for_the_next),
        cmocka_unit_test(a_sleeping_rank_is_woken_by_a_message),
        cmocka_unit_test(a_rank_in_collectives_keeps_its_messages_moving),
        cmocka_unit_test(a_long_alltoall_is_tried_in_each_way_that_suits_its_buffers),
        cmocka_unit_test(many_communicators_take_bounded_memory_and_all_work),
    };
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failed;
}
