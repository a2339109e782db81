#include "turns.h"

#include "kind.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Ticket 0 is nobody's: it ends when the last job joins. */
static struct {
    _Atomic unsigned taken, serving;
} * tickets;

/* So that only the next job is woken. */
static unsigned bit_of(unsigned ticket)
{
    return 1U << ticket % 32;
}

static void serve_next(void)
{
    unsigned ticket = ++tickets->serving;
    syscall(SYS_futex, &tickets->serving, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, bit_of(ticket));
}

static void await(unsigned ticket)
{
    for (unsigned seen; (seen = tickets->serving) != ticket;)
        syscall(SYS_futex, &tickets->serving, FUTEX_WAIT_BITSET, seen, NULL, NULL, bit_of(ticket));
}

void turns_join(const char *queue)
{
    char *path;
    unsigned long jobs = strtoul(queue, &path, 10);
    int file = *path == ':' ? open(path + 1, O_RDWR) : -1;
    tickets = mmap(NULL, sizeof *tickets, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (tickets == MAP_FAILED)
        die("%s is not JOBS:FILE, with a file that can be written", queue);
    close(file);

    unsigned mine = rank == 0 ? ++tickets->taken : 0, ticket;
    MPI_Allreduce(&mine, &ticket, 1, MPI_UNSIGNED, MPI_MAX, WORLD);
    if (mine == jobs)
        serve_next();
    await(ticket);
}

void turns_pass(void)
{
    unsigned ticket = (unsigned)greatest(rank == 0 ? ++tickets->taken : 0);
    if (rank == 0)
        serve_next();
    await(ticket);
}

void turns_leave(void)
{
    serve_next();
}
