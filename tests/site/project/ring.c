/* A user's program, valid as C and as C++. It says which MPI it got, and whether the hooks came. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_loaded(const char *library)
{
    char line[4096];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (!found && fgets(line, sizeof(line), maps))
        found = strstr(line, library) != NULL;
    fclose(maps);
    return found;
}

/* Returns whether `count` integers came intact from the rank on the left. */
static int pass_around(int rank, int ranks, int count)
{
    int left = (rank + ranks - 1) % ranks, received;
    int *out = (int *)malloc(count * sizeof(int)), *in = (int *)malloc(count * sizeof(int));
    MPI_Request request;
    MPI_Status status;

    for (int i = 0; i < count; i++)
        out[i] = rank + i;
    MPI_Irecv(in, count, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    MPI_Send(out, count, MPI_INT, (rank + 1) % ranks, 7, MPI_COMM_WORLD);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &received);

    int intact = status.MPI_SOURCE == left && status.MPI_TAG == 7 && received == count;
    for (int i = 0; i < count && intact; i++)
        intact = in[i] == left + i;
    free(in);
    free(out);
    return intact;
}

int main(int argc, char **argv)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, ranks, length, intact = 1;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int count = 1; count <= 1 << 18; count *= 8)
        intact &= pass_around(rank, ranks, count);
    MPI_Allreduce(MPI_IN_PLACE, &intact, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);

    if (rank == 0) {
        MPI_Get_library_version(version, &length);
        printf("library: %s\nranks: %d\n", version, ranks);
        printf("hooks: %s\n", is_loaded("libpinion-memhooks") ? "yes" : "no");
#ifdef PINION_MPI
        printf("PINION_MPI is defined\n");
#endif
    }
    MPI_Finalize();
    return !intact;
}
