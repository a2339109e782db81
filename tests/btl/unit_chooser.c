/* The chooser on made-up processors. No message is sent, and no clock is read. */
#include "btl/chooser.h"
#include "unit.h"

#include <stdlib.h>

#define WAYS BTL_CHOOSER_WAYS

/* Nanoseconds a KiB: for the message itself, and for what it makes the program pay afterwards. */
struct machine {
    unsigned during[WAYS], after[WAYS];
    unsigned stall_every; /* one message in so many, at random, takes 4 ms longer */
    unsigned window;      /* so many more are started before the first ends */
    unsigned lacks;       /* so many of the last ways */
    bool warms_slowly;    /* a way's first five messages take longer, and unevenly */
};

static struct btl_chooser *chooser;
static uint64_t now;
static unsigned seed, uses[WAYS];

static int begin(void **state)
{
    (void)state;
    free(chooser);
    chooser = NULL;
    now = 1000000000;
    seed = 1;
    return 0;
}

/* One way takes 100 nanoseconds a KiB, and the others `rest`. */
static struct machine favouring(unsigned best, unsigned rest)
{
    struct machine machine = {0};
    for (unsigned way = 0; way < WAYS; way++)
        machine.during[way] = way == best ? 100 : rest;
    return machine;
}

/* Each time is off by up to a tenth. */
static uint64_t noisy(unsigned rate, size_t length)
{
    return rate * length / KIB * (90 + (unsigned)rand_r(&seed) % 21) / 100;
}

static uint64_t duration(const struct machine *machine, unsigned way, size_t length)
{
    static unsigned last_way, warmth;
    warmth = way == last_way ? warmth + 1 : 0;
    last_way = way;
    bool stalls = machine->stall_every && (unsigned)rand_r(&seed) % machine->stall_every == 0;
    static const unsigned percent[] = {500, 300, 380, 220, 130, 100};
    unsigned slowness = machine->warms_slowly ? percent[size_min(warmth, 5)] : 100;
    return noisy(machine->during[way] * slowness / 100, length) + (stalls ? 4000000 : 0);
}

/* Returns the messages' time, without stalls or warming, in percent of that of the best way. */
static unsigned send_messages(struct machine machine, size_t length, unsigned count)
{
    uint64_t total = 0, best = UINT64_MAX;
    for (unsigned way = 0; way < WAYS; way++) {
        uses[way] = 0;
        if (way < WAYS - machine.lacks)
            best = size_min(best, machine.during[way] + machine.after[way]);
    }
    for (unsigned sent = 0; sent < count; sent += machine.window + 1) {
        struct btl_choice choices[4];
        for (unsigned i = 0; i <= machine.window; i++)
            choices[i] = btl_chooser_pick(&chooser, length, WAYS - machine.lacks);
        uint64_t start = now;
        for (unsigned i = 0; i <= machine.window; i++) {
            unsigned way = choices[i].way;
            now += duration(&machine, way, length);
            if (choices[i].timed)
                btl_chooser_learn_message(chooser, length, way, start, now);
            now += noisy(machine.after[way], length);
            total += machine.during[way] + machine.after[way];
            uses[way]++;
        }
    }
    return (unsigned)(100 * total / best / count);
}

UNIT_TEST(it_finds_whichever_way_is_fastest_at_every_size)
{
    static const unsigned others[] = {112, 150, 300};
    for (size_t length = 8 * KIB; length <= 64 * MIB; length *= 2) {
        for (unsigned i = 0; i < WAYS * ARRAY_LENGTH(others); i++) {
            struct machine machine = favouring(i % WAYS, others[i / WAYS]);
            begin(NULL);
            send_messages(machine, length, 80);
            assert_in_range(send_messages(machine, length, 2000), 100, 105);
        }
    }
}

UNIT_TEST(trials_that_keep_losing_come_to_cost_under_a_hundredth)
{
    send_messages(favouring(0, 200), MIB, 5000);
    assert_int_equal(send_messages(favouring(0, 200), MIB, 20000), 100);
    assert_true(uses[WAYS - 1] > 0);
}

UNIT_TEST(each_size_has_its_own_way)
{
    for (int i = 0; i < 100; i++) {
        send_messages(favouring(0, 200), 200 * KIB, 1);
        send_messages(favouring(2, 200), MIB, 1);
    }
    assert_in_range(send_messages(favouring(0, 200), 200 * KIB, 100), 100, 105);
    assert_in_range(send_messages(favouring(2, 200), MIB, 100), 100, 105);
}

UNIT_TEST(a_new_size_starts_with_the_way_of_a_smaller_one)
{
    send_messages(favouring(2, 200), MIB, 100);
    assert_int_equal(send_messages(favouring(2, 200), 8 * MIB, 10), 100);
}

