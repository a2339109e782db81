/*
 * A send or a receive in progress.
 */
#pragma once

#include "datatype/datatype.h"

enum pml_flags {
    PML_SYNCHRONOUS = 1, /* a send completes only once it is matched */
    PML_USER_BUFFER = 2, /* the user could free the buffer meanwhile: see memory/in_use.h */
};

struct pml_transfer {
    struct pml_comm *comm;
    void *buffer;
    size_t count;
    struct datatype *type;
    int rank; /* never MPI_PROC_NULL */
    int tag;  /* not negative, but for a receive's PML_ANY_TAG */
    uint8_t lane;
    uint8_t flags;
};

struct pml_status {
    int source, tag; /* receives only */
    size_t length;   /* receives only: the bytes stored */
    bool truncated;
    bool cancelled;
};

struct pml_request {
    struct pml_transfer transfer;
    /* NULL, or run once it completes: during progress, outside any BTL. It may free the request. */
    void (*on_complete)(struct pml_request *request);
    bool complete;
    struct pml_status status;

    /* The rest is the PML's own, and needs no initial value. */
};
