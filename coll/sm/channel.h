/*
 * A channel: the shared memory through which the ranks of a communicator run one series of calls.
 * The blocking calls have one, and so does each persistent request.
 *
 * Calls are made of steps, which all ranks number alike. In a step a rank may post one slot, with
 * its data inside or in the rank's bulk area. Both are rings, and a place in them is used again
 * once every rank has finished the step that filled it.
 *
 * Two ranks that read each other in every step need no rings. They swap two long slots, and two
 * bulk areas: each posts where it has just read, in lines that its cache already holds.
 */
#pragma once

#include "btl/chooser.h"
#include "coll/sm/sm.h"
#include "coll/sm/tree.h"

#include <stdatomic.h>

#define COLL_SM_RING 64
#define COLL_SM_INLINE 40
/* Processors fetch lines in pairs. */
#define COLL_SM_APART (2 * CACHE_LINE)

enum coll_sm_flags {
    COLL_SM_DISAGREE = 1, /* the ranks' arguments do */
    COLL_SM_UNFIT = 2,    /* some rank needs the call's slower way */
    COLL_SM_LAST = 4,     /* of a broadcast's pieces */
    COLL_SM_BY_PAIRS = 8, /* rank 0's choice for a long alltoall */
};

struct coll_sm_slot {
    /* The step. Its release store publishes the rest, and the bulk data. */
    _Alignas(CACHE_LINE) _Atomic uint64_t stamp;
    uint64_t length; /* of the whole call, as the poster's arguments describe it */
    uint32_t offset; /* in `bulk`, of data that is too long for the slot */
    uint16_t kind, flags;
    char data[COLL_SM_INLINE];
};
_Static_assert(sizeof(struct coll_sm_slot) == CACHE_LINE, "a short step crosses in one line");

struct coll_sm_member {
    _Alignas(COLL_SM_APART) _Atomic uint64_t finished; /* it reads nothing of steps up to this */
    _Atomic bool wanted;                               /* a sleeping rank may await this member */
    _Atomic int awaits;                                /* asleep: 1 + the member that it awaits */
    /* For the group of the tree whose upper half starts here: how many have come, by step. */
    _Alignas(COLL_SM_APART) _Atomic uint32_t arrivals[COLL_SM_RING];
    struct coll_sm_slot slots[COLL_SM_RING];
};

struct coll_sm_shared {
    struct coll_sm_tree tree;
    /* One for each rank, and a last one whose slots hold what comes out of the tree. */
    struct coll_sm_member members[];
};

struct coll_sm_channel {
    struct coll_sm_member *members;
    int rank, size;
    uint64_t step;             /* the one under way; the first is 1 */
    uint64_t released;         /* every rank is known to have finished the steps up to this */
    uint64_t swaps, ring_mask; /* 0 and COLL_SM_RING - 1; or 1 and 0, for two ranks that swap */
    size_t inline_max;         /* the most data that a slot holds */
    unsigned calls;
    bool fences; /* a sleeper's membarrier does not reach this process */

    char *bulk;       /* every rank's area; NULL until a call needs it */
    size_t bulk_size; /* of one area; a power of two */
    /* The bytes of its own area that this rank has used, over all laps: now, and after each step.
     */
    uint64_t head, heads[COLL_SM_RING];
    bool bulk_refused, direct_refused;

    struct btl_chooser *choosers[2]; /* on rank 0, for long alltoalls: by the call's `streams` */

    struct coll_sm_tree tree;
    struct pml_comm *pml;
    struct coll_sm_shared *shared;
    int owner, entry; /* its place in the host's directory */
};

/* What chooses among the ways. A test may move these, on every rank alike. */
struct coll_sm_thresholds {
    /* A communicator gets its channel at this call, so one that is hardly used never pays for it.
     */
    int first_call;
    /* The longest vector that one rank reduces alone, with a core for each rank and without. */
    size_t whole, whole_oversubscribed;
    /* Between two ranks, a longer block is one message, which the transport knows best to move. */
    size_t pair;
    /* From this length, an alltoall's blocks may be copied straight from their senders. */
    size_t direct;
};

extern HIDDEN struct coll_sm_thresholds coll_sm_thresholds;

/*
 * Opening is local, and yet gives every rank the same answer. `number` is 0 for the blocking calls,
 * or the number of a persistent request. NULL if the communicator is not to use shared memory.
 */
struct coll_sm_channel *coll_sm_channel_open(const struct coll_comm *comm, uint32_t number);
/* Maps the bulk areas, likewise. */
bool coll_sm_channel_add_bulk(struct coll_sm_channel *channel);
void coll_sm_channel_close(struct coll_sm_channel *channel);

/* Pushes the teardown. */
void coll_sm_directory_init(void);
