#include "memory/releases.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MARK_SHIFT = 12,
    MARKS_PER_WORD = 64,
    MARK_WORDS = 1 << 18,
    PAUSE_YIELDS = 50,
    PAUSE_SLEEPS = 200,
    PAUSE_MICROSECONDS = 100,
};

#define BEING_WRITTEN UINT64_MAX

/* A sequence lock. The fields use the default order, which makes the second look at `stamp` valid.
 */
struct record {
    _Atomic uint64_t stamp; /* the record's number plus one, once it is complete */
    _Atomic uintptr_t start, end;
};

static struct record ring[MEMORY_RELEASES_CAPACITY];
static _Atomic uint64_t appended;

/*
 * One bit for every 4 KiB, shared by addresses that are 64 GiB apart. So none is ever cleared: a
 * needless mark costs only a record. Just the parts that are written take up memory.
 */
static _Atomic uint64_t marks[MARK_WORDS];

/* The bits of word number `word` that stand for the pages from `first` to `last`. */
static uint64_t bits_within(uintptr_t word, uintptr_t first, uintptr_t last)
{
    uint64_t bits = UINT64_MAX;
    if (word == first / MARKS_PER_WORD)
        bits &= UINT64_MAX << (first % MARKS_PER_WORD);
    if (word == last / MARKS_PER_WORD)
        bits &= UINT64_MAX >> (MARKS_PER_WORD - 1 - last % MARKS_PER_WORD);
    return bits;
}

void memory_releases_mark(uintptr_t start, uintptr_t end)
{
    uintptr_t first = start >> MARK_SHIFT, last = (end - 1) >> MARK_SHIFT;
    for (uintptr_t word = first / MARKS_PER_WORD; word <= last / MARKS_PER_WORD; word++)
        marks[word % MARK_WORDS] |= bits_within(word, first, last);
}

static bool may_be_marked(uintptr_t start, uintptr_t end)
{
    uintptr_t first = start >> MARK_SHIFT, last = (end - 1) >> MARK_SHIFT;
    if ((last - first) / MARKS_PER_WORD >= MARK_WORDS)
        return true;
    for (uintptr_t word = first / MARKS_PER_WORD; word <= last / MARKS_PER_WORD; word++) {
        if (marks[word % MARK_WORDS] & bits_within(word, first, last))
            return true;
    }
    return false;
}

void memory_releases_append(uintptr_t start, uintptr_t end)
{
    if (start >= end || !may_be_marked(start, end))
        return;
    uint64_t number = appended++;
    struct record *record = &ring[number % MEMORY_RELEASES_CAPACITY];
    /* A writer of an earlier lap is still here. Readers will find our record missing. */
    if (atomic_exchange(&record->stamp, BEING_WRITTEN) == BEING_WRITTEN)
        return;
    record->start = start;
    record->end = end;
    record->stamp = number + 1;
}

uint64_t memory_releases_cursor(void)
{
    return appended;
}

bool memory_releases_pause(int *attempts)
{
    if (++*attempts <= PAUSE_YIELDS)
        sched_yield();
    else
        usleep(PAUSE_MICROSECONDS);
    return *attempts < PAUSE_YIELDS + PAUSE_SLEEPS;
}

static bool read_record(uint64_t number, uintptr_t *start, uintptr_t *end)
{
    const struct record *record = &ring[number % MEMORY_RELEASES_CAPACITY];
    for (int attempts = 0; record->stamp != number + 1;) {
        bool overtaken = appended - number > MEMORY_RELEASES_CAPACITY;
        if (overtaken || !memory_releases_pause(&attempts))
            return false;
    }
    *start = record->start;
    *end = record->end;
    return record->stamp == number + 1;
}

void memory_releases_read(uint64_t *cursor, memory_released_fn *released, void *argument)
{
    for (uint64_t limit = appended; *cursor < limit;) {
        uintptr_t start, end;
        if (read_record(*cursor, &start, &end)) {
            ++*cursor;
            released(start, end, argument);
        } else {
            *cursor = appended;
            released(0, UINTPTR_MAX, argument);
        }
    }
}
