/*
 * Takes a cache down every release path, with a real pin as the judge, and holds the outcome
 * against what docs/memory.md promises for a mode. Prints a line for each path.
 */
#pragma once

#include "tests/memory/pin.h"
#include "tests/memory/release_paths.h"

enum {
    MATRIX_ATTEMPTS = 8
};

/* Gets a pin for RELEASE_LENGTH bytes from the cache, judges it, and gives it back. */
typedef struct pin_use matrix_use_fn(char *address);

struct matrix_outcome {
    bool available, cached, replaced, stale;
};

static inline struct matrix_outcome matrix_take(const struct release_path *path, matrix_use_fn *use)
{
    struct matrix_outcome outcome = {0};
    for (int attempt = 0; attempt < MATRIX_ATTEMPTS && !outcome.replaced; attempt++) {
        struct release_buffer buffer;
        if (!release_obtain(path, &buffer))
            break;
        memset(buffer.address, 1, RELEASE_LENGTH);
        struct pin_use first = use(buffer.address), second = use(buffer.address);
        outcome.available = first.pinned;
        outcome.cached = second.hit;
        outcome.stale |= first.stale || second.stale;
        outcome.replaced = path->replace(&buffer);
        if (outcome.replaced) {
            memset(buffer.address, 2, RELEASE_LENGTH);
            outcome.stale |= use(buffer.address).stale;
        }
        path->discard(&buffer);
    }
    return outcome;
}

/* What is wrong with the outcome, or NULL. */
static inline const char *matrix_fault(const char *mode, unsigned traits,
                                       struct matrix_outcome outcome)
{
    bool hooks = strcmp(mode, "hooks") == 0, uffd = strcmp(mode, "uffd") == 0;
    if (!outcome.replaced && !(traits & RELEASE_ALLOCATOR))
        return "the address never came back";
    if (strcmp(mode, "blind") == 0)
        return outcome.stale || traits & RELEASE_ALLOCATOR ? NULL : "the judge saw nothing";

    bool blind_spot =
        (hooks && traits & RELEASE_HOOKS_MISS) || (uffd && traits & RELEASE_UFFD_MISSES);
    if (outcome.stale && !blind_spot)
        return "a stale pin was handed out";

    bool cacheable = strcmp(mode, "none") != 0 && !(traits & RELEASE_NEVER_CACHED) &&
                     !(hooks && traits & RELEASE_NOT_FOR_HOOKS);
    if (outcome.cached && !cacheable)
        return "this mode must not cache it";
    /* The hooks alone may take memory that adjoins a stack for a part of it. */
    if (!outcome.cached && cacheable && !hooks)
        return "it was not cached";
    return NULL;
}

/* Returns the number of faults. `forget` empties the cache, so that paths do not affect each other.
 */
static inline int matrix_run(const char *mode, matrix_use_fn *use, void (*forget)(void))
{
    int faults = 0;
    for (size_t i = 0; i < RELEASE_PATH_COUNT; i++) {
        const struct release_path *path = &release_paths[i];
        struct matrix_outcome outcome = matrix_take(path, use);
        forget();
        if (!outcome.available) {
            printf("%s: unavailable\n", path->name);
            continue;
        }
        const char *fault = matrix_fault(mode, path->traits, outcome);
        const char *verdict = outcome.replaced ? "fresh" : "moved";
        printf("%s: %s, %s%s%s\n", path->name, outcome.cached ? "cached" : "uncached",
               outcome.stale ? "stale" : verdict, fault ? "; FAULT: " : "", fault ? fault : "");
        faults += fault != NULL;
    }
    return faults;
}
