/*
 * The object behind an MPI_Request. Callers hold the library's lock.
 */
#pragma once

#include "mpi/call.h"

struct comm;
struct request;

/* For MPI_Init, after the PML and the communicators have started. Pushes the teardown. */
void request_start(void);

/* For MPI_Finalize: waits until every buffered send has left its buffer. */
void bsend_flush_all(void);

/*
 * A pending request for a collective operation, whose handle goes to `*handle`. It holds a
 * reference to `comm`, on whose handler its error is raised. The user can neither free nor cancel
 * it, so it lives at least until request_complete().
 */
struct request *request_create_collective(struct comm *comm, MPI_Request *handle);

/*
 * Completes it with MPI_SUCCESS or an error class, at once or later from inside progress. The
 * caller must not use the request afterwards.
 */
void request_complete(struct request *request, int error_class);
