/*
 * Schedules: how a collective operation starts and ends. coll/coll.h shows their use, and
 * coll/step.h has the steps that algorithms put in them. Callers hold the library's lock.
 */
#pragma once

#include "pml/pml.h"

struct coll_comm {
    struct pml_comm *pml;   /* an intercommunicator's reaches the remote group */
    struct pml_comm *local; /* an intercommunicator's own group; otherwise NULL */
};

struct coll_buffer {
    void *address;
    size_t count;
    struct datatype *type;
};

/* `address` may be MPI_BOTTOM, the null pointer. */
static inline void *coll_displace(const void *address, ptrdiff_t bytes)
{
    return (void *)((uintptr_t)address + (uintptr_t)bytes);
}

static inline struct coll_buffer coll_bytes(void *address, size_t length)
{
    return (struct coll_buffer){address, length, datatype_byte};
}

typedef void coll_done_fn(void *argument, enum status status);

struct coll_schedule {
    struct coll_comm comm;
    int tag;
    enum status status;
};

/* For MPI_Init, before the first collective. Pushes the teardown. */
void coll_start(void);

void coll_begin(struct coll_schedule *schedule, const struct coll_comm *comm);
/* Returns STATUS_OK or STATUS_TRUNCATED. */
enum status coll_end(struct coll_schedule *schedule);

/* The schedule holds references to the communicators, types and operations that it uses. */
struct coll_schedule *coll_record(const struct coll_comm *comm);
/* `done` runs once, at once or from progress, and by then the schedule has been freed. */
void coll_launch(struct coll_schedule *schedule, coll_done_fn *done, void *argument);
