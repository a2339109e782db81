/*
 * Datatypes: where the bytes of a typed buffer lie, and how to pack them.
 *
 * A buffer's packed form is its elements' bytes in type-map order, with nothing between them.
 * Packing keeps no state: any byte range of that form can be asked for, in any order.
 */
#pragma once

#include "runtime/base.h"

struct datatype {
    int references;  /* a predefined type's never reach 0 */
    bool contiguous; /* any count of it is one run of bytes, in order, from true_lb */
    size_t size;
    ptrdiff_t lb, extent;
    ptrdiff_t true_lb, true_extent;
};

extern HIDDEN struct datatype *const datatype_byte;

void datatype_destroy(struct datatype *type);

static inline void datatype_retain(struct datatype *type)
{
    type->references++;
}

static inline void datatype_release(struct datatype *type)
{
    if (unlikely(--type->references == 0))
        datatype_destroy(type);
}

/* Whether `count` elements are one run of bytes, in order. */
static inline bool datatype_is_run(const struct datatype *type, size_t count)
{
    return type->contiguous || count == 0;
}

/* Where that run starts. `buffer` may be MPI_BOTTOM, the null pointer. */
static inline char *datatype_run_start(const struct datatype *type, const void *buffer)
{
    return (char *)((uintptr_t)buffer + (uintptr_t)type->true_lb);
}

/* Bytes [offset, offset + length) of the packed form of the elements at `buffer`. */
void datatype_pack(const struct datatype *type, const void *buffer, size_t offset, void *packed,
                   size_t length);
void datatype_unpack(const struct datatype *type, void *buffer, size_t offset, const void *packed,
                     size_t length);

/* The first `length` packed bytes of one typed buffer, into another. */
void datatype_copy(const struct datatype *to_type, void *to, const struct datatype *from_type,
                   const void *from, size_t length);

/* The bytes that `count` elements span, holes included, and where they start from the buffer. */
size_t datatype_span(const struct datatype *type, size_t count, ptrdiff_t *first);

/* Whether a data byte, not a hole, lies in [start, end). Allocates nothing and changes nothing. */
bool datatype_touches(const struct datatype *type, const void *buffer, size_t count,
                      uintptr_t start, uintptr_t end);
