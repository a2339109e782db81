/*
 * Byte transfer layers. A BTL delivers fragments to a peer reliably and in order, and may also
 * copy between the two processes' memory directly. It knows no tag or communicator.
 *
 * Every function runs under the library's lock, and none blocks. An error that cannot be worked
 * around ends the job through runtime_fatal().
 */
#pragma once

#include "util/copy.h"

/*
 * The room for a header in front of a fragment's payload. A long payload always starts this far
 * in, so that a BTL can put it at the start of a cache line.
 */
#define BTL_HEADER_SIZE 56

struct btl;

/* The way to one peer. A BTL embeds this in its own state, and owns it. */
struct btl_endpoint {
    const struct btl *btl;
    int peer;
    /*
     * Set by poll() if the BTL finds, before any fragment has passed either way, that it cannot
     * serve this peer after all. The peer's BTL finds the same. It never has room from then on.
     */
    bool declined;
    size_t whole_limit; /* a payload up to this long goes in one fragment; at least 1 KiB */
    size_t eager_limit; /* longer messages go by rendezvous; may span several fragments */
    size_t piece;       /* a buffer that cannot be registered as a whole is tried in such pieces */
    bool has_left;      /* the peer has finalized or disconnected, and answers nothing more */
};

enum btl_access {
    BTL_GET_SOURCE = 1, /* the peer reads it */
    BTL_GET_TARGET = 2, /* our get writes it */
    BTL_PUT_SOURCE = 4, /* our put reads it */
    BTL_PUT_TARGET = 8, /* the peer writes it */
    /* With one of those: this is a whole message, so decline if pieces would serve better. */
    BTL_WHOLE = 16,
};

/* What the peer needs to reach registered memory. Adding to `address` names a later part of it. */
struct btl_key {
    uint64_t address;
    uint64_t token;
};

struct btl_region {
    struct btl_key key;
    void *registration; /* the BTL's own */
};

/* One get or put. The caller owns it, and keeps it until `done` has run. */
struct btl_copy {
    struct btl_region local;
    void *address; /* the local bytes, inside `local` */
    struct btl_key remote;
    size_t length;
    /* Runs from poll(). With STATUS_UNAVAILABLE, the caller sends the bytes another way. */
    void (*done)(struct btl_copy *copy, enum status status);
    /* The BTL's own, until then */
    struct btl_copy *next;
    struct btl_endpoint *endpoint;
    size_t issued;
};

/*
 * Called from poll() for each fragment, which is 8-byte aligned and valid during the call. It may
 * use any function of the table but poll(). It returns true when the last awaited receive has
 * completed: a hint that poll() should return soon, and leave later fragments where they are.
 */
typedef bool btl_deliver_fn(int peer, const void *fragment, size_t length);

/* Sends the fragment that names a loan. False if there is no room. */
typedef bool btl_offer_fn(void *argument, struct btl_key loan);

struct btl {
    const char *name;
    /* Its gets and puts need nothing of the peer's processor, and a put is done only once it is
     * there. */
    bool rdma;

    /*
     * Before the job's fence: starts, publishes its address, and pushes its teardown. Returns
     * STATUS_UNAVAILABLE if it is of no use here. `needed` is false when a BTL
     * before it expects to reach every peer, so that this one only stands by.
     */
    enum status (*open)(btl_deliver_fn *deliver, bool needed);
    /* After the fence. Optional. */
    enum status (*join)(void);
    /* After the fence, even if open() declined or never ran: says why, once a job. Optional. */
    void (*explain_absence)(void);
    /* For one that stands by: see btl_expect_fallback(). Any thread may call it. Optional. */
    void (*start_fallback)(void);
    /*
     * Called once for a peer, on first use. NULL if this BTL does not reach it, and then the next
     * is asked. The peer must come to the same answer.
     */
    struct btl_endpoint *(*endpoint)(int peer);

