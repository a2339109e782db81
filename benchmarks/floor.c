/*
 * What the machine can do with no MPI: two processes that spin on a ring in shared memory, and
 * copy a message into it and out of it, a chunk at a time. Nothing is matched or checked on the
 * way.
 *
 *     floor -t SECONDS ROW...
 *
 * It measures the latency and stream rows, and passes over the others.
 */
#include "measure.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINE 64
#define RING_BYTES ((size_t)256 << 10)
#define MOST_SLOTS 128

/* A small message shares a cache line with the number that says it has come. */
struct slot {
    _Atomic size_t number;
    unsigned char payload[];
};

struct ring {
    _Alignas(2 * LINE) _Atomic size_t taken;
    _Alignas(2 * LINE) unsigned char slots[RING_BYTES];
};

static struct row row;
static struct ring *rings; /* indexed by the sender */
static int side;
static size_t chunk, slot_bytes, slot_count;
static size_t sent, received, known_taken;
static unsigned char *out, *in;

static struct slot *slot_at(int sender, size_t number)
{
    return (struct slot *)(rings[sender].slots + (number & (slot_count - 1)) * slot_bytes);
}

static void send_bytes(const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += chunk) {
        while (sent - known_taken == slot_count)
            known_taken = atomic_load_explicit(&rings[side].taken, memory_order_acquire);
        struct slot *slot = slot_at(side, sent);
        memcpy(slot->payload, (const char *)data + at, size - at < chunk ? size - at : chunk);
        atomic_store_explicit(&slot->number, ++sent, memory_order_release);
    }
}

static void receive_bytes(void *data, size_t size)
{
    for (size_t at = 0; at < size; at += chunk) {
        struct slot *slot = slot_at(!side, received++);
        while (atomic_load_explicit(&slot->number, memory_order_acquire) != received)
            continue;
        memcpy((char *)data + at, slot->payload, size - at < chunk ? size - at : chunk);
        atomic_store_explicit(&rings[!side].taken, received, memory_order_release);
    }
}

static bool is_stream(void)
{
    return strcmp(row.kind, "stream") == 0;
}

/* Side 0 sends a message, or a window of them; side 1 answers with one, or with a byte. */
static double run(long iterations)
{
    int window = is_stream() ? row_window(&row) : 1;
    size_t answer = is_stream() ? 1 : row.size;
    double start = now();
    for (long i = 0; i < iterations; i++) {
        for (int j = 0; j < window; j++) {
            if (side == 0)
                send_bytes(out, row.size);
            else
                receive_bytes(in, row.size);
        }
        if (side == 0)
            receive_bytes(in, answer);
        else
            send_bytes(out, answer);
    }

    double seconds = now() - start;
    if (side == 0)
        send_bytes(&seconds, sizeof seconds);
    else
        receive_bytes(&seconds, sizeof seconds);
    return seconds;
}

static void run_side(double budget)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pin_to_processor(side);
    out = (unsigned char *)buffer_create(row.size + row.offset) + row.offset;
    in = (unsigned char *)buffer_create(row.size + row.offset) + row.offset;
    pattern_fill(out, row.size, side);
    /* A forked process maps the shared pages only as it first touches them. */
    for (size_t at = 0; at < 2 * sizeof *rings; at += LINE)
        (void)((volatile char *)rings)[at];

    double microseconds = measure(run, budget) / (is_stream() ? row_window(&row) : 2);
    if (side == 1 && !pattern_holds(in, row.size, 0))
        die("%s: wrong data was received", row.name);
    if (side == 1)
        row_print(&row, microseconds);
    exit(0);
}

/* Chunks are small enough for the two copies of a message to overlap. */
static void lay_out_ring(void)
{
    size_t most = row.size <= RING_BYTES / 4 ? RING_BYTES / 64 : RING_BYTES / 8;
    size_t needed = (sizeof(struct slot) + row.size + LINE - 1) / LINE * LINE;
    slot_bytes = needed < most ? needed : most;
    chunk = slot_bytes - sizeof(struct slot);
    for (slot_count = MOST_SLOTS; slot_count * slot_bytes > RING_BYTES;)
        slot_count /= 2;
}

static void run_row(double budget)
{
    lay_out_ring();
    rings = mmap(NULL, 2 * sizeof *rings, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (rings == MAP_FAILED)
        die("no memory for the rings");
    for (side = 0; side < 2; side++) {
        pid_t child = fork();
        if (child < 0)
            die("cannot start a process");
        if (child == 0)
            run_side(budget);
    }
    for (int status; wait(&status) > 0;)
        if (status != 0)
            die("%s failed", row.name);
    munmap(rings, 2 * sizeof *rings);
}

int main(int argc, char **argv)
{
    if (argc < 3 || strcmp(argv[1], "-t") != 0)
        die("usage: %s -t SECONDS ROW...", argv[0]);
    for (int i = 3; i < argc; i++) {
        row = row_parse(argv[i]);
        if (is_stream() || strcmp(row.kind, "latency") == 0)
            run_row(strtod(argv[2], NULL));
    }
    return 0;
}
