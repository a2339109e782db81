/*
 * Pinion's extensions to MPI: release detection for other libraries that cache registrations.
 *
 * To fill a cache: poll, watch the buffer, pin it, and keep the pin only if the watch succeeded.
 * Before each look-up: poll. Any thread may call these functions, whatever the MPI thread level,
 * but only one at a time for one subscription.
 */
#ifndef PINION_H
#define PINION_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pinion_memory_subscription pinion_memory_subscription;

/*
 * Told of a range that was released. It may be wider than what was watched, up to all of memory,
 * and may be told of twice. It runs only inside pinion_memory_poll(), so it may allocate and take
 * locks.
 */
typedef void pinion_memory_release_function(void *address, size_t length, void *argument);

/*
 * Starts release detection if it is not running. Returns NULL before MPI_Init, or if `released` is
 * NULL. The subscription lasts until it is ended, also past MPI_Finalize.
 */
pinion_memory_subscription *pinion_memory_subscribe(pinion_memory_release_function *released,
                                                    void *argument);
void pinion_memory_unsubscribe(pinion_memory_subscription *subscription);

/* Returns 1 if a release of these bytes will be reported, and 0 if it might be missed. */
int pinion_memory_watch(pinion_memory_subscription *subscription, const void *address,
                        size_t length);

/* Reports every release of watched memory that has happened since the last poll. */
void pinion_memory_poll(pinion_memory_subscription *subscription);

/*
 * Tells Pinion's cache, and every subscriber, of a release that they might not see. Call it before
 * the addresses can be used again. It never waits or allocates, and works at any time.
 */
void pinion_memory_report(const void *address, size_t length);

#ifdef __cplusplus
}
#endif

#endif
