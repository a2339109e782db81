#include "runtime/teardown.h"

#include "runtime/message.h"

/* Fixed, so that a part that has started can always be stopped, even with no memory left. */
static void (*steps[64])(void);
static size_t depth;

void runtime_teardown_push(const char *name, void (*step)(void))
{
    if (depth == ARRAY_LENGTH(steps))
        runtime_fatal("internal error: the teardown stack has no room for %s", name);
    steps[depth++] = step;
}

void runtime_teardown_run(void)
{
    while (depth > 0)
        steps[--depth]();
}
