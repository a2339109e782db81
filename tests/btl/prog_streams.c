/*
 * Every other rank streams to rank 0, which has posted its receives and so keeps catching up: see
 * btl/sm/slip.c. Now and then the writers stop halfway, for long enough that the reader sleeps.
 */
#include "mpi/p2p.h"

#include <unistd.h>

enum {
    ROUNDS = 120,
    WINDOW = 200
};

/* From too short for a slip to too long. */
static size_t length_of(int round)
{
    return 300 + 33 * (size_t)round;
}

static unsigned seed_of(int round, int from, int position)
{
    return (unsigned)((round * size + from) * WINDOW + position);
}

static void write_stream(int round)
{
    unsigned char *out[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        out[i] = pattern_create(seed_of(round, rank, i), length_of(round));
    MPI_Barrier(WORLD);
    for (int i = 0; i < WINDOW; i++) {
        if (i == WINDOW / 2 && round % 8 == 0)
            usleep(5000);
        MPI_Send(out[i], (int)length_of(round), MPI_BYTE, 0, 0, WORLD);
    }
    for (int i = 0; i < WINDOW; i++)
        free(out[i]);
}

static void read_streams(int round)
{
    int count = (size - 1) * WINDOW;
    size_t length = length_of(round);
    unsigned char *in = calloc((size_t)count, length);
    MPI_Request *requests = calloc((size_t)count, sizeof(MPI_Request));
    /* With its pages there already, the reader is as fast as the writers. */
    memset(in, 1, (size_t)count * length);
    for (int i = 0; i < count; i++)
        MPI_Irecv(in + (size_t)i * length, (int)length, MPI_BYTE, 1 + i / WINDOW, 0, WORLD,
                  &requests[i]);
    MPI_Barrier(WORLD);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++)
        CHECK(pattern_holds(in + (size_t)i * length, seed_of(round, 1 + i / WINDOW, i % WINDOW),
                            length));
    free(requests);
    free(in);
}

int main(void)
{
    start_job(MPI_THREAD_SINGLE);
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0)
            read_streams(round);
        else
            write_stream(round);
    }
    MPI_Finalize();
    return 0;
}
