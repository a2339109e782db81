#include "measure.h"

#include <sched.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define BATCHES 5
#define WINDOW 64
#define WINDOW_BYTES ((size_t)32 << 20)
#define LARGEST_SIZE ((size_t)1 << 30)

/* An iteration that takes this many seconds needs no warm-up and no repeat. */
#define LONG_ITERATION 1.0

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

struct row row_parse(const char *name)
{
    struct row row = {.name = name, .size = 1};
    if (sscanf(name, "%31[a-z-]/%zu+%zu", row.kind, &row.size, &row.offset) < 1 || row.size < 1 ||
        row.size > LARGEST_SIZE || row.offset >= PAGE)
        die("%s is not KIND/SIZE[+OFFSET], with a size from 1 to 2^30 and an offset below %d", name,
            PAGE);
    return row;
}

const char *row_placement = "";

void row_print(const struct row *row, double value)
{
    printf("result %s %.6g%s\n", row->name, value, row_placement);
    fflush(stdout);
}

int row_window(const struct row *row)
{
    size_t window = (WINDOW_BYTES + row->size - 1) / row->size;
    return window < WINDOW ? (int)window : WINDOW;
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

long warm_up(double (*run)(long iterations), double batch)
{
    long iterations = 1;
    double seconds;
    while ((seconds = run(iterations)) < batch / 2)
        iterations *= 2;
    return 1 + (long)((double)iterations / seconds * batch);
}

double measure(double (*run)(long iterations), double budget)
{
    double seconds = run(1);
    if (seconds > LONG_ITERATION)
        return 1e6 * seconds;

    long iterations = warm_up(run, budget / BATCHES);
    double batches[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        batches[i] = run(iterations) / (double)iterations;
    qsort(batches, BATCHES, sizeof *batches, compare);
    return 1e6 * batches[BATCHES / 2];
}

void *buffer_create(size_t size)
{
    void *buffer =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (buffer == MAP_FAILED)
        die("no memory for a buffer of %zu bytes", size);
    return buffer;
}

void buffer_destroy(void *buffer, size_t size)
{
    munmap(buffer, size);
}

/* No byte is 0, and no two words near each other are alike. */
static uint64_t pattern_word(size_t at, int seed)
{
    return (at + 1 + 2 * (uint64_t)seed) * 0x9e3779b97f4a7c15U | 0x0101010101010101U;
}

void pattern_fill(unsigned char *buffer, size_t size, int seed)
{
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        memcpy(buffer + at, &(uint64_t){pattern_word(at, seed)}, 8);
    memcpy(buffer + at, &(uint64_t){pattern_word(at, seed)}, size - at);
}

bool pattern_holds(const unsigned char *buffer, size_t size, int seed)
{
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        if (memcmp(buffer + at, &(uint64_t){pattern_word(at, seed)}, 8) != 0)
            return false;
    return memcmp(buffer + at, &(uint64_t){pattern_word(at, seed)}, size - at) == 0;
}

static cpu_set_t allowed; /* before pin_to_processor */

void pin_to_processor(int index)
{
    cpu_set_t chosen;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
        return;
    CPU_ZERO(&chosen);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && index-- == 0)
            CPU_SET(cpu, &chosen);
    if (sched_setaffinity(0, sizeof chosen, &chosen) != 0)
        die("cannot bind to a processor");
}

void unpin(void)
{
    if (CPU_COUNT(&allowed) > 0 && sched_setaffinity(0, sizeof allowed, &allowed) != 0)
        die("cannot leave a processor");
}
