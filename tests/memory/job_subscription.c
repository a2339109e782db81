/* The edges of pinion.h. test_linking.sh takes a subscriber down every release path. */
// job: -n 1
// job: -n 1 --mca memory_monitor none
#include "check.h"

#include <pinion.h>
#include <stdint.h>
#include <sys/mman.h>

struct listener {
    char *address;
    int releases;
};

static void count(void *address, size_t length, void *argument)
{
    struct listener *listener = argument;
    if ((uintptr_t)listener->address - (uintptr_t)address < length)
        listener->releases++;
}

static void bad_arguments_are_refused(pinion_memory_subscription *subscription, char *page)
{
    CHECK(!pinion_memory_subscribe(NULL, NULL));
    CHECK(!pinion_memory_watch(NULL, page, 1));
    CHECK(!pinion_memory_watch(subscription, page, 0));
    CHECK(!pinion_memory_watch(subscription, page, SIZE_MAX));
    CHECK(!pinion_memory_watch(subscription, NULL, 1));
    pinion_memory_poll(NULL);
    pinion_memory_unsubscribe(NULL);
}

int main(void)
{
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct listener first = {page, 0}, second = {page, 0};
    CHECK(!pinion_memory_subscribe(count, &first));
    pinion_memory_report(page, 1);

    MPI_Init(NULL, NULL);
    pinion_memory_subscription *one = pinion_memory_subscribe(count, &first);
    pinion_memory_subscription *other = pinion_memory_subscribe(count, &second);
    CHECK(one && other);
    bad_arguments_are_refused(one, page);
    int watched = pinion_memory_watch(one, page, 1);
    if (getenv("PINION_MCA_memory_monitor"))
        CHECK(!watched);

    /* A report reaches each subscriber once, and only when it polls. */
    pinion_memory_report(page, 0);
    pinion_memory_report(page, 1);
    CHECK_EQ(first.releases, 0);
    for (int polls = 0; polls < 2; polls++) {
        pinion_memory_poll(one);
        pinion_memory_poll(other);
        CHECK_EQ(first.releases, watched);
        CHECK_EQ(second.releases, watched);
    }
    pinion_memory_unsubscribe(one);
    MPI_Finalize();

    munmap(page, 1);
    pinion_memory_poll(other);
    CHECK_EQ(second.releases > watched, watched);
    pinion_memory_unsubscribe(other);
    return 0;
}
