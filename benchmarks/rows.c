/*
 * Runs rows of the benchmarks, in standard MPI. kind.h leads to each kind of row.
 *
 *     rows [-t SECONDS] [-m] [-s KIB] [-c LOW:HIGH] [-n TURNS -q JOBS:FILE] ROW...
 *
 * -t is the time for each row, -m asks for MPI_THREAD_MULTIPLE, and -s is the machine's shared
 * memory in use before the job. Rank 0 prints "result ROW VALUE". With -c, it does so for a
 * pair's row only if the placement held: see crossing.h. For -n and -q, see turns.h.
 */
#include "crossing.h"
#include "kind.h"
#include "turns.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *crossing, *shared_kib, *queue;
static bool pair_is_alone;

static const char *without(const char *prefix, const char *name)
{
    return name + (strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
}

static const struct kind *find_kind(void)
{
    const struct kind *lists[] = {pair_kinds, datatype_kinds, collective_kinds, footprint_kinds};
    /* The prefixes are for benchmarks/run, which has set the library's parameters by them. */
    const char *name = without("tcp-", without("chooser-", row.kind));
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const struct kind *each = lists[i]; each->name; each++)
            if (strcmp(each->name, name) == 0)
                return each;
    die("%s: there is no such kind of row", row.name);
}

/* The other ranks skip the pair's rows, and so come to gather_everyone at once. */
static void leave_pair_alone(void)
{
    if (pair_is_alone)
        return;
    MPI_Barrier(WORLD);
    if (ranks > 2 && rank < 2)
        pin_to_processor(rank);
    pair_is_alone = true;
}

/* The others sleep outside MPI, where a library that spins cannot take the pair's processors. */
static void gather_everyone(void)
{
    if (!pair_is_alone)
        return;
    if (rank >= 2) {
        MPI_Request release;
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, TAG_RELEASE, WORLD, &release);
        for (int done = 0; !done; MPI_Test(&release, &done, MPI_STATUS_IGNORE))
            sleep_for(250);
    }
    for (int other = 2; rank == 0 && other < ranks; other++)
        MPI_Send(NULL, 0, MPI_BYTE, other, TAG_RELEASE, WORLD);
    unpin();
    pair_is_alone = false;
}

/* Negative if this rank has nothing to print. */
static double evaluate(void)
{
    if (kind->all_ranks && ranks > 2) {
        gather_everyone();
        return kind->evaluate();
    }
    if (kind->prologue) {
        gather_everyone();
        kind->prologue();
    }
    leave_pair_alone();
    return rank < 2 ? kind->evaluate() : -1;
}

/* Returns the thread level to ask for. */
static int read_options(int argc, char **argv)
{
    int level = MPI_THREAD_SINGLE;
    for (int option; (option = getopt(argc, argv, "t:ms:c:n:q:")) != -1;) {
        if (option == 't')
            budget = strtod(optarg, NULL);
        else if (option == 'm')
            level = MPI_THREAD_MULTIPLE;
        else if (option == 's')
            shared_kib = optarg;
        else if (option == 'c')
            crossing = optarg;
        else if (option == 'n')
            turns = (int)strtol(optarg, NULL, 10);
        else if (option == 'q')
            queue = optarg;
        else
            die("usage: %s [-t SECONDS] [-m] [-s KIB] [-c LOW:HIGH] [-n TURNS -q JOBS:FILE] ROW...",
                argv[0]);
    }
    if (queue ? turns < 1 : turns != 0)
        die("-n and -q go together, with one turn or more");
    return level;
}

int main(int argc, char **argv)
{
    int level = read_options(argc, argv), first_row = optind, provided;
    footprint_start(shared_kib);
    MPI_Init_thread(NULL, NULL, level, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    if (ranks < 2 || provided < level)
        die("this needs two ranks or more, and the thread level that was asked for");
    peer = 1 - rank;
    if (crossing)
        crossing_start(crossing);
    if (turns)
        turns_join(queue);

    for (int i = first_row; i < argc; i++) {
        row = row_parse(argv[i]);
        kind = find_kind();
        row_placement = "";
        double value = evaluate();
        if (rank == 0 && value >= 0)
            row_print(&row, value);
    }
    gather_everyone();
    crossing_stop();
    int status = MPI_Finalize();
    if (turns && rank == 0)
        turns_leave();
    return status;
}
