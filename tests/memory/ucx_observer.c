/*
 * Linked into a program, installs UCX's hooks before main. At exit it takes every release path, and
 * prints those that UCX saw.
 */
#include "tests/memory/release_paths.h"

#include <stdio.h>
#include <ucm/api/ucm.h>

static volatile uintptr_t awaited_start;
static volatile bool seen;

static void on_unmapped(ucm_event_type_t type, ucm_event_t *event, void *argument)
{
    (void)type, (void)argument;
    uintptr_t start = (uintptr_t)event->vm_unmapped.address;
    if (start < awaited_start + RELEASE_LENGTH && awaited_start < start + event->vm_unmapped.size)
        seen = true;
}

static void take_paths(void)
{
    for (size_t i = 0; i < RELEASE_PATH_COUNT; i++) {
        const struct release_path *path = &release_paths[i];
        struct release_buffer buffer;
        if (!release_obtain(path, &buffer))
            continue;
        awaited_start = (uintptr_t)buffer.address;
        seen = false;
        path->replace(&buffer);
        if (seen)
            printf("UCX saw %s\n", path->name);
        path->discard(&buffer);
    }
}

__attribute__((constructor)) static void observe(void)
{
    if (ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, on_unmapped, NULL) != UCS_OK) {
        fputs("UCX could not install its hooks\n", stderr);
        exit(1);
    }
    atexit(take_paths);
}
