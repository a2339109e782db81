/*
 * Running calls: at once, or from progress while they wait; and sleeping meanwhile.
 *
 * A rank that is about to sleep marks the member that it awaits, calls membarrier, and looks once
 * more. That member stores its word, and then loads the mark. So either the sleeper sees the word,
 * or the member sees the mark, takes it away, and sends an empty message. Only a waker takes a mark
 * away. So no sleeper goes on without a message, which the search for a deadlock counts on.
 */
#include "coll/sm/call.h"

#include "btl/select.h"
#include "coll/mismatch.h"
#include "runtime/alloc.h"
#include "runtime/lock.h"
#include "runtime/wait.h"
#include "util/clock.h"
#include "util/membarrier.h"

#include <stdlib.h>

/* About a microsecond: longer than a line takes to cross, and no transport is polled meanwhile. */
#define SPINS 48
/* Where two ranks swap, an early look takes away the line that the other is about to write. */
#define FIRST_PAUSES 3
/* Most waits among ranks that share cores are over within this many turns. */
#define FIRST_YIELDS 4

/* In the persistent collectives' subcontext, where no schedule has a tag of the internal kind. */
enum {
    TAG_WAKE,
    TAG_NEVER_SENT
};

struct coll_sm_thresholds coll_sm_thresholds = {
    .first_call = 8,
    .whole = 4 * KIB,
    .whole_oversubscribed = 32 * KIB,
    .pair = 32 * KIB,
    .direct = 64 * KIB,
};

static struct pml_comm *world;
static struct list waiting = LIST_INIT(waiting);
static int pollers; /* the plans, and the blocking calls that wait */
static bool is_waking;

static struct pml_transfer empty_transfer(struct pml_comm *comm, int rank, int tag)
{
    return (struct pml_transfer){.comm = comm,
                                 .type = datatype_byte,
                                 .rank = rank,
                                 .tag = tag,
                                 .subcontext = PML_SUBCONTEXT_PERSISTENT_COLL};
}

/* ---- Calls that wait ---- */

static bool can_advance(const struct coll_sm_call *call)
{
    return atomic_load_explicit(call->awaited.word, memory_order_relaxed) >= call->awaited.value;
}

static void stop_showing(struct coll_sm_call *call)
{
    if (unlikely(call->shown))
        pml_cancel(&call->show);
    call->shown = false;
}

static void waiting_add(struct coll_sm_call *call)
{
    call->waiting = true;
    call->shown = false;
    call->name = runtime_lock.call;
    list_append(&waiting, &call->node);
}

static void waiting_end(struct coll_sm_call *call)
{
    list_remove(&call->node);
    call->waiting = false;
    stop_showing(call);
    if (call->done)
        call->done(call->argument, call->run.status);
}

/* Part of every poll of the transports, which a send may make in the middle of a step. */
static bool poll_calls(void)
{
    bool progressed = false;
    if (unlikely(is_waking))
        return false;
    LIST_EACH (node, &waiting) {
        struct coll_sm_call *call = CONTAINER_OF(node, struct coll_sm_call, node);
        if (!can_advance(call))
            continue;
        progressed = true;
        if (call->advance(call))
            waiting_end(call);
    }
    return progressed;
}

static void polling_begin(void)
{
    if (pollers++ == 0)
        btl_poll_also(poll_calls);
}

static void polling_end(void)
{
    if (--pollers == 0 && !mpool_fork_is_child())
        btl_poll_no_more(poll_calls);
}

/* Returns whether the call is over. */
static ALWAYS_INLINE bool spin(struct coll_sm_call *call)
{
    if (runtime_wait_oversubscribed())
        return false;
    for (int pauses = call->channel->swaps ? FIRST_PAUSES : 0; pauses > 0; pauses--)
        util_pause();
    for (int spins = SPINS; spins > 0; spins--) {
        if (!can_advance(call))
            util_pause();
        else if (call->advance(call))
            return true;
    }
    return false;
}

/* Spares each turn the clock and the lists of a full wait. Returns whether the call is over. */
static bool yield_briefly(struct coll_sm_call *call)
{
    for (int turn = 0; turn < FIRST_YIELDS && runtime_wait_oversubscribed(); turn++) {
        if (pml_poll())
            break;
        runtime_wait_yield();
        if (can_advance(call) && call->advance(call))
            return true;
    }
    return false;
}

static bool is_over(void *call)
{
    return !((const struct coll_sm_call *)call)->waiting;
}

void coll_sm_wait(struct coll_sm_call *call)
{
    if (spin(call) || yield_briefly(call))
        return;
    call->done = NULL;
    waiting_add(call);
    polling_begin();
    pml_wait_until(is_over, call);
    polling_end();
}

/* The others are told, as one that has left its data to the schedule may have no other way to know.
 */
void coll_sm_report(struct coll_schedule *schedule, const struct coll_sm_call *call)
{
    coll_mismatch_fail(schedule, call->run.status == STATUS_TRUNCATED, call->mismatch);
}

/* ---- Sleeping ---- */

static void wake_sent(struct pml_request *request)
{
    free(request);
}

static void wake_send(int peer)
{
    struct pml_request *request = runtime_alloc(1, sizeof *request, "waking a rank");
    request->transfer = empty_transfer(world, peer, TAG_WAKE);
    request->on_complete = wake_sent;
    pml_send_start(request);
    if (request->complete)
        free(request);
}

