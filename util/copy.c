#include "util/copy.h"

#define PREFETCH_DISTANCE (2 * KIB)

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

__attribute__((target("avx2"))) static void copy_interleaved_avx2(char *to, const char *from,
                                                                  size_t length)
{
    copy_vector(to, from);
    size_t head = VECTOR - (uintptr_t)to % VECTOR;
    /* Leaves util_copy_long() more than a vector. */
    size_t part = (length - head - VECTOR - 1) / 4 / CACHE_LINE * CACHE_LINE;
    for (size_t line = head; line < head + part; line += CACHE_LINE) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            size_t at = line + i * part;
            copy_vector(to + at, from + at);
            copy_vector(to + at + VECTOR, from + at + VECTOR);
        }
    }
    size_t done = head + 4 * part;
    util_copy_long(to + done, from + done, length - done);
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

void util_copy_interleaved(void *to, const void *from, size_t length)
{
#if defined(__x86_64__)
    if (likely(__builtin_cpu_supports("avx2"))) {
        copy_interleaved_avx2(to, from, length);
        return;
    }
#endif
    memcpy(to, from, length);
}

void util_copy_streaming(void *target, const void *source, size_t length)
{
#if defined(__x86_64__)
    char *to = target;
    const char *from = source;
    size_t done = size_min(-(uintptr_t)to % CACHE_LINE, length);
    util_copy(to, from, done);
    for (; done + CACHE_LINE <= length; done += CACHE_LINE) {
#pragma GCC unroll 4
        for (size_t at = 0; at < CACHE_LINE; at += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + done + at),
                             _mm_loadu_si128((const __m128i *)(from + done + at)));
    }
    util_copy(to + done, from + done, length - done);
    /* No other store waits for these. */
    _mm_sfence();
#else
    memcpy(target, source, length);
#endif
}
