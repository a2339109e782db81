/*
 * Letting the writer of a stream get ahead.
 *
 * A reader that has caught up polls the very lines that the writer is filling, so the writer has to
 * take them back for every record. Between distant cores that costs a fifth of the rate. So such a
 * reader leaves the ring alone for the time that a few records take. A conversation is not
 * held up: a stream is many records in quick succession, none of them answered.
 */
#include "btl/sm/sm.h"

#define RECORDS_TO_START 8
#define RECORDS_TO_SLIP 3
/* In nanoseconds. Records that come further apart are no stream either. */
#define LONGEST_SLIP 1500

void sm_slip_consider(struct sm_peer *peer, size_t length, size_t taken, uint64_t now)
{
    struct sm_slip *slip = &peer->slip;
    uint64_t records = (peer->in.position - slip->in) / ring_span(length);
    uint64_t elapsed = now - slip->since;
    /* A writer that is never ahead may be waiting for this rank, by way of a third. */
    bool was_ahead = taken > ring_span(length);

    if (slip->out != peer->out.position || elapsed > records * LONGEST_SLIP)
        *slip = (struct sm_slip){.since = now, .in = peer->in.position, .out = peer->out.position};
    else if (was_ahead && records >= RECORDS_TO_START)
        slip->until = now + size_min(elapsed * RECORDS_TO_SLIP / records, LONGEST_SLIP);
}
