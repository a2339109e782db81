/*
 * prog_all_pairs [MIB]: every rank exchanges short and long messages with every other. With MIB, a
 * rank may map only that much more once MPI_Init has returned.
 */
#include "mpi/p2p.h"

#include <sys/resource.h>

static void limit_address_space(long mib)
{
    long pages;
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(sizes && fscanf(sizes, "%ld", &pages) == 1);
    fclose(sizes);
    rlim_t bytes = (rlim_t)(pages * getpagesize() + (mib << 20));
    CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), 0);
}

int main(int argc, char **argv)
{
    static const int lengths[] = {8, 3000, 50000};
    static unsigned char in[50000];
    start_job(MPI_THREAD_SINGLE);
    unsigned char *out = pattern_create((unsigned)rank, sizeof in);
    if (argc > 1)
        limit_address_space(atol(argv[1]));

    for (int distance = 1; distance < size; distance++) {
        int to = (rank + distance) % size, from = (rank + size - distance) % size;
        for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
            MPI_Sendrecv(out, lengths[i], MPI_BYTE, to, 0, in, lengths[i], MPI_BYTE, from, 0, WORLD,
                         MPI_STATUS_IGNORE);
            CHECK(pattern_holds(in, (unsigned)from, (size_t)lengths[i]));
        }
    }
    free(out);
    MPI_Finalize();
    return 0;
}
