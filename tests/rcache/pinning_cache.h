/*
 * The registration cache over real pins, in the mode that the environment's parameters give.
 */
#pragma once

#include "rcache/rcache.h"
#include "runtime/param.h"
#include "runtime/stats.h"
#include "tests/memory/pin.h"

static inline enum status pinning_pin(void *context, void *address, size_t length, unsigned access,
                                      void **handle)
{
    (void)context, (void)access;
    int slot = pin_create(address, length);
    *handle = (void *)(intptr_t)slot;
    if (slot >= 0)
        return STATUS_OK;
    return slot == -ENOMEM ? STATUS_NO_MEMORY : STATUS_UNAVAILABLE;
}

static inline void pinning_unpin(void *context, void *handle)
{
    (void)context;
    pin_destroy((int)(intptr_t)handle);
}

static inline struct rcache *pinning_cache_create(void)
{
    static const struct rcache_ops ops = {pinning_pin, pinning_unpin};
    pin_start();
    if (runtime_params_load() != STATUS_OK)
        exit(1);
    return rcache_create(&ops, NULL, (struct rcache_limits){4 * MIB, PIN_SLOTS});
}

static inline struct pin_use pinning_cache_use(struct rcache *cache, char *address, size_t length)
{
    struct rcache_request request = {address, length, RCACHE_LOCAL_WRITE, RCACHE_USER_MEMORY};
    struct rcache_pin *pin;
    uint64_t hits = runtime_stats.rcache_hits;
    if (rcache_acquire(cache, &request, &pin) != STATUS_OK)
        return (struct pin_use){0};
    bool stale = pin_is_stale((int)(intptr_t)pin->handle, address, length);
    rcache_release(cache, pin);
    return (struct pin_use){true, runtime_stats.rcache_hits > hits, stale};
}
