/*
 * prog_flood unmatched|slow COUNT BYTES MIB: rank 0 sends that many messages, which must arrive in
 * order while neither rank grows by that many MiB.
 *
 *   unmatched  rank 1 first waits for a message that is sent after all of them
 *   slow       rank 1 takes them as they come, but dawdles, and makes progress meanwhile
 */
#include "footprint.h"
#include "mpi/p2p.h"

enum {
    TAG_FLOOD,
    TAG_LAST
};

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 5);
    bool slow = strcmp(argv[1], "slow") == 0;
    long count = atol(argv[2]), mib = atol(argv[4]);
    int length = atoi(argv[3]);
    long *message = calloc(1, (size_t)length);
    start_job(MPI_THREAD_SINGLE);
    MPI_Barrier(WORLD);
    long start = footprint();

    if (rank == 0) {
        for (*message = 0; *message < count; ++*message)
            MPI_Send(message, length, MPI_BYTE, 1, TAG_FLOOD, WORLD);
        MPI_Send(NULL, 0, MPI_BYTE, 1, TAG_LAST, WORLD);
    } else {
        if (!slow)
            MPI_Probe(0, TAG_LAST, WORLD, MPI_STATUS_IGNORE);
        for (long i = 0; i < count; i++) {
            if (i % 20000 == 0)
                CHECK_GROWTH_BELOW(start, mib);
            if (slow && i % 64 == 0) {
                usleep(100);
                has_message(0, TAG_LAST);
            }
            MPI_Recv(message, length, MPI_BYTE, 0, TAG_FLOOD, WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(*message, i);
        }
        MPI_Recv(NULL, 0, MPI_BYTE, 0, TAG_LAST, WORLD, MPI_STATUS_IGNORE);
    }
    CHECK_GROWTH_BELOW(start, mib);
    free(message);
    MPI_Finalize();
    return 0;
}
