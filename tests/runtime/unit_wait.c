// flags: -Wl,--wrap=getrusage,--wrap=sched_yield
#include "runtime/job.h"
#include "runtime/wait.h"
#include "unit.h"

#include <sched.h>
#include <sys/resource.h>

static long switches;
static bool has_rival;

int report_switches(int who, struct rusage *usage) __asm__("__wrap_getrusage");
int yield_to_rival(void) __asm__("__wrap_sched_yield");

int report_switches(int who, struct rusage *usage)
{
    (void)who;
    usage->ru_nivcsw = switches;
    return 0;
}

int yield_to_rival(void)
{
    switches += has_rival;
    return 0;
}

static bool is_oversubscribed_after(int yields)
{
    while (yields-- > 0)
        runtime_wait_yield();
    return runtime_wait_oversubscribed();
}

UNIT_TEST(only_a_task_that_takes_a_yielded_core_is_a_rival)
{
    runtime_job.oversubscribed = true;
    runtime_job.local_size = CPU_SETSIZE + 1;
    has_rival = true;
    assert_true(is_oversubscribed_after(100));
    has_rival = false;
    assert_false(is_oversubscribed_after(100));

    switches++; /* a task that passes by between two yields */
    assert_false(is_oversubscribed_after(1));
    has_rival = true;
    assert_true(is_oversubscribed_after(1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_task_that_takes_a_yielded_core_is_a_rival),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