    /*
     * Room for a fragment of `length` bytes, 8-byte aligned; or NULL, and the caller tries again
     * after a poll(). send_commit() follows at once, with the same length. A fragment holds at most
     * BTL_HEADER_SIZE bytes and a payload of `whole_limit`, or of what cut() returned.
     */
    void *(*send_begin)(struct btl_endpoint *endpoint, size_t length);
    void (*send_commit)(struct btl_endpoint *endpoint, size_t length);
    /* Both, for a fragment of two words and `length` more bytes. False if there is no room. */
    bool (*send)(struct btl_endpoint *endpoint, uint64_t first, uint64_t second, const void *data,
                 size_t length);
    /*
     * How many bytes of a message of `length` bytes should go in each of its fragments. Optional:
     * the default is the endpoint's `whole_limit`.
     */
    size_t (*cut)(size_t length);
    /* Optional ways to fill a fragment that was begun, and to empty one that is being delivered. */
    void (*copy_in)(struct btl_endpoint *endpoint, void *to, const void *from, size_t length);
    void (*copy_out)(struct btl_endpoint *endpoint, void *to, const void *from, size_t length);
    /* Says that the first of several fragments of a message is being delivered. Optional. */
    void (*expect)(struct btl_endpoint *endpoint, size_t length);
    /*
     * Optional, as a pair, for an eager message of several fragments. If it thinks that faster,
     * lend() calls `offer`, and poll() for some microseconds. The receiver calls borrow() with the
     * offer's key, and with NULL to decline. Both return true if the whole message has been copied.
     */
    bool (*lend)(struct btl_endpoint *endpoint, const void *data, size_t length,
                 btl_offer_fn *offer, void *argument);
    bool (*borrow)(struct btl_endpoint *endpoint, struct btl_key loan, void *to, size_t length);

    /*
     * Delivers and completes what it can. Returns whether anything happened, room gained too, or
     * it has left something for a later call.
     */
    bool (*poll)(void);
    /*
     * Before a sleep: from here on, whatever would make poll() return true rings the rank's bell
     * (runtime/wait.h). The caller polls once more, then sleeps. Returns the most milliseconds
     * that the sleep may last, or -1 for no limit. Optional.
     */
    int (*arm)(void);
    /* Whether everything committed has left, so that closing would lose nothing. Optional. */
    bool (*drained)(void);
    /*
     * In MPI_Finalize, after the last poll(): returns once no peer can need this end of a
     * connection any more. Optional.
     */
    void (*linger)(void);

    /*
     * Direct copies. Optional, as a group, and so are put and deregistering. `access` is of enum
     * btl_access.
     */
    enum status (*register_memory)(struct btl_endpoint *endpoint, void *address, size_t length,
                                   unsigned access, struct btl_region *region);
    void (*deregister_memory)(struct btl_endpoint *endpoint, struct btl_region *region);
    /* With `rdma`: whether it is certain that the program has replaced none of the pages since. */
    bool (*is_current)(const struct btl_region *region);
    /* Any length above 0; the BTL queues and splits. Once a put is done, fragments that are sent
     * arrive after its bytes. */
    void (*get)(struct btl_endpoint *endpoint, struct btl_copy *copy);
    void (*put)(struct btl_endpoint *endpoint, struct btl_copy *copy);

    /*
     * For a BTL within a host, whose keys hold for every peer and need no deregistering. Optional,
     * as a pair. The first gives an address here for the peer's bytes, which is valid for as long
     * as the peer keeps them, or NULL. The second copies up to 1 GiB at once, or returns false.
     */
    void *(*map)(struct btl_endpoint *endpoint, struct btl_key key, size_t length);
    bool (*copy_now)(struct btl_endpoint *endpoint, bool puts, void *local, struct btl_key key,
                     size_t length);
};

static inline void btl_copy_in(struct btl_endpoint *endpoint, void *to, const void *from,
                               size_t length)
{
    if (endpoint->btl->copy_in)
        endpoint->btl->copy_in(endpoint, to, from, length);
    else
        util_copy(to, from, length);
}

static inline void btl_copy_out(struct btl_endpoint *endpoint, void *to, const void *from,
                                size_t length)
{
    if (endpoint->btl->copy_out)
        endpoint->btl->copy_out(endpoint, to, from, length);
    else
        util_copy(to, from, length);
}

static inline void btl_deregister(struct btl_endpoint *endpoint, struct btl_region *region)
{
    if (endpoint->btl->deregister_memory)
        endpoint->btl->deregister_memory(endpoint, region);
}

/* A `send` made of send_begin() and send_commit(). */
bool btl_send_in_steps(struct btl_endpoint *endpoint, uint64_t first, uint64_t second,
                       const void *data, size_t length);

extern const struct btl btl_self, btl_sm, btl_openib, btl_tcp;
