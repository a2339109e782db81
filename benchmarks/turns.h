/*
 * Jobs that run at once and take turns on the cores, a few milliseconds each, so that all of them
 * meet the same noise. They queue in a file, and sleep outside MPI between their turns.
 */
#pragma once

/*
 * Collective over MPI_COMM_WORLD, and returns in this job's first turn. `queue` is "JOBS:FILE". The
 * file is 8 zero bytes, and nobody has a turn until that many jobs have joined.
 */
void turns_join(const char *queue);

/* Ends this turn and waits for the next. The ranks for which greatest() is collective call it. */
void turns_pass(void);

/* On rank 0, after MPI_Finalize. */
void turns_leave(void);
