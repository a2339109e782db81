/*
 * Two ranks pass a message back and forth, and print its latency and bandwidth at several sizes.
 *
 *     mpicc -O2 -o pingpong pingpong.c
 *     mpirun -n 2 ./pingpong
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST = 8,
    LARGEST = 2 << 20,
    TAG = 0
};

/* Returns the seconds that one way takes. */
static double ping_pong(int rank, const char *out, char *in, int size, int rounds)
{
    int peer = 1 - rank;
    double start = MPI_Wtime();
    for (int round = 0; round < rounds; round++) {
        if (rank == 0)
            MPI_Send(out, size, MPI_BYTE, peer, TAG, MPI_COMM_WORLD);
        MPI_Recv(in, size, MPI_BYTE, peer, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(out, size, MPI_BYTE, peer, TAG, MPI_COMM_WORLD);
    }
    return (MPI_Wtime() - start) / rounds / 2;
}

static void print_table(int rank, const char *out, char *in)
{
    if (rank == 0)
        printf("%10s %14s %18s\n", "Bytes", "Latency (us)", "Bandwidth (MB/s)");
    for (int size = SMALLEST; size <= LARGEST; size *= 4) {
        int rounds = size < 32768 ? 2000 : 100;
        ping_pong(rank, out, in, size, rounds / 10); /* to warm up */
        double seconds = ping_pong(rank, out, in, size, rounds);
        if (rank == 0)
            printf("%10d %14.2f %18.1f\n", size, seconds * 1e6, size / seconds / 1e6);
    }
}

int main(int argc, char **argv)
{
    static char out[LARGEST], in[LARGEST];
    int rank, ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks == 2) {
        memset(out, 'x', LARGEST);
        print_table(rank, out, in);
    } else if (rank == 0) {
        fprintf(stderr, "pingpong needs 2 ranks, not %d: use mpirun -n 2\n", ranks);
    }
    MPI_Finalize();
    return ranks == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
