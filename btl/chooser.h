/*
 * Choosing among a few ways to copy. The best differs twofold with the processor, the cores' places
 * and what the caches hold, so it is found by timing the program's own copies, for each power of
 * two of their length. Now and then each other way gets a trial.
 */
#pragma once

#include "util/base.h"

#define BTL_CHOOSER_WAYS 6
#define BTL_CHOOSER_CLASSES 14

struct btl_chooser;

struct btl_choice {
    unsigned way;
    bool timed; /* the caller is to report this copy, to one of the two functions below */
};

static inline unsigned btl_chooser_class(size_t length)
{
    return (unsigned)size_min(63 - (size_t)__builtin_clzll((length - 1) / KIB | 1),
                              BTL_CHOOSER_CLASSES - 1);
}

/* One of the first `ways`, and at first 0. Makes `*chooser` if it is NULL, for free(). */
struct btl_choice btl_chooser_pick(struct btl_chooser **chooser, size_t length, unsigned ways);
void btl_chooser_learn(struct btl_chooser *chooser, size_t length, unsigned way,
                       uint64_t nanoseconds);
/*
 * A way also costs later, when the program touches lines that it left in the other core's cache. So
 * for a whole message the gap since the last counts too, up to a nanosecond a byte.
 */
void btl_chooser_learn_message(struct btl_chooser *chooser, size_t length, unsigned way,
                               uint64_t start, uint64_t end);
