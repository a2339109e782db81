/*
 * The shared-memory transport's own declarations. Each rank has a fixed budget, however many
 * neighbours it has: an inbox that all of them write, rings to the few that it sends most to, and
 * a pool of bounce buffers for long records. Each file calls only those listed after it.
 *
 *   sm.c        start-up, and the transport's table
 *   poll.c      receiving: watched rings, the doorbell and going to sleep
 *   backoff.c   letting a stream's writer get ahead
 *   get.c       rendezvous: long messages, which both sides copy
 *   loan.c      eager messages that the receiver copies from the sender's buffer
 *   direct.c    reaching into a neighbour's memory
 *   send.c      writing a record: to the inbox or a ring, and who gets a ring
 *   bounce.c    bounce buffers
 *   copy.c      filling and emptying a record, and choosing how a message arrives
 *   peer.c      the layout of the shared memory, and the record of each neighbour
 */
#pragma once

#include "btl/btl.h"
#include "btl/chooser.h"
#include "btl/sm/inbox.h"
#include "mpool/node.h"
#include "runtime/job.h"
#include "runtime/param.h"
#include "runtime/wait.h"
#include "util/list.h"

#include <sys/types.h>

/* Of a rank's rings, few are open. The others wait for their last reader, or take no memory. */
#define SM_RINGS 32
/* A stream is twice as fast in a ring that outgrows its reader's cache, so the odd ones do. */
#define SM_RING_CAPACITY(number) ((number) % 2 ? MIB : 128 * KIB)
#define SM_BUFFERS 32
/* What fits in the inbox, any ring, and a bounce buffer. */
#define SM_PAYLOAD_MAX (INBOX_CAPACITY / 4)
/* A record lies in a bounce buffer as it would in a ring, so that the same bytes start a line. */
#define SM_BUFFER_SIZE (CACHE_LINE + SM_PAYLOAD_MAX)
/* They start a KiB in: a copy to just past its source's offset in a page is slow. */
#define SM_POOL_SIZE (KIB + SM_BUFFERS * SM_BUFFER_SIZE)
/* For a shorter record, a bounce buffer saves less than it costs to find it. */
#define SM_LONG (6 * CACHE_LINE)
/* A longer message is cut into fragments, so that both sides copy at once. */
#define SM_WHOLE_LIMIT (4 * KIB)
#define SM_WHOLE_MAX (SM_WHOLE_LIMIT + BTL_HEADER_SIZE)
/* After a long send, so many arrivals of that size count as going both ways. */
#define SM_BOTH_WAYS 64
#define SM_PIECE (4 * MIB)

_Static_assert(BTL_HEADER_SIZE == RING_SHORT, "a long payload starts a cache line");

enum sm_record_kind {
    SM_FRAGMENT, /* for the layer above */
    SM_LINE,     /* the same, and known to be one line */
    SM_INVITE,   /* struct sm_invite */
    SM_CHUNK,    /* struct sm_chunk */
    SM_NOTE,     /* struct sm_note, which says in which bounce buffer one of those is */
    SM_SWITCH,   /* in the inbox: the number of the ring for later records, or SM_RINGS for none */
};

/* How a long message goes. The sender bounces it through shared memory in any of the first four. */
enum sm_way {
    SM_BOUNCE,
    /* Two flags, for how the receiver empties that memory. sm_fill() has the sender's part. */
    SM_UNCACHED = UTIL_COPY_STREAMING,
    SM_DISTANT = UTIL_COPY_INTERLEAVED,
    SM_PULL = 4, /* the receiver copies straight from the sender's buffer */
    SM_SHARE,    /* and the sender straight into the receiver's, half each */
};

enum {
    SM_GETS,
    SM_EAGER,
    SM_STORES,
    SM_LOANS,
    SM_CHOOSERS
};

/* A long message, at its receiver. */
struct sm_arrival {
    enum sm_way way;
    size_t length, missing;
    struct btl_chooser *chooser; /* that wants its time, or NULL */
    uint64_t began;
};

struct sm_note {
    uint32_t buffer, length;
    uint8_t kind, place;
};

