/*
 * The kinds of row that the program `rows` knows, and what they share: the row under way, its
 * buffers, and the timing of its loop. docs/benchmarks.md describes each kind.
 */
#pragma once

#include "measure.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

enum tag {
    TAG_DATA,
    TAG_CONTROL,
    TAG_RELEASE,
    TAG_FIRST_MATCHED
};

struct kind {
    const char *name;
    /* Returns the row's value. Ranks 0 and 1 call it, or all ranks if `all_ranks` is set. */
    double (*evaluate)(void);
    /* For a timed row: does the iterations, and returns how many operations each one holds. */
    double (*loop)(long iterations);
    bool (*correct)(void);
    /* All ranks call it, if there is one, before the pair is left alone. */
    void (*prologue)(void);
    const struct shape *shape;
    bool all_ranks, alloc_mem, any_source, cold, rewritten;
};

/* Each ends with a kind that has no name. */
extern const struct kind pair_kinds[], datatype_kinds[], collective_kinds[], footprint_kinds[];

extern double budget; /* seconds for each row */
extern int turns;     /* in which that is spent, or 0 if the job runs alone: see turns.h */
extern int rank, ranks, peer;

/* The row under way. */
extern struct row row;
extern const struct kind *kind;
extern unsigned char *out, *in;

/*
 * Of each of a cold row's four buffers, which together outgrow any cache that a pair shares. They
 * hold the message at their start, and anything after it.
 */
#define COLD_BYTES ((size_t)64 << 20)

/* `out` gets this rank's pattern, and `in` is zeroed. */
void buffers_create(size_t out_bytes, size_t in_bytes);
void buffers_destroy(void);

/*
 * Microseconds for one operation of the kind's loop. Ends the job if its data is wrong. Negative if
 * a pair's cores were not where they were wanted, or if it has printed a sample for each turn.
 */
double time_loop(void);

/* Over the ranks that evaluate the row. Also a barrier. */
double greatest(double mine);

void sleep_for(size_t milliseconds);

/* Call it before MPI_Init. `shared_kib` is the machine's shared memory before the job, or NULL. */
void footprint_start(const char *shared_kib);
