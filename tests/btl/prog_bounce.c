/*
 * prog_bounce PATTERN...: long messages, every byte of which is checked.
 *
 *   answers   ranks 0 and 1 answer each other, 200 times with 20,000 bytes
 *   one-way   rank 0 sends as many, and rank 1 nothing
 *   back      rank 1 sends as many, and rank 0 nothing
 *   NUMBER    later ones have so many bytes, up to 200,000
 *   windows   ranks 0 and 1 post many receives, and then send each other long messages at once
 *   mixed     each rank and its near neighbours trade bursts of all lengths, both ways at once, and
 *             some come unexpected
 */
#include "mpi/p2p.h"

#include <ctype.h>

enum {
    ROUNDS = 200,
    LONG = 200000,
    LONGEST_BURST = 40
};

static int length = 20000;

static void send_pattern(unsigned seed)
{
    unsigned char *out = pattern_create(seed, (size_t)length);
    MPI_Send(out, length, MPI_BYTE, 1 - rank, 0, WORLD);
    free(out);
}

static void receive_pattern(unsigned seed)
{
    static unsigned char in[LONG];
    MPI_Recv(in, length, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(pattern_holds(in, seed, (size_t)length));
}

static void take_turns(const char *pattern)
{
    unsigned step = strcmp(pattern, "answers") == 0 ? 1 : 2;
    for (unsigned turn = strcmp(pattern, "back") == 0; turn < 2 * ROUNDS; turn += step) {
        if ((int)turn % 2 == rank)
            send_pattern(turn);
        else
            receive_pattern(turn);
    }
}

/* Both ends of a pair work these out alike. */
static int burst_of(int round, int from)
{
    return 1 + (round * 7 + from * 13) % LONGEST_BURST;
}

static int length_of(unsigned seed)
{
    int bits = 8 + rand_r(&seed) % 10;
    return (1 << bits) + (rand_r(&seed) % 3 ? rand_r(&seed) % (1 << bits) : rand_r(&seed) % 3 - 1);
}

static unsigned seed_of(int round, int from, int position)
{
    return (unsigned)((round * size + from) * LONGEST_BURST + position);
}

static void trade(int round, int to, int from)
{
    MPI_Request requests[LONGEST_BURST];
    unsigned char *out[LONGEST_BURST];
    int burst = burst_of(round, rank);
    for (int i = 0; i < burst; i++) {
        unsigned seed = seed_of(round, rank, i);
        out[i] = pattern_create(seed, (size_t)length_of(seed));
        MPI_Isend(out[i], length_of(seed), MPI_BYTE, to, i, WORLD, &requests[i]);
    }
    for (int i = burst_of(round, from) - 1; i >= 0; i--) {
        int position = round % 3 ? i : burst_of(round, from) - 1 - i;
        unsigned seed = seed_of(round, from, position);
        unsigned char *in = calloc((size_t)length_of(seed), 1);
        MPI_Recv(in, length_of(seed), MPI_BYTE, from, position, WORLD, MPI_STATUS_IGNORE);
        CHECK(pattern_holds(in, seed, (size_t)length_of(seed)));
        free(in);
    }
    MPI_Waitall(burst, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < burst; i++)
        free(out[i]);
}

static void mix(void)
{
    for (int round = 0; round < ROUNDS / size + 8; round++) {
        int step = 1 + round / 2 % 2 % (size - 1);
        int distance = round % 2 ? step : size - step;
        trade(round, (rank + distance) % size, (rank + size - distance) % size);
    }
}

static void trade_window(int round)
{
    MPI_Request requests[2 * LONGEST_BURST];
    unsigned char *in[LONGEST_BURST], *out[LONGEST_BURST];
    for (int i = 0; i < LONGEST_BURST; i++) {
        in[i] = calloc(LONG, 1);
        out[i] = pattern_create(seed_of(round, rank, i), LONG);
        MPI_Irecv(in[i], LONG, MPI_BYTE, 1 - rank, i, WORLD, &requests[i]);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < LONGEST_BURST; i++)
        MPI_Isend(out[i], LONG - i, MPI_BYTE, 1 - rank, i, WORLD, &requests[LONGEST_BURST + i]);
    MPI_Waitall(2 * LONGEST_BURST, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < LONGEST_BURST; i++) {
        CHECK(pattern_holds(in[i], seed_of(round, 1 - rank, i), (size_t)(LONG - i)));
        free(in[i]);
        free(out[i]);
    }
}

int main(int argc, char **argv)
{
    start_job(MPI_THREAD_SINGLE);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "mixed") == 0)
            mix();
        else if (strcmp(argv[i], "windows") == 0)
            for (int round = 0; round < 4; round++)
                trade_window(round);
        else if (isdigit((unsigned char)*argv[i]))
            length = (int)strtol(argv[i], NULL, 10);
        else if (rank < 2)
            take_turns(argv[i]);
    }
    MPI_Finalize();
    return 0;
}
