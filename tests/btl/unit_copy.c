// flags: -Wl,--wrap=btl_chooser_learn_message
#include "btl/sm/sm.h"
#include "runtime/stats.h"
#include "unit.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    LONGEST = 40 * KIB,
    ROOM = LONGEST + 2 * CACHE_LINE
};

static char from[ROOM], to[ROOM], expected[ROOM];
static struct sm_peer peer;

static enum sm_way way;

typedef void copy_fn(enum sm_way way, void *target, const void *source, size_t length);

static void assert_copies_length(copy_fn *copy, size_t length)
{
    for (size_t offset = 0; offset <= CACHE_LINE; offset += 1 + offset) {
        size_t span = length + 2 * (size_t)CACHE_LINE;
        memset(to, 0, span);
        memcpy((char *)memset(expected, 0, span) + offset, from + 3, length);
        copy(way, to + offset, from + 3, length);
        assert_int_equal(memcmp(to, expected, span), 0);
    }
}

static void assert_copies_exactly(copy_fn *copy)
{
    for (size_t i = 0; i < ROOM; i++)
        from[i] = (char)(i % 251 + 1);
    for (size_t length = 0; length < LONGEST; length += 1 + length / 50)
        assert_copies_length(copy, length);
    /* Every remainder of four lines, on both sides of a length at which the way changes. */
    for (size_t length = 4 * KIB - 2; length < 4 * KIB + 300; length++)
        assert_copies_length(copy, length);
}

UNIT_TEST(each_way_copies_the_bytes_and_no_others)
{
    for (way = SM_BOUNCE; way <= SM_SHARE; way++) {
        uint64_t streamed = runtime_stats.sm_streamed_bytes;
        assert_copies_exactly(sm_fill);
        assert_copies_exactly(sm_empty);
        assert_int_equal(runtime_stats.sm_streamed_bytes > streamed, (way & SM_DISTANT) != 0);
    }
}

UNIT_TEST(both_kinds_of_store_get_a_trial_except_in_a_buffer_just_read)
{
    for (int reused = 1; reused >= 0; reused--) {
        sm.reused = reused;
        runtime_stats.sm_streamed_bytes = 0;
        for (int fragment = 0; fragment < 40; fragment++)
            sm_copy_in(&peer.endpoint, to, from, 8 * KIB);
        assert_int_equal(runtime_stats.sm_streamed_bytes > 0, !reused);
    }
    free(peer.choosers[SM_STORES]);
}

/* As local rank `self` of two, whose record of the other is `other`. Returns the way. */
static enum sm_way receive(int self, struct sm_peer *other)
{
    runtime_job.local_rank = self;
    sm_expect(&other->endpoint, LONGEST);
    sm_copy_out(&other->endpoint, to, from, LONGEST);
    return other->eager.way;
}

UNIT_TEST(the_higher_rank_follows_the_lower_while_messages_go_both_ways)
{
    size_t size = ring_footprint(INBOX_CAPACITY) + 2 * sizeof(struct sm_pair);
    sm.inbox = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sm_peer higher = {.local_rank = 1}, lower = {.inbox = sm.inbox};
    /* Until the lower rank has chosen, there is nothing to follow. */
    lower.to_follow[btl_chooser_class(LONGEST)] = 1;
    receive(1, &lower);
    assert_non_null(lower.choosers[SM_EAGER]);
    free(lower.choosers[SM_EAGER]);
    lower.choosers[SM_EAGER] = NULL;

    unsigned seen = 0;
    for (int message = 0; message < 120; message++) {
        /* With CMA off, all that this does is to note the send. */
        assert_false(sm_lend(&lower.endpoint, from, LONGEST, NULL, NULL));
        way = receive(0, &higher);
        assert_int_equal(receive(1, &lower), way);
        seen |= 1U << way;
    }
    assert_int_equal(seen, 15);
    assert_null(lower.choosers[SM_EAGER]);

    /* Once it only receives, it chooses for itself. */
    for (int message = 0; message < SM_BOTH_WAYS; message++)
        receive(1, &lower);
    assert_non_null(lower.choosers[SM_EAGER]);
    free(lower.choosers[SM_EAGER]);
    free(higher.choosers[SM_EAGER]);
    munmap(sm.inbox, size);
}

static int messages_timed;

typeof(btl_chooser_learn_message) real_learn __asm__("__real_btl_chooser_learn_message");
typeof(btl_chooser_learn_message) count_learn __asm__("__wrap_btl_chooser_learn_message");

void count_learn(struct btl_chooser *chooser, size_t length, unsigned taken, uint64_t start,
                 uint64_t end)
{
    messages_timed++;
    real_learn(chooser, length, taken, start, end);
}

/* The first fragment of a loan holds no bytes, and begins no arrival. */
UNIT_TEST(an_arrival_is_timed_once_even_if_a_loan_follows_it)
{
    struct sm_peer higher = {.local_rank = 1};
    higher.shown[btl_chooser_class(LONGEST)] = SM_BOUNCE + 1; /* so no inbox is needed */
    messages_timed = 0;
    receive(0, &higher);
    sm_copy_out(&higher.endpoint, to, from, 0);
    assert_int_equal(messages_timed, 1);
    free(higher.choosers[SM_EAGER]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_copies_the_bytes_and_no_others),
        cmocka_unit_test(both_kinds_of_store_get_a_trial_except_in_a_buffer_just_read),
        cmocka_unit_test(the_higher_rank_follows_the_lower_while_messages_go_both_ways),
        cmocka_unit_test(an_arrival_is_timed_once_even_if_a_loan_follows_it),
    };
    runtime_params.btl_sm_cma = false;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
