/*
 * Sleeping and waking. A rank sleeps on one bell, a futex word. The sm transport moves the bell
 * into shared memory, where neighbours ring it; a watched descriptor or another thread rings it
 * too.
 */
#pragma once

#include "runtime/base.h"

/* Rings the bell each time `fd` gets new input (edge-triggered), from a thread of the library. */
enum status runtime_wait_watch(int fd);
void runtime_wait_unwatch(int fd);

/* Wakes every sleeping thread of this rank. Any thread may call it, with or without the lock. */
void runtime_wait_wake(void);
