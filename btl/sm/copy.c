/*
 * Copying into memory that another core will read next, and out of what it has just written.
 *
 * Between cores that share no cache, streaming stores fill memory over twice as fast as ordinary
 * ones, which must take each line from the reader, and lines are read a fifth sooner in four parts
 * at once. They also fill a receive buffer sooner if it is in no cache. Otherwise both are slower.
 * The topology does not settle it: ranks may be unbound, and a virtual machine's cores move.
 */
#include "btl/sm/sm.h"

#include "runtime/stats.h"
#include "util/clock.h"

/* Fewer bytes always go by ordinary stores. */
#define STREAMING_MIN (20 * (size_t)CACHE_LINE)

void sm_fill(enum sm_way way, void *to, const void *from, size_t length)
{
    if (length >= STREAMING_MIN && (way & SM_DISTANT) && !sm.reused) {
        util_copy_with(to, from, length, UTIL_COPY_STREAMING);
        runtime_stats.sm_streamed_bytes += length;
    } else if (length > SM_PAYLOAD_MAX || (length >= STREAMING_MIN && (way & SM_UNCACHED))) {
        /* Such a source is likely in no cache, and this reads memory faster. */
        util_copy_with(to, from, length, UTIL_COPY_INTERLEAVED);
    } else {
        util_copy(to, from, length);
    }
}

void sm_empty(enum sm_way way, void *to, const void *from, size_t length)
{
    if (length < STREAMING_MIN || way == SM_BOUNCE || way >= SM_PULL)
        util_copy_fetching(to, from, length);
    else
        util_copy_with(to, from, length, way);
}

/* The fence waits for the stores so far. */
static uint64_t time_if(bool timed)
{
    if (!timed)
        return 0;
    atomic_thread_fence(memory_order_seq_cst);
    return util_now();
}

void sm_copy_in(struct btl_endpoint *endpoint, void *to, const void *from, size_t length)
{
    struct btl_chooser **chooser = &sm_peer_of(endpoint)->choosers[SM_STORES];
    struct btl_choice streams = {0};
    if (length >= STREAMING_MIN && !sm.reused)
        streams = btl_chooser_pick(chooser, length, 2);
    uint64_t start = time_if(streams.timed);
    sm_fill(streams.way ? SM_DISTANT : SM_BOUNCE, to, from, length);
    /* The reader also pays for streaming, so it must win by a margin. */
    if (streams.timed)
        btl_chooser_learn(*chooser, length, streams.way,
                          (time_if(true) - start) * (2 + streams.way));
}

/*
 * When messages go both ways, one rank gains nothing by a faster way while the other is slow. So
 * the lower rank chooses for both.
 */
void sm_choose_arrival(struct sm_peer *peer, struct sm_arrival *arrival, unsigned ways)
{
    unsigned class = btl_chooser_class(arrival->length);
    if (peer->local_rank < runtime_job.local_rank && peer->to_follow[class] > 0) {
        peer->to_follow[class]--;
        arrival->way = sm_pair(peer->inbox, runtime_job.local_rank)->ways[class] - 1U;
        if (arrival->way < ways)
            return;
    }
    struct btl_chooser **chooser = &peer->choosers[arrival == &peer->eager ? SM_EAGER : SM_GETS];
    struct btl_choice choice = btl_chooser_pick(chooser, arrival->length, ways);
    if (peer->shown[class] != choice.way + 1)
        sm_pair(sm.inbox, peer->local_rank)->ways[class] = peer->shown[class] = choice.way + 1;
    arrival->way = choice.way;
    arrival->chooser = choice.timed ? *chooser : NULL;
    arrival->began = choice.timed ? util_now() : 0;
}

void sm_count_arrival(struct sm_arrival *arrival, size_t length)
{
    if (length > 0 && (arrival->missing -= length) == 0 && arrival->chooser)
        btl_chooser_learn_message(arrival->chooser, arrival->length, arrival->way, arrival->began,
                                  util_now());
}

void sm_expect(struct btl_endpoint *endpoint, size_t length)
{
    struct sm_peer *peer = sm_peer_of(endpoint);
    peer->eager = (struct sm_arrival){.length = length, .missing = length};
    sm_choose_arrival(peer, &peer->eager, SM_PULL);
}

void sm_copy_out(struct btl_endpoint *endpoint, void *to, const void *from, size_t length)
{
    struct sm_peer *peer = sm_peer_of(endpoint);
    sm_empty(peer->eager.way, to, from, length);
    sm_count_arrival(&peer->eager, length);
}
