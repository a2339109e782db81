/*
 * What a transport calls to get a registration for any buffer. The user's memory is cached as far
 * as the release monitor allows; memory from mpool/heap.h stays registered in every mode. Callers
 * hold the library's lock.
 */
#pragma once

#include "rcache/rcache.h"

/* RLIMIT_MEMLOCK in bytes, or SIZE_MAX if no limit binds this process. */
size_t mpool_rdma_lockable(void);

/*
 * `limits` is what the transport can spare: mpool_rdma_lockable() less what it pins by itself, and
 * the device's number of regions. They are lowered to what the host can bear. Starts release
 * detection, and warns if there is none. The transport closes the pool in its own teardown, after
 * it has released every pin.
 */
struct rcache *mpool_rdma_open(const struct rcache_ops *ops, void *context,
                               struct rcache_limits limits);
void mpool_rdma_close(struct rcache *pool);

/*
 * `length` is above 0, and `access` holds the fewest bits of enum rcache_access that serve.
 * `(*pin)->handle` is what ops->pin made. With STATUS_AGAIN, transfers in progress hold all that
 * may be pinned: copy, or try again after a release. With STATUS_UNAVAILABLE, copy.
 */
enum status mpool_rdma_acquire(struct rcache *pool, const void *address, size_t length,
                               unsigned access, struct rcache_pin **pin);
void mpool_rdma_release(struct rcache *pool, struct rcache_pin *pin);

/* Whether the whole range is cached, or could be; if not, pieces serve better. Only a hint. */
enum rcache_outlook mpool_rdma_foresee(struct rcache *pool, const void *address, size_t length,
                                       unsigned access);
