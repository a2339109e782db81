/*
 * The cache under threads and fork. A pin here records which generation of a buffer it was made
 * for, so that many threads can judge at once.
 */
#include "memory/mapping.h"
#include "rcache/rcache.h"
#include "runtime/param.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cmocka.h>

enum {
    THREADS = 4,
    ROUNDS = 400,
    FORKS = 10,
};

static struct rcache *cache;
static _Atomic int live_pins, wrong_pins;
static _Atomic uintptr_t generations;

static enum status record_generation(void *context, void *address, size_t length, unsigned access,
                                     void **handle)
{
    (void)context, (void)length, (void)access;
    *handle = *(void **)address;
    live_pins++;
    return STATUS_OK;
}

static void count_unpin(void *context, void *handle)
{
    (void)context, (void)handle;
    live_pins--;
}

static int create_cache(void **state)
{
    static const struct rcache_ops ops = {record_generation, count_unpin};
    (void)state;
    cache = rcache_create(&ops, NULL, (struct rcache_limits){SIZE_MAX, (size_t)2 * THREADS});
    return 0;
}

static int destroy_cache(void **state)
{
    (void)state;
    rcache_destroy(cache);
    return live_pins != 0 || wrong_pins != 0;
}

static enum status acquire(const void *address, size_t length, struct rcache_pin **pin)
{
    return rcache_acquire(cache, &(struct rcache_request){address, length, 0, RCACHE_USER_MEMORY},
                          pin);
}

static void **map_generation(void)
{
    void **page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = (void *)++generations;
    return page;
}

/* The kernel hands the same few addresses from one thread to the next. */
static void *churn(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        void **page = map_generation();
        for (int use = 0; use < 2; use++) {
            struct rcache_pin *pin;
            bool acquired = acquire(page, sizeof(*page), &pin) == STATUS_OK;
            wrong_pins += !acquired || pin->handle != *page;
            if (acquired)
                rcache_release(cache, pin);
        }
        munmap(page, 1);
    }
    return unused;
}

static void run_beside_churn(void (*meanwhile)(void))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, NULL), 0);
    meanwhile();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong_pins, 0);
}

static void churn_here_too(void)
{
    churn(NULL);
}

static void threads_that_trade_addresses_get_no_stale_pin(void **state)
{
    (void)state;
    run_beside_churn(churn_here_too);
}

/* The child may find the cache's lock held, by a thread that it does not have. */
static void fork_with_a_pin_held(void)
{
    void **page = map_generation();
    struct rcache_pin *held, *other;
    assert_int_equal(acquire(page, 1, &held), STATUS_OK);
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0) {
            int before = live_pins;
            bool refused = acquire(page, 1, &other) == STATUS_UNAVAILABLE;
            rcache_invalidate(cache, page, 1);
            rcache_release(cache, held);
            rcache_destroy(cache);
            _exit(refused && live_pins == before ? 0 : 1);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    rcache_release(cache, held);
    munmap(page, 1);
}

static void a_forked_child_leaves_the_parents_pins_alone(void **state)
{
    (void)state;
    run_beside_churn(fork_with_a_pin_held);
}

static void empty_and_wrapping_ranges_are_refused(void **state)
{
    struct rcache_pin *pin;
    assert_int_equal(acquire(state, 0, &pin), STATUS_UNAVAILABLE);
    assert_int_equal(acquire(state, SIZE_MAX, &pin), STATUS_UNAVAILABLE);
    assert_int_equal(acquire(state, UINTPTR_MAX - (uintptr_t)state, &pin), STATUS_UNAVAILABLE);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create_cache, destroy_cache)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(threads_that_trade_addresses_get_no_stale_pin),
        TEST(a_forked_child_leaves_the_parents_pins_alone),
        TEST(empty_and_wrapping_ranges_are_refused),
    };
    return runtime_params_load() != STATUS_OK || cmocka_run_group_tests(tests, NULL, NULL);
}
