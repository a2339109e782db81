/*
 * This process's memory, for the tests that hold it flat.
 */
#pragma once

#include "check.h"

#include <stdbool.h>

/* A sanitizer keeps freed blocks, and pads live ones. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define FOOTPRINT_IS_TRUE false
#else
#define FOOTPRINT_IS_TRUE true
#endif

/* Resident and private, in KiB */
static inline long footprint(void)
{
    long kib = -1;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        sscanf(line, "RssAnon: %ld", &kib);
    fclose(status);
    CHECK(kib > 0);
    return kib;
}

#define CHECK_GROWTH_BELOW(start, mib) check_growth(start, mib, __FILE__, __LINE__)

static inline void check_growth(long start, long mib, const char *file, int line)
{
    long growth = footprint() - start;
    if (FOOTPRINT_IS_TRUE && growth >= mib * 1024)
        check_fail(file, line, "grew by %ld KiB, and %ld MiB are allowed", growth, mib);
}
