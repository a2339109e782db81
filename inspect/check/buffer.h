/*
 * A buffer that a call has given to MPI. While it is open, MPI may be using it: no other call may
 * write to it, nor read it if this one writes. Any thread may call these functions, with no lock of
 * the checker's held. All but the first take NULL, and then do nothing.
 */
#pragma once

#include "inspect/check/finding.h"
#include "inspect/check/layout.h"

enum buffer_access {
    BUFFER_READ, /* MPI reads it, as for a send */
    BUFFER_WRITTEN
};

enum buffer_use {
    BUFFER_OF_MESSAGE,
    BUFFER_OF_WINDOW,
    BUFFER_OF_ACCESS, /* a one-sided one */
    BUFFER_DIVERTED   /* the same, but MPI writes elsewhere, so nothing may change this one */
};

/* What bounds.c has found it to lie in */
enum buffer_home {
    HOME_NONE, /* it does not fit, so the checker must not read it */
    HOME_HEAP,
    HOME_MAPPING,
    HOME_SCATTERED
};

struct buffer {
    struct memory_range range; /* from its lowest byte to its highest */
    struct buffer *next;       /* its owner's to use */
    struct call call;
    MPI_Request request; /* whose end closes it; or NULL */
    uintptr_t address;
    size_t count;
    struct layout *layout;
    enum buffer_access access;
    enum buffer_use use; /* its owner's to set, before it is opened */
    enum buffer_home home;
    const void *block_site; /* which tells its heap block from most later ones in that place */
    uintptr_t stack_end;    /* of the thread's stack that it lies in; or 0 */
    bool is_open, has_checksum, has_spans;
    uint64_t checksum;
    struct spans spans;
};

/*
 * Reports a buffer that does not fit its memory, or that MPI would write twice. NULL if it is
 * empty, or MPI will refuse the arguments.
 */
struct buffer *buffer_create(struct call call, const void *address, MPI_Count count,
                             MPI_Datatype type, enum buffer_access access);
/*
 * For a call that does not communicate. It seeks no overlap, since a reduction's function may make
 * such a call on the buffers of its collective.
 */
void buffer_check_local(struct call call, const void *address, MPI_Count count, MPI_Datatype type,
                        enum buffer_access access);
/* Reports an overlap with an open buffer. `outlives_call` if the program runs before it closes. */
void buffer_open(struct buffer *buffer, bool outlives_call);
/* For one that exists. An overlap with it then counts only while that request is active. */
void buffer_set_request(struct buffer *buffer, MPI_Request request);
/* Before a wait, whose `frame` the data might overwrite: reports memory that has gone. */
void buffer_check_memory(struct buffer *buffer, struct call waiter, const void *frame);
/* For the call that completes the transfer, if it has a name: reports a change to a send buffer. */
void buffer_close(struct buffer *buffer, struct call completer);
/* It may be open, and is then closed with no report. */
void buffer_free(struct buffer *buffer);

/* ---- bounds.c ---- */

enum buffer_home bounds_check(struct buffer *buffer);
/* Whether the memory that it was found in is still there. */
bool bounds_still_hold(const struct buffer *buffer);
/* For one that stays in use after its call, and on that call's thread */
void bounds_note_stack(struct buffer *buffer);
/* Whether it was in a function that has returned. `frame` is that of a function with an MPI_ name.
 */
bool bounds_has_returned(const struct buffer *buffer, const void *frame);

/* Adds the buffer's call to a finding: "reads 4 MPI_INT (16 bytes) at 0x1000". */
void buffer_describe(const struct buffer *buffer, struct finding *finding);
void buffer_report_gone(const struct buffer *buffer, struct call finder, const char *title);