void coll_sm_wake(struct coll_sm_channel *channel, int member)
{
    if (!atomic_exchange(&channel->members[member].wanted, false))
        return;
    is_waking = true;
    for (int rank = 0; rank < channel->size; rank++) {
        _Atomic int *awaits = &channel->members[rank].awaits;
        int mark = member + 1;
        /* This rank's other threads are woken by the progress that it is making. */
        if (*awaits == mark && atomic_compare_exchange_strong(awaits, &mark, 0) &&
            rank != channel->rank)
            wake_send(channel->pml->routes[rank].peer);
    }
    is_waking = false;
}

/* For the tree's result, the first rank that has not come. */
static int awaited_rank(const struct coll_sm_call *call)
{
    const struct coll_sm_channel *channel = call->channel;
    if (call->awaited.member < channel->size)
        return call->awaited.member;
    int rank = 0;
    while (rank < channel->size - 1 && coll_sm_slot(channel, rank)->stamp >= channel->step)
        rank++;
    return rank;
}

/* Reports of what a rank waits for list its receives, so the call posts one that never matches. */
static void show(struct coll_sm_call *call)
{
    int rank = awaited_rank(call);
    if (call->shown && call->show.transfer.rank == rank)
        return;
    stop_showing(call);
    const char *current = runtime_lock.call;
    runtime_lock.call = call->name;
    call->show.transfer = empty_transfer(call->channel->pml, rank, TAG_NEVER_SENT);
    call->show.on_complete = NULL;
    pml_receive_start(&call->show);
    runtime_lock.call = current;
    call->shown = true;
}

static void before_sleep(void)
{
    struct pml_transfer wake = empty_transfer(world, PML_ANY_SOURCE, TAG_WAKE);
    struct pml_status status;
    while (pml_probe(world, wake.subcontext, wake.rank, wake.tag, &status))
        pml_receive(&wake, &status);

    bool marked = false;
    LIST_EACH (node, &waiting) {
        struct coll_sm_call *call = CONTAINER_OF(node, struct coll_sm_call, node);
        struct coll_sm_member *members = call->channel->members;
        int mark = call->awaited.member + 1;
        show(call);
        if (atomic_exchange(&members[call->channel->rank].awaits, mark) != mark) {
            members[call->awaited.member].wanted = true;
            marked = true;
        }
    }
    if (marked && !util_membarrier())
        atomic_thread_fence(memory_order_seq_cst);
}

void coll_sm_init(struct pml_comm *everyone)
{
    world = everyone;
    coll_sm_directory_init();
}

/* ---- Channels and plans ---- */

/* In a forked child, the schedule says why it cannot communicate. */
struct coll_sm_channel *coll_sm_channel_for(struct coll_sm_offer *offer, int root)
{
    const struct coll_schedule *schedule = offer->schedule;
    struct coll_sm_comm *comm = offer->comm;
    struct coll_sm_channel *channel = NULL;
    if (mpool_fork_is_child())
        return NULL;
    if (coll_tag_kind(schedule->tag) == COLL_KIND_PERSISTENT) {
        uint32_t number = schedule->pml->collectives[COLL_KIND_PERSISTENT];
        if (number > 0)
            channel = coll_sm_channel_open(&schedule->comm, number);
    } else if (schedule->mode != COLL_RECORD && comm->calls < coll_sm_thresholds.first_call &&
               ++comm->calls == coll_sm_thresholds.first_call) {
        channel = comm->channel = coll_sm_channel_open(&schedule->comm, 0);
    }
    if (!channel)
        return NULL;
    /* Two ranks bring no call with a root here, unless it has a channel to itself. */
    if (channel->size == 2 && root == COLL_SM_NO_ROOT) {
        channel->swaps = 1;
        channel->ring_mask = 0;
        channel->inline_max += (COLL_SM_RING - 1) * sizeof(struct coll_sm_slot);
    }
    pml_on_sleep(before_sleep);
    return channel;
}

void coll_sm_comm_clear(struct coll_sm_comm *comm)
{
    if (comm->channel)
        coll_sm_channel_close(comm->channel);
}

static void hold_type(struct datatype *type, void (*change)(struct datatype *type))
{
    if (type)
        change(type);
}

bool coll_sm_keep(struct coll_sm_offer *offer, const struct coll_sm_call *call)
{
    if (call->to_move != call->length) {
        coll_sm_channel_close(call->channel);
        return false;
    }
    offer->plan = runtime_alloc(1, sizeof *call, "a persistent collective operation");
    memcpy(offer->plan, call, offsetof(struct coll_sm_call, run));
    hold_type(call->send.type, datatype_retain);
    hold_type(call->receive.type, datatype_retain);
    polling_begin();
    return true;
}

void coll_sm_start(struct coll_sm_call *plan, coll_done_fn *done, void *argument)
{
    struct coll_sm_channel *channel = plan->channel;
    if (unlikely(mpool_fork_is_child()))
        pml_poll(); /* which ends it */
    plan->run = (struct coll_sm_run){0};
    if (plan->advance(plan)) {
        done(argument, plan->run.status);
    } else {
        plan->done = done;
        plan->argument = argument;
        waiting_add(plan);
        /* A thread that is asleep has not marked what this call awaits. */
        if (unlikely(runtime_lock.enabled))
            runtime_wait_wake();
    }
    coll_sm_count_call(channel);
}

void coll_sm_spin(struct coll_sm_call *plan)
{
    if (likely(!mpool_fork_is_child()) && spin(plan))
        waiting_end(plan);
}

void coll_sm_discard(struct coll_sm_call *plan)
{
    polling_end();
    hold_type(plan->send.type, datatype_release);
    hold_type(plan->receive.type, datatype_release);
    coll_sm_channel_close(plan->channel);
    free(plan);
}
