#include "util/copy.h"

#define PREFETCH_DISTANCE (2 * KIB)
/* Streaming stores that are a larger power of two apart hold each other up, even fourfold. */
#define STREAMS_APART (8 * KIB)
/* On a longer row, memcpy's aligned stores gain more than the call costs. */
#define INLINE_ROW_MAX 512

#if defined(__x86_64__)
#include <immintrin.h>

#define VECTOR sizeof(__m256i)

__attribute__((target("avx2"))) static inline void copy_vector(char *to, const char *from)
{
    _mm256_storeu_si256((__m256i *)to, _mm256_loadu_si256((const __m256i *)from));
}

/* More than one vector. The first and last moves overlap the rest, which has aligned stores. */
__attribute__((target("avx2"))) static void copy_avx2(char *to, const char *from, size_t length)
{
    copy_vector(to, from);
    size_t done = VECTOR - (uintptr_t)to % VECTOR;
    for (; done + 4 * VECTOR <= length; done += 4 * VECTOR) {
        copy_vector(to + done, from + done);
        copy_vector(to + done + VECTOR, from + done + VECTOR);
        copy_vector(to + done + 2 * VECTOR, from + done + 2 * VECTOR);
        copy_vector(to + done + 3 * VECTOR, from + done + 3 * VECTOR);
    }
    for (; done + VECTOR < length; done += VECTOR)
        copy_vector(to + done, from + done);
    copy_vector(to + length - VECTOR, from + length - VECTOR);
}

__attribute__((target("avx2"))) static void copy_fetching_avx2(char *to, const char *from,
                                                               size_t length)
{
    copy_vector(to, from);
    size_t done = VECTOR - (uintptr_t)to % VECTOR;
    for (; done + PREFETCH_DISTANCE < length; done += CACHE_LINE) {
        /* Into the second-level cache, which can wait for more lines at once than the first. */
        __builtin_prefetch(from + done + PREFETCH_DISTANCE, 0, 2);
        copy_vector(to + done, from + done);
        copy_vector(to + done + VECTOR, from + done + VECTOR);
    }
    util_copy_long(to + done, from + done, length - done);
}

/* `to` is aligned if it `streams`. */
__attribute__((target("avx2"))) static ALWAYS_INLINE void copy_line(char *to, const char *from,
                                                                    bool streams)
{
#pragma GCC unroll 2
    for (size_t at = 0; at < CACHE_LINE; at += VECTOR) {
        if (streams)
            _mm256_stream_si256((__m256i *)(to + at),
                                _mm256_loadu_si256((const __m256i *)(from + at)));
        else
            copy_vector(to + at, from + at);
    }
}

__attribute__((target("avx2"))) static ALWAYS_INLINE void
copy_in_parts(char *to, const char *from, size_t length, size_t parts, bool streams)
{
    size_t done = size_min(-(uintptr_t)to % CACHE_LINE, length);
    util_copy(to, from, done);
    for (size_t part; (part = (length - done) / parts / CACHE_LINE * CACHE_LINE) > 0;
         done += parts * part) {
        part = streams && parts > 1 ? size_min(part, STREAMS_APART) : part;
        for (size_t line = done; line < done + part; line += CACHE_LINE) {
#pragma GCC unroll 4
            for (size_t i = 0; i < parts; i++)
                copy_line(to + line + i * part, from + line + i * part, streams);
        }
    }
    util_copy(to + done, from + done, length - done);
    if (streams)
        _mm_sfence(); /* no other store waits for these */
}

__attribute__((target("avx2"))) static void copy_with_avx2(char *to, const char *from,
                                                           size_t length, unsigned manner)
{
    if (manner == UTIL_COPY_INTERLEAVED)
        copy_in_parts(to, from, length, 4, false);
    else if (manner == UTIL_COPY_STREAMING)
        copy_in_parts(to, from, length, 1, true);
    else
        copy_in_parts(to, from, length, 4, true);
}

__attribute__((target("avx2"))) static void
copy_rows_avx2(struct util_rows to, struct util_rows from, size_t length, size_t count)
{
    for (; count > 0; count--, to.first += to.stride, from.first += from.stride) {
        size_t last = length - CACHE_LINE;
        for (size_t at = 0; at < last; at += CACHE_LINE)
            copy_line((char *)(to.first + at), (const char *)(from.first + at), false);
        copy_line((char *)(to.first + last), (const char *)(from.first + last), false);
    }
}
#endif

void util_copy_long(void *to, const void *from, size_t length)
{
#if defined(__x86_64__)
    if (likely(__builtin_cpu_supports("avx2"))) {
        copy_avx2(to, from, length);
        return;
    }
#endif
    memcpy(to, from, length);
}

void util_copy_fetching(void *to, const void *from, size_t length)
{
#if defined(__x86_64__)
    if (length > 2 * PREFETCH_DISTANCE && likely(__builtin_cpu_supports("avx2"))) {
        copy_fetching_avx2(to, from, length);
        return;
    }
#endif
    util_copy(to, from, length);
}

void util_copy_with(void *to, const void *from, size_t length, unsigned manner)
{
#if defined(__x86_64__)
    if (likely(__builtin_cpu_supports("avx2"))) {
        copy_with_avx2(to, from, length, manner);
        return;
    }
#endif
    (void)manner;
    memcpy(to, from, length);
}

void util_copy_rows(struct util_rows to, struct util_rows from, size_t length, size_t count)
{
#if defined(__x86_64__)
    if (length <= INLINE_ROW_MAX && likely(__builtin_cpu_supports("avx2"))) {
        copy_rows_avx2(to, from, length, count);
        return;
    }
#endif
    for (; count > 0; count--, to.first += to.stride, from.first += from.stride)
        memcpy((void *)to.first, (const void *)from.first, length);
}
