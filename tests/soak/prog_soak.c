/*
 * prog_soak SECONDS: each of several threads passes checked messages of random sizes round the
 * ranks, in random modes, from buffers that keep coming and going. Memory must be flat after the
 * first half. Each rank first prints its process id.
 */
#include "footprint.h"
#include "mpi/p2p.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

enum {
    THREADS = 3,
    WINDOW = 4,
    ROUNDS_AT_A_TIME = 8,
    GROWTH_MIB = 16
};

struct buffer {
    unsigned char *bytes;
    int length, source;
};

static struct buffer buffer_create(int length, unsigned *seed)
{
    struct buffer buffer = {NULL, length, rand_r(seed) % 3};
    if (buffer.source == 0)
        buffer.bytes = malloc((size_t)length);
    else if (buffer.source == 1)
        MPI_Alloc_mem(length, MPI_INFO_NULL, &buffer.bytes);
    else
        buffer.bytes =
            mmap(NULL, (size_t)length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return buffer;
}

static void buffer_free(struct buffer buffer)
{
    if (buffer.source == 0)
        free(buffer.bytes);
    else if (buffer.source == 1)
        MPI_Free_mem(buffer.bytes);
    else
        munmap(buffer.bytes, (size_t)buffer.length);
}

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    unsigned shared_seed, own_seed; /* the first runs alike on every rank */
    unsigned messages;
    double seconds;
};

static void pass_window(struct worker *worker)
{
    struct buffer out[WINDOW], in[WINDOW];
    MPI_Request requests[2 * WINDOW];
    int distance = rand_r(&worker->shared_seed) % size;
    int to = (rank + distance) % size, from = (rank + size - distance) % size;

    for (int i = 0; i < WINDOW; i++) {
        int most = 2 << rand_r(&worker->shared_seed) % 21;
        int length = 1 + rand_r(&worker->shared_seed) % most;
        out[i] = buffer_create(length, &worker->own_seed);
        in[i] = buffer_create(length, &worker->own_seed);
        for (int at = 0; at < length; at++)
            out[i].bytes[at] = pattern_byte(worker->messages + (unsigned)(i + rank), (size_t)at);
        (rand_r(&worker->own_seed) % 4 ? MPI_Isend : MPI_Issend)(out[i].bytes, length, MPI_BYTE, to,
                                                                 i, worker->comm, &requests[i]);
        MPI_Irecv(in[i].bytes, length, MPI_BYTE, from,
                  rand_r(&worker->own_seed) % 2 ? i : MPI_ANY_TAG, worker->comm,
                  &requests[WINDOW + i]);
    }
    MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < WINDOW; i++) {
        CHECK(pattern_holds(in[i].bytes, worker->messages + (unsigned)(i + from),
                            (size_t)in[i].length));
        buffer_free(in[i]);
        buffer_free(out[i]);
    }
    worker->messages += WINDOW;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    double end = MPI_Wtime() + worker->seconds;
    for (int go_on = true; go_on;) {
        for (int round = 0; round < ROUNDS_AT_A_TIME; round++)
            pass_window(worker);
        MPI_Comm fresh;
        MPI_Comm_dup(worker->comm, &fresh);
        MPI_Comm_free(&worker->comm);
        worker->comm = fresh;
        go_on = MPI_Wtime() < end;
        MPI_Allreduce(MPI_IN_PLACE, &go_on, 1, MPI_INT, MPI_LAND, worker->comm);
    }
    return NULL;
}

/* What the allocator merely keeps for reuse is not growth. */
static long settled_footprint(struct worker *workers)
{
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    malloc_trim(0);
    return footprint();
}

int main(int argc, char **argv)
{
    struct worker workers[THREADS];
    CHECK_EQ(argc, 2);
    start_job(MPI_THREAD_MULTIPLE);
    printf("%d\n", getpid());
    fflush(stdout);
    for (unsigned i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){
            .shared_seed = i, .own_seed = 1000 * i + (unsigned)rank, .seconds = atof(argv[1]) / 2};
        MPI_Comm_dup(WORLD, &workers[i].comm);
    }

    long half_way = settled_footprint(workers), at_end = settled_footprint(workers);
    CHECK_GROWTH_BELOW(half_way, GROWTH_MIB);
    unsigned long messages = 0;
    for (int i = 0; i < THREADS; i++) {
        messages += workers[i].messages;
        MPI_Comm_free(&workers[i].comm);
    }
    printf("rank %d checked %lu messages, and held %ld KiB half way and %ld at the end\n", rank,
           messages, half_way, at_end);
    MPI_Finalize();
    return 0;
}
