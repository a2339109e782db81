/*
 * The wrappers of the calls that take pages away from an address.
 *
 * Each is exported under libc's symbol version, but not as the default one. Calls bind to it as
 * usual, while dlsym passes over it. So a library that patches the code it finds by dlsym, as UCX
 * does, patches libc's function and not ours, and both of us see every call.
 */
#include "memory/hooks_next.h"
#include "memory/mapping.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#define WRAPPER(name)                                                    \
    __asm__(".symver hooks_" #name ", " #name "@" PINION_HOOKS_VERSION); \
    EXPORT __typeof__(name) hooks_##name;                                \
    static _Atomic(void *) next_##name

WRAPPER(munmap);
WRAPPER(mmap);
WRAPPER(mmap64);
WRAPPER(mremap);
WRAPPER(madvise);
WRAPPER(brk);
WRAPPER(sbrk);
WRAPPER(shmat);
WRAPPER(shmdt);

/* An allocator makes these calls under its own locks, where dlsym's lock could deadlock. */
__attribute__((constructor)) static void find_definitions(void)
{
    (void)NEXT(munmap);
    (void)NEXT(mmap);
    (void)NEXT(mmap64);
    (void)NEXT(mremap);
    (void)NEXT(madvise);
    (void)NEXT(brk);
    (void)NEXT(sbrk);
}

/* The kernel rounds lengths up to pages. A range that wraps around, it refuses. */
static uintptr_t end_of(const void *address, size_t length)
{
    return size_round_up((uintptr_t)address + length, memory_page_size());
}

static void announce(const void *address, size_t length)
{
    memory_release_fn *on_pages = pinion_memory_hooks.on_pages;
    uintptr_t start = (uintptr_t)address, end = end_of(address, length);
    if (on_pages && length > 0 && start < end)
        on_pages(memory_page_floor(start), end);
}

int hooks_munmap(void *address, size_t length)
{
    memory_discard_fn *on_discard = pinion_memory_hooks.on_discard;
    uintptr_t start = (uintptr_t)address, end = end_of(address, length);
    if (on_discard && start == memory_page_floor(start) && start < end)
        on_discard(&(struct memory_discard){"munmap", start, end, pinion_memory_hooks.epoch});
    announce(address, length);
    return NEXT(munmap)(address, length);
}

void *hooks_mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
    if (flags & MAP_FIXED)
        announce(address, length);
    return NEXT(mmap)(address, length, protection, flags, fd, offset);
}

void *hooks_mmap64(void *address, size_t length, int protection, int flags, int fd, off64_t offset)
{
    if (flags & MAP_FIXED)
        announce(address, length);
    return NEXT(mmap64)(address, length, protection, flags, fd, offset);
}

void *hooks_mremap(void *address, size_t old_length, size_t new_length, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);

    announce(address, old_length);
    if (flags & MREMAP_FIXED)
        announce(target, new_length);
    return NEXT(mremap)(address, old_length, new_length, flags, target);
}

/* Kernels keep adding advice, so whatever is not listed counts as a release. */
static bool keeps_pinned_pages(int advice)
{
    switch (advice) {
    case MADV_NORMAL:
    case MADV_RANDOM:
    case MADV_SEQUENTIAL:
    case MADV_WILLNEED:
    case MADV_DONTFORK:
    case MADV_DOFORK:
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
    case MADV_DONTDUMP:
    case MADV_DODUMP:
        return true;
    default:
        return false;
    }
}

int hooks_madvise(void *address, size_t length, int advice)
{
    if (!keeps_pinned_pages(advice))
        announce(address, length);
    return NEXT(madvise)(address, length, advice);
}

int hooks_brk(void *new_break)
{
    uintptr_t old_break = (uintptr_t)NEXT(sbrk)(0);
    if (new_break && (uintptr_t)new_break < old_break)
        announce(new_break, old_break - (uintptr_t)new_break);
    return NEXT(brk)(new_break);
}

void *hooks_sbrk(intptr_t increment)
{
    if (increment < 0)
        announce((char *)NEXT(sbrk)(0) + increment, -(size_t)increment);
    return NEXT(sbrk)(increment);
}

void *hooks_shmat(int id, const void *address, int flags)
{
    struct shmid_ds segment;
    if ((flags & SHM_REMAP) && shmctl(id, IPC_STAT, &segment) == 0)
        announce(address, segment.shm_segsz);
    return NEXT(shmat)(id, address, flags);
}

static bool announce_mapping(const struct memory_mapping *mapping, void *address)
{
    if (mapping->start == (uintptr_t)address)
        announce(address, mapping->end - mapping->start);
    return false;
}

int hooks_shmdt(const void *address)
{
    if (pinion_memory_hooks.on_pages)
        memory_mapping_walk((uintptr_t)address, announce_mapping, (void *)address);
    return NEXT(shmdt)(address);
}
