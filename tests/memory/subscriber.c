/*
 * subscriber MODE: another library's cache of one pin, kept fresh through pinion.h, goes down every
 * release path. test_linking.sh links it in different ways.
 */
#include "tests/check.h"
#include "tests/memory/matrix.h"

#include <pinion.h>

static pinion_memory_subscription *subscription;
static char *cached; /* or NULL */
static int cached_slot;

static void forget(void)
{
    if (cached)
        pin_destroy(cached_slot);
    cached = NULL;
}

static void released(void *address, size_t length, void *argument)
{
    CHECK(argument == &cached);
    uintptr_t start = (uintptr_t)address, end = start + length;
    if (start < (uintptr_t)cached + RELEASE_LENGTH && (uintptr_t)cached < end)
        forget();
}

static struct pin_use use(char *address)
{
    pinion_memory_poll(subscription);
    if (address == cached)
        return (struct pin_use){true, true, pin_is_stale(cached_slot, address, RELEASE_LENGTH)};

    forget();
    bool watched = pinion_memory_watch(subscription, address, RELEASE_LENGTH);
    cached_slot = pin_create(address, RELEASE_LENGTH);
    if (cached_slot < 0)
        return (struct pin_use){0};
    cached = address;
    bool stale = pin_is_stale(cached_slot, address, RELEASE_LENGTH);
    if (!watched)
        forget();
    return (struct pin_use){true, false, stale};
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    pin_start();
    MPI_Init(NULL, NULL);
    subscription = pinion_memory_subscribe(released, &cached);
    CHECK(subscription);
    int faults = matrix_run(argv[1], use, forget);
    pinion_memory_unsubscribe(subscription);
    MPI_Finalize();
    return faults > 0;
}
