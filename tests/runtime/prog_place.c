/*
 * Prints this rank's place in the job. With an argument, it then stays until it is ended.
 */
#include "check.h"

int main(int argc, char **argv)
{
    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, size);
    printf("rank %d of %d, process %d\n", rank, size, (int)getpid());
    fflush(stdout);
    if (argc > 1)
        sleep(60);
    return MPI_Finalize();
}