UNIT_TEST(what_a_way_costs_afterwards_counts)
{
    struct machine machine = {.during = {100, 70, 60}, .after = {20, 100, 100}, .lacks = WAYS - 3};
    assert_in_range(send_messages(machine, MIB, 2000), 100, 103);
    assert_true(uses[0] > 1800);
}

UNIT_TEST(long_computing_between_messages_hides_nothing)
{
    struct machine machine = {
        .during = {300, 300, 100}, .after = {50000, 50000, 50000}, .lacks = WAYS - 3};
    send_messages(machine, MIB, 2000);
    assert_true(uses[2] > 1700);
}

UNIT_TEST(it_soon_follows_a_change_in_the_chosen_way)
{
    struct machine slower = favouring(3, 200);
    for (size_t length = 16 * KIB; length <= MIB; length *= 64) {
        struct machine before = slower;
        before.during[0] = 50;
        begin(NULL);
        send_messages(before, length, 20000);
        /* A short message is timed only now and then. */
        send_messages(slower, length, length < MIB ? 1100 : 100);
        assert_in_range(send_messages(slower, length, 2000), 100, 105);
    }
}

UNIT_TEST(it_follows_a_change_that_only_a_trial_can_show)
{
    struct machine faster = favouring(0, 200);
    send_messages(faster, MIB, 2000);
    faster.during[4] = 50;
    send_messages(faster, MIB, 10000);
    assert_in_range(send_messages(faster, MIB, 2000), 100, 105);
}

UNIT_TEST(a_way_that_won_while_times_were_falling_is_soon_dropped)
{
    struct machine starting = {.during = {400, 300}, .lacks = WAYS - 2};
    struct machine warm = {.during = {100, 290}, .lacks = WAYS - 2};
    send_messages(starting, MIB, 32);
    assert_true(uses[1] > 8);
    send_messages(warm, MIB, 30);
    assert_in_range(send_messages(warm, MIB, 200), 100, 110);
}

UNIT_TEST(a_way_that_needs_warming_is_given_the_time)
{
    struct machine machine = favouring(4, 150);
    machine.warms_slowly = true;
    send_messages(machine, MIB, 200);
    assert_in_range(send_messages(machine, MIB, 2000), 100, 105);
}

UNIT_TEST(the_plainer_way_wins_a_tie)
{
    struct machine machine = {.during = {120, 100}, .lacks = WAYS - 2};
    send_messages(machine, MIB, 100);
    machine.during[0] = 100;
    send_messages(machine, MIB, 50000);
    assert_true(uses[0] > 2 * uses[1]);
}

UNIT_TEST(a_descheduled_rank_does_not_throw_it)
{
    for (unsigned way = 0; way < WAYS; way++) {
        struct machine machine = favouring(way, 150);
        machine.stall_every = 20;
        begin(NULL);
        assert_in_range(send_messages(machine, 128 * KIB, 20000), 100, 104);
    }
}

UNIT_TEST(it_learns_from_messages_that_overlap)
{
    struct machine machine = favouring(2, 300);
    machine.window = 3;
    send_messages(machine, MIB, 640);
    assert_in_range(send_messages(machine, MIB, 6400), 100, 104);
}

UNIT_TEST(a_way_that_is_lacking_is_never_chosen)
{
    struct machine machine = favouring(WAYS - 1, 300);
    machine.during[1] = 200;
    send_messages(machine, MIB, 100);
    machine.lacks = 1;
    assert_in_range(send_messages(machine, MIB, 4000), 100, 105);
    assert_int_equal(uses[WAYS - 1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(it_finds_whichever_way_is_fastest_at_every_size, begin),
        cmocka_unit_test_setup(trials_that_keep_losing_come_to_cost_under_a_hundredth, begin),
        cmocka_unit_test_setup(each_size_has_its_own_way, begin),
        cmocka_unit_test_setup(a_new_size_starts_with_the_way_of_a_smaller_one, begin),
        cmocka_unit_test_setup(what_a_way_costs_afterwards_counts, begin),
        cmocka_unit_test_setup(long_computing_between_messages_hides_nothing, begin),
        cmocka_unit_test_setup(it_soon_follows_a_change_in_the_chosen_way, begin),
        cmocka_unit_test_setup(it_follows_a_change_that_only_a_trial_can_show, begin),
        cmocka_unit_test_setup(a_way_that_won_while_times_were_falling_is_soon_dropped, begin),
        cmocka_unit_test_setup(a_way_that_needs_warming_is_given_the_time, begin),
        cmocka_unit_test_setup(the_plainer_way_wins_a_tie, begin),
        cmocka_unit_test_setup(a_descheduled_rank_does_not_throw_it, begin),
        cmocka_unit_test_setup(it_learns_from_messages_that_overlap, begin),
        cmocka_unit_test_setup(a_way_that_is_lacking_is_never_chosen, begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