/* Of local ranks. Any rank adds to it, and its owner empties it. Bit w of `any` is for word w. */
struct sm_set {
    _Atomic uint64_t any, words[MPOOL_NODE_MAX_RANKS / 64];
};

/* What a rank shows its neighbours. It fills the plain fields before its first record. */
struct sm_rank {
    _Alignas(RING_APART) struct runtime_bell bell;
    struct sm_set doorbell;                     /* who has written to a ring that is not watched */
    _Alignas(RING_APART) struct sm_set waiters; /* who waits for room, and may be asleep */
    _Alignas(RING_APART) _Atomic uint32_t returned[SM_BUFFERS]; /* see bounce.c */
    _Alignas(RING_APART) _Atomic uint64_t loan;                 /* see loan.c */

    _Alignas(RING_APART) pid_t pid;
    unsigned numa_node;
    bool feels_barriers; /* registered for membarrier */
    /* Found at `identity_address` in that process, it shows that `pid` means the same to us. */
    uint64_t identity, identity_address;
    /* Set before the first key into the heap goes out. */
    int heap_file;
    uint64_t heap_inode;
};

struct sm_host {
    _Alignas(RING_APART) _Atomic int sleeping_ranks;
    struct sm_rank ranks[];
};

struct sm_backoff {
    uint64_t until; /* if not 0, the ring is not polled before this time */
    /* When the reader first caught up with the stream, and how much it had read and sent. */
    uint64_t since, position, sends;
};

struct sm_peer {
    struct btl_endpoint endpoint;
    struct ring_writer out; /* all zero while there is no ring that way */
    struct ring_reader in;
    struct sm_backoff backoff;
    struct sm_rank *shared;
    int local_rank;
    char *pool; /* the bounce buffers that began as the peer's; mapped on first use */

    /* copy.c */
    struct btl_chooser *choosers[SM_CHOOSERS];
    struct sm_arrival eager; /* the one that began last */
    uint8_t to_follow[BTL_CHOOSER_CLASSES], shown[BTL_CHOOSER_CLASSES];

    /* send.c */
    struct ring *inbox; /* mapped on first use */
    uint64_t inbox_limit, window;
    unsigned inbox_records; /* in that window */
    unsigned lease;         /* the number of `out` */
    size_t streamed;        /* bytes of long records that were no answers */
    struct ring *full;      /* where a send found no room, when so much had been consumed */
    uint64_t full_at;
    struct list full_node; /* in sm.full */

    /* poll.c */
    unsigned calls; /* of the doorbell, since it was last watched */

    /* get.c */
    struct list gets;
    struct sm_invite *invites; /* the last few from the peer */
    uint64_t invite_count, invited_end;
    struct list busy_node;  /* in sm.busy while it has a get, or an invitation to act on */
    uint64_t gets_end;      /* the bytes of all gets so far */
    uint64_t waiting_since; /* for a chunk that the sender copies; 0 after each */

    /* direct.c */
    bool cma_tried, cma_works, mapping_refused;
    char *heap; /* its longest mapping */
    size_t heap_size;
};

struct sm_state {
    struct sm_rank *own;
    uint64_t sends; /* records written, to any peer */
    struct list busy, full;
    btl_deliver_fn *deliver;
    struct sm_host *host;
    struct ring *inbox;
    struct sm_peer **peers; /* by local rank; NULL until used */
    unsigned answers;       /* long records read and not yet answered, up to SM_BUFFERS */
    bool reused;            /* this core has just read the memory of the record being written */
    bool hides_pushes;      /* valgrind would take bytes that another process wrote for undefined */
};

extern HIDDEN struct sm_state sm;

static inline struct sm_peer *sm_peer_of(struct btl_endpoint *endpoint)
{
    return CONTAINER_OF(endpoint, struct sm_peer, endpoint);
}

/* After an inbox comes one of these for each sender. */
struct sm_pair {
    _Atomic uint64_t claimed; /* how far the owner's gets have been taken on: see get.c */
    _Atomic uint8_t ways[BTL_CHOOSER_CLASSES]; /* 1 + what the owner chose last: see copy.c */
};

static inline struct sm_pair *sm_pair(struct ring *inbox, int sender)
{
    return (struct sm_pair *)(void *)((char *)inbox + ring_footprint(INBOX_CAPACITY)) + sender;
}

