/*
 * A ring of records from one process to another, in shared memory. One writer, one reader.
 *
 * A record starts on a cache line with an 8-byte header, so a small one is a single line, and the
 * reader polls that very line. Positions count bytes and only grow. A record that passes the end
 * of the ring runs on into spare room behind it, and is never split.
 *
 * The header holds a stamp made from its position, so a header of an earlier lap is never taken
 * for a new one. Old payload could be, so wherever the next header falls on a line that a longer
 * record covered in the last lap, the writer clears it before publishing the record in front.
 *
 * Ordering: the writer's release store of the header pairs with the reader's acquire load, and
 * publishes the body and that clearing. The reader's store of `consumed` pairs with the writer's
 * load, so no line is rewritten while it is still being read.
 */
#pragma once

#include "runtime/copy.h"

#include <stdatomic.h>

#define RING_HEADER sizeof(uint64_t)
/* Processors fetch lines in pairs, so words with different writers keep this far apart. */
#define RING_APART (2 * CACHE_LINE)

struct ring {
    /* Returned a quarter of the ring at a time, so the line rarely changes hands. */
    _Alignas(RING_APART) _Atomic uint64_t consumed;
    _Atomic bool writer_waits; /* for room, and may be asleep */
    /* The reader polls this ring, so the writer need not use the doorbell: see poll.c. */
    _Alignas(RING_APART) _Atomic bool watched;
    /* How far the reader's gets have been taken on, by either side: see get.c. */
    _Alignas(RING_APART) _Atomic uint64_t claimed;
    _Alignas(RING_APART) char records[];
};

struct ring_writer {
    struct ring *ring;
    uint64_t mask;
    uint64_t position;
    uint64_t limit;       /* the end of the room known to be free */
    uint64_t dirty_until; /* lines before this may start with old payload */
    bool answering;
};

struct ring_reader {
    struct ring *ring;
    uint64_t mask;
    uint64_t position;
    uint64_t returned;
};

struct ring_record {
    unsigned kind;
    uint32_t length;
    const void *body;
};

/* The longest body: an eighth of the ring as payload, and a line for the headers before it. */
static inline size_t ring_max_length(size_t capacity)
{
    return capacity / 8 + CACHE_LINE - RING_HEADER;
}

static inline size_t ring_footprint(size_t capacity)
{
    return sizeof(struct ring) + capacity + ring_max_length(capacity);
}

static inline uint64_t ring_span(size_t length)
{
    return size_round_up(RING_HEADER + length, CACHE_LINE);
}

static inline _Atomic uint64_t *ring_header(struct ring *ring, uint64_t offset)
{
    return (_Atomic uint64_t *)(void *)(ring->records + offset);
}

/* Never 0, which is a cleared line. */
static inline uint32_t ring_stamp(uint64_t position)
{
    return (uint32_t)position | 1;
}

/* Where the next record's body goes, or NULL if there is no room. Takes nothing yet. */
static inline void *ring_reserve(struct ring_writer *writer, size_t length)
{
    /* Not `>`: the line after the record must be free too, to be cleared. */
    uint64_t end = writer->position + ring_span(length);
    if (unlikely(end >= writer->limit)) {
        writer->limit = atomic_load(&writer->ring->consumed) + writer->mask + 1;
        if (end >= writer->limit)
            return NULL;
    }
    return writer->ring->records + (writer->position & writer->mask) + RING_HEADER;
}

static inline void ring_publish(struct ring_writer *writer, unsigned kind, size_t length)
{
    struct ring *ring = writer->ring;
    uint64_t start = writer->position, end = start + ring_span(length), mask = writer->mask;

    writer->position = end;
    if (end < writer->dirty_until)
        atomic_store_explicit(ring_header(ring, end & mask), 0, memory_order_relaxed);
    if (length > CACHE_LINE - RING_HEADER)
        writer->dirty_until = end + mask + 1;
    atomic_store_explicit(ring_header(ring, start & mask),
                          ring_stamp(start) | (uint64_t)(length << 8 | kind) << 32,
                          memory_order_release);
    /* In a run of records, take a line ahead: not the next, which the reader is about to poll. */
    if (!writer->answering)
        runtime_prefetch_for_write(ring_header(ring, (end + RING_APART) & mask));
    writer->answering = false;
}

/* Fetching the next record's line takes about as long as the way from a receive to a send. */
static inline void ring_expect_answer(struct ring_writer *writer)
{
    runtime_prefetch_for_write(ring_header(writer->ring, writer->position & writer->mask));
    writer->answering = true;
}

static inline bool ring_peek(const struct ring_reader *reader, struct ring_record *record)
{
    _Atomic uint64_t *line = ring_header(reader->ring, reader->position & reader->mask);
    uint64_t header = atomic_load_explicit(line, memory_order_acquire);
    *record = (struct ring_record){
        .kind = (header >> 32) & 0xff, .length = (uint32_t)(header >> 40), .body = line + 1};
    return (uint32_t)header == ring_stamp(reader->position);
}

/* Passes the record just peeked at. Returns whether the writer has to be woken. */
static inline bool ring_consume(struct ring_reader *reader, const struct ring_record *record)
{
    reader->position += ring_span(record->length);
    if (likely(reader->position - reader->returned <= reader->mask / 4))
        return false;

    /* Sequentially consistent, as are the writer's store of the flag and its load of `consumed`:
     * either it sees the room, or this sees that it waits. */
    reader->returned = reader->position;
    atomic_store(&reader->ring->consumed, reader->position);
    return atomic_load(&reader->ring->writer_waits) &&
           atomic_exchange(&reader->ring->writer_waits, false);
}
