/* prog_turns NAME JOBS:FILE prints its name at the start and at the end of each of three turns. */
#include "benchmarks/turns.c" /* NOLINT(bugprone-suspicious-include) */

#include <stdio.h>

int rank;

void die(const char *format, ...)
{
    fputs(format, stderr);
    exit(1);
}

double greatest(double mine)
{
    return mine;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    turns_join(argv[2]);
    for (int turn = 0; turn < 3; turn++) {
        if (turn > 0)
            turns_pass();
        dprintf(STDOUT_FILENO, "%s", argv[1]);
        usleep(20000);
        dprintf(STDOUT_FILENO, "%s", argv[1]);
    }
    int status = MPI_Finalize();
    turns_leave();
    return status;
}
