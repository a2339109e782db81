/*
 * memcpy for the data path: no call for a few bytes, and for many a plain vector loop. glibc would
 * use `rep movsb`, which is slower on lines that another core holds.
 */
#pragma once

#include "util/base.h"

#include <string.h>

#define UTIL_COPY_TINY 32

/* For more than UTIL_COPY_TINY bytes. */
void util_copy_long(void *to, const void *from, size_t length);
/* Asks for each line well before it is read. */
void util_copy_fetching(void *to, const void *from, size_t length);

enum util_copy_manner {
    /* Stores past the caches, where the processor can, so that no line is read to be filled. */
    UTIL_COPY_STREAMING = 1,
    /* Four parts at once, which keeps more lines on their way from memory or a distant core. */
    UTIL_COPY_INTERLEAVED = 2,
};

/* `manner` is either or both of those. It pays from about a KiB. */
void util_copy_with(void *to, const void *from, size_t length, unsigned manner);

struct util_rows {
    uintptr_t first;
    size_t stride; /* a negative one wraps */
};

/* Each row has at least CACHE_LINE bytes. */
void util_copy_rows(struct util_rows to, struct util_rows from, size_t length, size_t count);

/* At most UTIL_COPY_TINY bytes: two moves that may overlap cover each power-of-two range. */
static ALWAYS_INLINE void util_copy_tiny(void *to, const void *from, size_t length)
{
    char *out = to;
    const char *in = from;

    if (length >= 16) {
        memcpy(out, in, 16);
        memcpy(out + length - 16, in + length - 16, 16);
    } else if (length >= 8) {
        memcpy(out, in, 8);
        memcpy(out + length - 8, in + length - 8, 8);
    } else if (length >= 4) {
        memcpy(out, in, 4);
        memcpy(out + length - 4, in + length - 4, 4);
    } else if (length > 0) {
        out[0] = in[0];
        out[length / 2] = in[length / 2];
        out[length - 1] = in[length - 1];
    }
}

/* With no bytes to copy, either pointer may be null. */
static ALWAYS_INLINE void util_copy(void *to, const void *from, size_t length)
{
    if (length <= UTIL_COPY_TINY)
        util_copy_tiny(to, from, length);
    else
        util_copy_long(to, from, length);
}

/* Starts to take a line from the core that holds it. */
static ALWAYS_INLINE void util_prefetch_for_write(const void *line)
{
#if defined(__x86_64__)
    /* The compiler emits this only for newer targets, though the older ones ignore it. */
    __asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
    __builtin_prefetch(line, 1);
#endif
}
