/*
 * The shared-memory transport's own declarations.
 *
 *   ring.h    the ring between two ranks
 *   sm.c      the layout of the shared memory, start-up and sending
 *   poll.c    receiving: watched rings, the doorbell and going to sleep
 *   get.c     large messages, which both sides copy
 *   direct.c  reaching into a neighbour's memory
 */
#pragma once

#include "btl/btl.h"
#include "btl/sm/ring.h"
#include "mpool/node.h"
#include "runtime/list.h"
#include "runtime/wait.h"

#include <sys/types.h>

enum sm_record_kind {
    SM_FRAGMENT, /* for the layer above */
    SM_INVITE,   /* struct sm_invite */
    SM_CHUNK,    /* struct sm_chunk */
};

/* What a rank shows its neighbours. It fills the plain fields before its first record. */
struct sm_rank {
    /* Bit w of `doorbell` stands for word w of `callers`, which has a bit for each local rank. */
    _Alignas(RING_APART) _Atomic uint64_t doorbell;
    struct runtime_bell bell;
    _Atomic uint64_t callers[MPOOL_NODE_MAX_RANKS / 64];

    _Alignas(RING_APART) pid_t pid;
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

enum sm_access {
    SM_UNTRIED,
    SM_ALLOWED,
    SM_REFUSED
};

struct sm_peer {
    struct btl_endpoint endpoint;
    struct ring_writer out; /* each ring is mapped on first use */
    struct ring_reader in;
    struct runtime_handover handover;
    struct sm_rank *shared;
    int local_rank;

    /* poll.c */
    unsigned calls;       /* of the doorbell, since it was last watched */
    uint64_t last_review; /* in.position when the watched rings were last reviewed */
    bool watched;
    bool full;             /* a send found no room */
    uint64_t full_limit;   /* out.limit at that time */
    struct list full_node; /* in sm.full */

    /* get.c */
    struct list gets, invitations;
    struct list busy_node;  /* in sm.busy while either of those has an item */
    uint64_t gets_end;      /* the bytes of all gets so far */
    struct list *uninvited; /* the first get whose invitation has not gone out */
    uint64_t waiting_since; /* for a staged chunk; 0 after each */

    /* direct.c */
    enum sm_access cma;
    bool mapping_refused;
    char *heap;
    size_t heap_size;
};

struct sm_state {
    struct sm_rank *own;
    struct list busy, full;
    btl_deliver_fn *deliver;
    struct sm_host *host;
    struct sm_peer **peers; /* by local rank; NULL until used */
    size_t ring_capacity;
    size_t chunk_max;  /* the most payload in a record */
    bool hides_pushes; /* valgrind would take bytes that another process wrote for undefined */
};

extern HIDDEN struct sm_state sm;

/* sm.c */
struct sm_peer *sm_peer_for(int local_rank);
void sm_map_incoming(struct sm_peer *peer);
void *sm_reserve_slow(struct sm_peer *peer, size_t length);

/* poll.c */
void sm_call(struct sm_peer *peer);
bool sm_poll(void);
int sm_arm(void);

/* get.c */
void sm_get(struct btl_endpoint *endpoint, struct btl_copy *copy);
bool sm_get_receive(struct sm_peer *peer, const struct ring_record *record);
bool sm_get_progress(void);
void sm_get_discard(struct sm_peer *peer);

/* direct.c */
enum sm_direction {
    SM_PULL,
    SM_PUSH
};

/* A key's token is 0, or this bit and what turns the address into an offset in the heap's file. */
#define SM_KEY_IN_HEAP 1U

static inline bool sm_key_in_heap(struct btl_key key)
{
    return key.token & SM_KEY_IN_HEAP;
}

void sm_direct_start(void);
enum status sm_expose(struct btl_endpoint *endpoint, void *address, size_t length, unsigned access,
                      struct btl_region *region);
/* Whether the range can be copied with plain loads and stores, and whether in any way. */
bool sm_direct_maps(struct sm_peer *peer, struct btl_key key, size_t length);
bool sm_direct_reaches(struct sm_peer *peer, struct btl_key key, size_t length);
/* The range was found in reach. False if the kernel refuses after all. */
bool sm_direct_copy(struct sm_peer *peer, enum sm_direction direction, void *local,
                    struct btl_key key, size_t length);
void sm_direct_close(struct sm_peer *peer);

/* NULL if there is no room; sm_poll() reports when there is. */
static inline void *sm_reserve(struct sm_peer *peer, size_t length)
{
    struct ring_writer *out = &peer->out;
    if (unlikely(out->position + ring_span(length) >= out->limit))
        return sm_reserve_slow(peer, length);
    return ring_reserve(out, length);
}

static inline void sm_publish(struct sm_peer *peer, enum sm_record_kind kind, size_t length)
{
    struct ring *ring = peer->out.ring;
    ring_publish(&peer->out, kind, length);
    /* Only the compiler is held back here. A reader that stops watching pays for the rest. */
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(!atomic_load_explicit(&ring->watched, memory_order_relaxed)))
        sm_call(peer);
}
