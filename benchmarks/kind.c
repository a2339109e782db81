#include "kind.h"

#include "crossing.h"
#include "turns.h"

#include <string.h>
#include <time.h>

#define NOT_RUN (-2.0)
/* A job whose iterations are so slow that it is this many seconds late lets its turns go by. */
#define OVERTIME 1.0

double budget = 0.08;
int turns, rank, ranks, peer;
struct row row;
const struct kind *kind;
unsigned char *out, *in;

static size_t out_size, in_size;
static double operations;

static bool uses_cold_buffer(size_t bytes)
{
    return kind->cold && bytes <= COLD_BYTES;
}

/* Cold buffers are kept for the next row, because faulting them in takes longer than a row. */
static unsigned char *message_create(size_t bytes, unsigned char **cold)
{
    unsigned char *memory;
    if (kind->alloc_mem) {
        MPI_Alloc_mem((MPI_Aint)(bytes + row.offset), MPI_INFO_NULL, &memory);
        memset(memory, 0, bytes + row.offset);
    } else if (uses_cold_buffer(bytes)) {
        if (!*cold)
            *cold = buffer_create(COLD_BYTES + PAGE);
        memory = *cold;
    } else {
        memory = buffer_create(bytes + row.offset);
    }
    return memory + row.offset;
}

static void message_destroy(unsigned char *message, size_t bytes)
{
    if (kind->alloc_mem)
        MPI_Free_mem(message - row.offset);
    else if (!uses_cold_buffer(bytes))
        buffer_destroy(message - row.offset, bytes + row.offset);
}

void buffers_create(size_t out_bytes, size_t in_bytes)
{
    static unsigned char *cold_out, *cold_in;
    out = message_create(out_size = out_bytes, &cold_out);
    in = message_create(in_size = in_bytes, &cold_in);
    pattern_fill(out, out_size, rank);
}

void buffers_destroy(void)
{
    message_destroy(out, out_size);
    message_destroy(in, in_size);
}

double greatest(double mine)
{
    double other;
    if (kind->all_ranks)
        MPI_Allreduce(&mine, &other, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    else
        MPI_Sendrecv(&mine, 1, MPI_DOUBLE, peer, TAG_CONTROL, &other, 1, MPI_DOUBLE, peer,
                     TAG_CONTROL, WORLD, MPI_STATUS_IGNORE);
    return mine > other ? mine : other;
}

/*
 * The time runs from the first rank's start to the last rank's end, on the clock that they share: a
 * rank that waits for a core starts late, and by its own clock would find the work already done.
 */
static double timed_run(long iterations)
{
    greatest(0);
    double start = now();
    operations = kind->loop(iterations);
    double end = greatest(now());
    return greatest(end - start);
}

/* So that only the last run's data can pass the check. */
static double cleared_run(long iterations)
{
    memset(in, 0, in_size);
    return timed_run(iterations);
}

static double time_pair(void)
{
    if (!crossing_await())
        return NOT_RUN;
    double microseconds = measure(cleared_run, budget);
    return crossing_is_in_range() ? microseconds / operations : -1;
}

/* The other jobs have emptied the caches, so each turn begins with a run that does not count. */
static double time_pair_in_turns(void)
{
    timed_run(1);
    double spent = 0;
    long iterations = warm_up(timed_run, budget / turns);
    for (int turn = 1; turn <= turns; turn++) {
        turns_pass();
        if (spent > budget + OVERTIME)
            continue;
        (turn == turns ? cleared_run : timed_run)(1 + iterations / 3);
        bool was_in_place = crossing_await();
        double seconds = timed_run(iterations);
        spent += seconds;
        if (was_in_place && crossing_is_in_range() && rank == 0)
            row_print(&row, 1e6 * seconds / (double)iterations / operations);
    }
    turns_pass();
    return -1;
}

/* In one turn: ranks that outnumber the cores are spread over them only some time after a sleep. */
static double time_all(void)
{
    if (turns)
        turns_pass();
    double microseconds = measure(cleared_run, budget);
    return microseconds / operations;
}

double time_loop(void)
{
    double microseconds;
    if (kind->all_ranks && ranks > 2)
        microseconds = time_all();
    else
        microseconds = turns ? time_pair_in_turns() : time_pair();
    if (microseconds != NOT_RUN && greatest(!kind->correct()) > 0)
        die("%s: wrong data was received", row.name);
    return microseconds;
}

void sleep_for(size_t milliseconds)
{
    struct timespec time = {(time_t)milliseconds / 1000, (long)milliseconds % 1000 * 1000000};
    while (nanosleep(&time, &time) != 0)
        continue;
}
