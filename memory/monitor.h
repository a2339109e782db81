/*
 * Release detection: learns when the pages behind an address change. There are two sources, the
 * hook library and userfaultfd. Each must prove itself in a self-test, and the mode follows.
 *
 * A user of the monitor drains, watches, pins and inserts, in that order, and drains again before
 * it trusts what it inserted. It lets only one thread at a time call these functions.
 */
#pragma once

#include "runtime/base.h"

/* In words, for pinion-info and for warnings. */
struct memory_mode {
    const char *name;        /* "both", "uffd", "hooks", "none" or "blind" */
    const char *caches;      /* the memory whose registrations are kept */
    const char *hooks;       /* "live", or why this source is not used */
    const char *userfaultfd; /* likewise */
};

/*
 * Follows runtime_params, runs the self-tests, and prints nothing. The hooks can be live only in a
 * program that is linked with libpinion-memhooks. The result is valid until the stop.
 */
const struct memory_mode *memory_monitor_start(void);
void memory_monitor_stop(void);

/* Warns if the mode is "blind", or is "none" although the user did not ask for that. */
void memory_monitor_warn(void);

/* Whether every later release of these whole pages will be reported. */
bool memory_monitor_watch(uintptr_t start, uintptr_t end);

/* Reports each range that was released since the last drain, and perhaps more than that. */
void memory_monitor_drain(void (*released)(uintptr_t start, uintptr_t end));
