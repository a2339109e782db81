/*
 * Every header that the PML sends. Each starts with its kind. Ranks of a job trust each other and
 * share a byte order, so a request or a piece is named by its address in its own process.
 *
 *   eager        EAGER                          the whole message
 *                BEGIN, DATA...                 the same in several fragments, from back to front,
 *                                               since the end is most likely in the sender's cache
 *   rendezvous   OFFER  ->                      the envelope; with the payload if that is small
 *                       <-  ASK                 for a piece that the receiver cannot get itself
 *                DATA... or put and PUT_DONE ->
 *                       <-  SETTLE              for the bytes that it got, or does not want
 */
#pragma once

#include "btl/btl.h"

enum wire_kind {
    WIRE_EAGER,
    WIRE_BEGIN,
    WIRE_OFFER,
    WIRE_DATA,
    /* The rest are a struct wire_control. */
    WIRE_ASK,
    WIRE_PUT_DONE,
    WIRE_SETTLE,
    WIRE_CANCEL,
    WIRE_CANCEL_ANSWER,
    WIRE_THROTTLE, /* the receiver is over its budget: send envelopes only */
    WIRE_RESUME,
};

struct wire_envelope {
    uint32_t kind;
    uint32_t queue; /* the receiver's context * PML_LANES + the lane */
    uint64_t key;   /* source and tag */
};

/* The headers of long payloads have this size, which sm turns into cache-line alignment. */
#define WIRE_LONG_HEADER 56

enum wire_offer_flags {
    OFFER_GETTABLE = 1, /* `source` is valid */
    OFFER_PUTTABLE = 2, /* the buffer is one run, which may be exposed piece by piece */
    OFFER_INLINE = 4,   /* the payload follows */
};

/* BEGIN uses only the length. */
struct wire_offer {
    struct wire_envelope envelope;
    uint64_t length;
    uint64_t send;
    struct btl_key source;
    uint64_t flags;
};

struct wire_data {
    uint32_t kind;
    uint64_t piece; /* 0 for the eager message that began last */
};

_Static_assert(sizeof(struct wire_offer) == WIRE_LONG_HEADER, "a payload follows the offer");

struct wire_control {
    uint32_t kind;
    bool yes; /* ASK: `target` is valid. CANCEL_ANSWER: it was withdrawn */
    uint64_t send;
    union {
        struct {
            uint64_t piece, offset, length;
            struct btl_key target;
        } ask; /* PUT_DONE uses `piece`, and SETTLE `length` */
        struct {
            uint64_t key;
            uint32_t queue, serial;
        } cancel;
    };
};

static inline uint64_t wire_name(const void *object)
{
    return (uintptr_t)object;
}

static inline void *wire_object(uint64_t name)
{
    return (void *)(uintptr_t)name;
}
