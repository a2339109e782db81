/*
 * Real page pins with no RDMA device. An io_uring fixed buffer is a long-term pin, as a verbs
 * registration is: data that is written through it lands in the pages that were there when it was
 * made. One thread at a time may use these.
 */
#pragma once

#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PIN_SLOTS = 256
};

static struct {
    struct io_uring ring;
    int pipe[2];
    bool taken[PIN_SLOTS];
    uint64_t writes;
} pins;

/* Ends the test as skipped where io_uring is refused, as it is in some containers. */
static inline void pin_start(void)
{
    if (io_uring_queue_init(2, &pins.ring, 0) != 0 ||
        io_uring_register_buffers_sparse(&pins.ring, PIN_SLOTS) != 0 || pipe(pins.pipe) != 0) {
        puts("SKIP: io_uring is not available to pin pages");
        exit(77);
    }
}

static inline int pin_set(int slot, void *address, size_t length)
{
    struct iovec buffer = {address, length};
    __u64 tag = 0;
    return io_uring_register_buffers_update_tag(&pins.ring, (unsigned)slot, &buffer, &tag, 1);
}

/* Returns a slot, or a negative errno value. */
static inline int pin_create(void *address, size_t length)
{
    for (int slot = 0; slot < PIN_SLOTS; slot++) {
        if (pins.taken[slot])
            continue;
        int result = pin_set(slot, address, length);
        pins.taken[slot] = result >= 0;
        return result < 0 ? result : slot;
    }
    return -ENOMEM;
}

static inline void pin_destroy(int slot)
{
    pin_set(slot, NULL, 0);
    pins.taken[slot] = false;
}

/* Writes a new number through the pin, and sees whether the address shows it. */
static inline bool pin_reaches(int slot, char *address)
{
    uint64_t number = ++pins.writes << 8 | 0xa5;
    struct io_uring_cqe *completion;
    if (write(pins.pipe[1], &number, sizeof(number)) != sizeof(number))
        abort();
    io_uring_prep_read_fixed(io_uring_get_sqe(&pins.ring), pins.pipe[0], address, sizeof(number), 0,
                             slot);
    io_uring_submit(&pins.ring);
    if (io_uring_wait_cqe(&pins.ring, &completion) != 0 || completion->res != sizeof(number))
        abort();
    io_uring_cqe_seen(&pins.ring, completion);
    return memcmp(address, &number, sizeof(number)) == 0;
}

static inline bool pin_is_stale(int slot, char *address, size_t length)
{
    return !pin_reaches(slot, address) || !pin_reaches(slot, address + length / 2) ||
           !pin_reaches(slot, address + length - sizeof(uint64_t));
}

/* What became of asking a cache for a pin, and judging it. */
struct pin_use {
    bool pinned, hit, stale;
};