/* peer.c. A rank makes its own rings and pool, or gets NULL; a neighbour's are only mapped. */
void sm_map_host(void);
/* Until sm_unmap_all(). Returns `base`, which may be NULL. */
void *sm_keep_mapped(void *base, size_t length);
void sm_unmap_all(void);
struct sm_peer *sm_peer_for(int local_rank);
struct ring *sm_map_inbox(int owner);
struct ring *sm_map_ring(int owner, unsigned number);
char *sm_map_pool(int owner);
void sm_set_add(struct sm_set *set, int local_rank);
/* Empties the set, and returns whether any visit returned true. */
bool sm_set_take(struct sm_set *set, bool (*visit)(int local_rank));

/* copy.c. A later release store publishes the bytes. */
void sm_fill(enum sm_way way, void *to, const void *from, size_t length);
void sm_empty(enum sm_way way, void *to, const void *from, size_t length);
void sm_choose_arrival(struct sm_peer *peer, struct sm_arrival *arrival, unsigned ways);
void sm_count_arrival(struct sm_arrival *arrival, size_t length);
void sm_copy_in(struct btl_endpoint *endpoint, void *to, const void *from, size_t length);
void sm_expect(struct btl_endpoint *endpoint, size_t length);
void sm_copy_out(struct btl_endpoint *endpoint, void *to, const void *from, size_t length);

/* bounce.c. The next buffer, which is not taken yet; or NULL. Sets `sm.reused`. */
void *sm_bounce_peek(size_t length);
void sm_bounce_take(struct sm_note *note, enum sm_record_kind kind, size_t length);
char *sm_bounce_body(uint32_t buffer);
void sm_bounce_close(struct sm_peer *peer, const struct sm_note *note);

/* send.c */
/* NULL if there is no room, and sm_poll() reports when there is. Else sm_publish() must follow. */
void *sm_reserve(struct btl_endpoint *endpoint, size_t length);
/* The record may have turned out shorter than what was reserved. */
void sm_publish(struct sm_peer *peer, enum sm_record_kind kind, size_t length);
bool sm_send(struct btl_endpoint *endpoint, uint64_t first, uint64_t second, const void *data,
             size_t length);

/* direct.c */
void sm_direct_init(void);
enum status sm_register(struct btl_endpoint *endpoint, void *address, size_t length,
                        unsigned access, struct btl_region *region);
/* Whether the range can be copied through a mapping or by CMA. */
bool sm_direct_reaches(struct sm_peer *peer, struct btl_key key, size_t length);
void *sm_map(struct btl_endpoint *endpoint, struct btl_key key, size_t length);
bool sm_copy_now(struct btl_endpoint *endpoint, bool puts, void *local, struct btl_key key,
                 size_t length);

/* loan.c */
bool sm_lend(struct btl_endpoint *endpoint, const void *data, size_t length, btl_offer_fn *offer,
             void *argument);
bool sm_borrow(struct btl_endpoint *endpoint, struct btl_key loan, void *to, size_t length);

/* get.c */
void sm_get(struct btl_endpoint *endpoint, struct btl_copy *copy);
bool sm_get_receive(struct sm_peer *peer, const struct ring_record *record);
bool sm_get_progress(void);
void sm_get_discard(struct sm_peer *peer);

/* backoff.c. The reader has just emptied the ring of `taken` bytes, in records of this `length`. */
void sm_backoff_consider(struct sm_peer *peer, size_t length, size_t taken, uint64_t now);

/* poll.c */
bool sm_poll(void);
int sm_arm(void);

/*
 * How long to make each part of `length` bytes: about a quarter, within `least` and `most`. With
 * fewer parts the receiver starts late, and each more costs both sides a cache line's crossing. The
 * parts are equal and whole cache lines, so that an answer fits the same bounce buffers.
 */
static inline size_t sm_cut(size_t length, size_t least, size_t most)
{
    most = size_min(size_max((length + 3) / 4, least), most);
    size_t parts = size_max((length + most - 1) / most, 1);
    return size_round_up(size_max((length + parts - 1) / parts, 1), CACHE_LINE);
}
