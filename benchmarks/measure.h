/*
 * What the benchmark programs share: naming a row, timing it, and making and checking its data.
 * Nothing here uses MPI.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PAGE 4096

/* Written KIND[/SIZE[+OFFSET]][@RANKS]. The offset moves the buffers off a page boundary. */
struct row {
    const char *name;
    char kind[32];
    size_t size, offset;
};

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What row_print() puts after a value: see crossing.h. */
extern const char *row_placement;

struct row row_parse(const char *name);
void row_print(const struct row *row, double value);

/* How many messages a stream keeps in flight. */
int row_window(const struct row *row);

double now(void);

/*
 * Microseconds for one iteration, found in about `budget` seconds. `run` does that many
 * iterations and returns the seconds that they took, the same in every process.
 */
double measure(double (*run)(long iterations), double budget);
/* Runs ever more iterations, until it can tell how many fill a batch of so many seconds. */
long warm_up(double (*run)(long iterations), double batch);

/* Zeroed, page-aligned and touched. */
void *buffer_create(size_t size);
void buffer_destroy(void *buffer, size_t size);

void pattern_fill(unsigned char *buffer, size_t size, int seed);
bool pattern_holds(const unsigned char *buffer, size_t size, int seed);

/* Keeps this process on one of the processors that it may use, unless it has only one. */
void pin_to_processor(int index);
void unpin(void);
