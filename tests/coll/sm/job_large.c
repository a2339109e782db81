/*
 * Blocks that together outgrow the caches arrive whole, by each way that a long alltoall tries.
 */
// job: -n 6
// host-only
#include "check.h"

#include <string.h>

enum {
    BLOCK = 400003,
    ALLTOALLS = 30
};

int main(void)
{
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    size_t total = (size_t)size * BLOCK;
    char *out = malloc(total), *in = malloc(total + 1), *pattern = malloc(2 * total);
    for (size_t i = 0; i < 2 * total; i++)
        pattern[i] = (char)(i % 251);
    for (int i = 0; i < 8; i++)
        MPI_Barrier(MPI_COMM_WORLD);

    for (int round = 0; round <= ALLTOALLS; round++) {
        memcpy(out, pattern + rank + round, total);
        in[total] = 7;
        if (round < ALLTOALLS)
            MPI_Alltoall(out, BLOCK, MPI_BYTE, in, BLOCK, MPI_BYTE, MPI_COMM_WORLD);
        else
            MPI_Allgather(out, BLOCK, MPI_BYTE, in, BLOCK, MPI_BYTE, MPI_COMM_WORLD);
        const char *first = pattern + round + (round < ALLTOALLS ? (size_t)rank * BLOCK : 0);
        for (int from = 0; from < size; from++)
            CHECK(memcmp(in + (size_t)from * BLOCK, first + from, BLOCK) == 0);
        CHECK_EQ(in[total], 7);
    }
    free(out);
    free(in);
    free(pattern);
    MPI_Finalize();
    return 0;
}
