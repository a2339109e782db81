/*
 * Reaching into a neighbour's memory: through a mapping of its MPI_Alloc_mem heap, or else by
 * cross-memory attach (CMA). The kernel may refuse either, at any time. That is no error.
 */
#include "btl/sm/sm.h"

#include "mpool/file.h"
#include "mpool/heap.h"
#include "runtime/stats.h"
#include "util/clock.h"
#include "util/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define HUGE_MESSAGE (4 * SM_PIECE)
#define HEAP_MAPPING_MIN (64 * MIB)
/* A key's token is 0, or this bit and what turns the address into an offset in the heap's file. */
#define KEY_IN_HEAP 1U

static uint64_t identity;

void sm_direct_init(void)
{
    const char *preload = getenv("LD_PRELOAD");
    sm.hides_pushes = preload && strstr(preload, "vgpreload");

    sm.own->pid = getpid();
    sm.own->identity = identity = util_now() ^ (uintptr_t)sm.own << 16;
    sm.own->identity_address = (uintptr_t)&identity;
    /* Under Yama, lets in the launcher's descendants, which the other ranks are. */
    if (runtime_params.btl_sm_cma)
        prctl(PR_SET_PTRACER, (unsigned long)getppid(), 0UL, 0UL, 0UL);
}

enum status sm_register(struct btl_endpoint *endpoint, void *address, size_t length,
                        unsigned access, struct btl_region *region)
{
    /* A message that outgrows the caches is got in pieces, from which the chooser learns sooner. */
    size_t unit = length >= HUGE_MESSAGE ? SM_PIECE : length;
    if (access == (BTL_GET_TARGET | BTL_WHOLE) && unit < length)
        return STATUS_UNAVAILABLE;
    if (access == (BTL_GET_SOURCE | BTL_WHOLE))
        sm_peer_of(endpoint)->to_follow[btl_chooser_class(unit)] = SM_BOTH_WAYS;
    *region = (struct btl_region){.key.address = (uintptr_t)address};

    uint64_t offset;
    if (!mpool_heap_locate(address, length, &offset))
        return STATUS_OK;
    struct stat file;
    if (sm.own->heap_inode == 0 && fstat(mpool_heap_file(), &file) == 0) {
        sm.own->heap_file = mpool_heap_file();
        sm.own->heap_inode = file.st_ino;
    }
    /* The difference is a whole number of pages, which leaves the flag's bit free. */
    region->key.token = (offset - (uintptr_t)address) | KEY_IN_HEAP;
    return STATUS_OK;
}

/* An offset in the file means the same for as long as a transfer lasts, so this is never stale. */
static char *map_heap(const struct sm_rank *rank, size_t size)
{
    char path[64];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)rank->pid, rank->heap_file);
    /* In another PID namespace the path could name anything. */
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_ino != rank->heap_inode)
        return NULL;
    int fd = UTIL_FD_GUARDED(open(path, O_RDWR | O_CLOEXEC));
    if (fd < 0)
        return NULL;
    char *heap = mpool_file_map(fd, 0, size, 0);
    close(fd);
    return heap;
}

void *sm_map(struct btl_endpoint *endpoint, struct btl_key key, size_t length)
{
    struct sm_peer *peer = sm_peer_of(endpoint);
    if (!(key.token & KEY_IN_HEAP))
        return NULL;
    size_t offset = key.address + (key.token - KEY_IN_HEAP), end = offset + length;
    if (!peer->heap || end > peer->heap_size) {
        /* Windows point into older mappings, so those stay. Growth is geometric: they are few. */
        size_t size = size_round_up(end + end / 2, HEAP_MAPPING_MIN);
        char *heap = peer->mapping_refused ? NULL : map_heap(peer->shared, size);
        peer->mapping_refused = !heap;
        if (!heap)
            return NULL;
        peer->heap = sm_keep_mapped(heap, size);
        peer->heap_size = size;
    }
    return peer->heap + offset;
}

/* `length` is far below the 2 GiB that one call moves, so a short count is a failure. */
static bool cma_copy(pid_t pid, bool puts, void *local, uint64_t remote, size_t length)
{
    struct iovec here = {local, length}, there = {(void *)(uintptr_t)remote, length};
    ssize_t copied = (puts ? process_vm_writev : process_vm_readv)(pid, &here, 1, &there, 1, 0);
    if (copied >= 0)
        errno = EFAULT;
    return copied == (ssize_t)length;
}

bool sm_direct_reaches(struct sm_peer *peer, struct btl_key key, size_t length)
{
    if (sm_map(&peer->endpoint, key, length))
        return true;
    if (!peer->cma_tried) {
        const struct sm_rank *rank = peer->shared;
        uint64_t seen = 0;
        peer->cma_tried = true;
        peer->cma_works = runtime_params.btl_sm_cma &&
                          cma_copy(rank->pid, false, &seen, rank->identity_address, sizeof seen) &&
                          seen == rank->identity;
    }
    return peer->cma_works;
}

bool sm_copy_now(struct btl_endpoint *endpoint, bool puts, void *local, struct btl_key key,
                 size_t length)
{
    struct sm_peer *peer = sm_peer_of(endpoint);
    if ((puts && sm.hides_pushes) || !sm_direct_reaches(peer, key, length))
        return false;
    char *remote = sm_map(endpoint, key, length);
    if (remote) {
        util_copy(puts ? remote : local, puts ? local : remote, length);
        runtime_stats.sm_mapped_bytes += length;
        return true;
    }
    bool copied = cma_copy(peer->shared->pid, puts, local, key.address, length);
    runtime_stats.sm_cma_bytes += copied ? length : 0;
    /* EFAULT is about this buffer alone, such as device memory. */
    peer->cma_works = copied || errno == EFAULT;
    return copied;
}
