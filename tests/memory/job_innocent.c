/*
 * Correct programs that release memory close to pending requests. An accusation would end the job.
 * Each rank sends to the next, and receives from the one before.
 */
// job: -n 2
// job: -n 2 --mca memory_in_use_check all
#include "check.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    LARGE = 128 * 1024,
    SMALL = 64,
    THREADS = 3,
    THREAD_ROUNDS = 40,
};

static int next, previous;
static char payload[LARGE];

/* The compiler can then neither drop a call nor take a later use for a mistake. */
static void (*volatile release)(void *) = free;
static void *(*volatile resize)(void *, size_t) = realloc;

static MPI_Request start_receive(void *buffer, int count, MPI_Datatype type)
{
    MPI_Request request;
    MPI_Irecv(buffer, count, type, previous, 0, MPI_COMM_WORLD, &request);
    return request;
}

/* Until the barrier no rank has sent, so every receive was pending all the while. */
static void finish_receive(MPI_Request request, const char *buffer, int size)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(payload, size, MPI_BYTE, next, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(!buffer || memcmp(buffer, payload, (size_t)size) == 0);
}

static char *map(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void completed_and_cancelled_requests(void)
{
    char *buffer = malloc(LARGE);
    finish_receive(start_receive(buffer, LARGE, MPI_BYTE), buffer, LARGE);
    release(buffer);

    buffer = malloc(LARGE);
    MPI_Request request = start_receive(buffer, LARGE, MPI_BYTE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    release(buffer);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* A reply tells that the send is over, though the library may not have learnt that yet. */
static void freed_request(void)
{
    static char incoming[LARGE];
    char *buffer = calloc(1, LARGE);
    MPI_Request request;
    MPI_Isend(buffer, LARGE, MPI_BYTE, next, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(incoming, LARGE, MPI_BYTE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    release(buffer);
}

static void inactive_persistent_requests(void)
{
    char *never_started = malloc(LARGE), *finished = malloc(LARGE);
    MPI_Request requests[2];
    MPI_Send_init(never_started, LARGE, MPI_BYTE, next, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(finished, LARGE, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Start(&requests[1]);
    finish_receive(requests[1], finished, LARGE);
    release(never_started);
    release(finished);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void sends_that_were_copied(void)
{
    static char attached[LARGE + MPI_BSEND_OVERHEAD], incoming[LARGE];
    char *buffered = calloc(1, LARGE), *eager = calloc(1, SMALL);
    MPI_Request request;
    MPI_Buffer_attach(attached, sizeof(attached));
    MPI_Bsend(buffered, LARGE, MPI_BYTE, next, 0, MPI_COMM_WORLD);
    MPI_Isend(eager, SMALL, MPI_BYTE, next, 0, MPI_COMM_WORLD, &request);
    release(buffered);
    release(eager);
    MPI_Barrier(MPI_COMM_WORLD);

    for (int i = 0; i < 2; i++)
        MPI_Recv(incoming, LARGE, MPI_BYTE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int size;
    MPI_Buffer_detach((void *)&buffered, &size);
}

static int by_address(const void *one, const void *other)
{
    return *(char *const *)one > *(char *const *)other ? 1 : -1;
}

static void allocate_in_order(char *blocks[3], size_t size)
{
    for (int i = 0; i < 3; i++)
        blocks[i] = malloc(size);
    qsort((void *)blocks, 3, sizeof(blocks[0]), by_address);
}

static void block_in_a_hole_of_the_type(void)
{
    char *blocks[3];
    MPI_Aint places[2];
    MPI_Datatype type;
    allocate_in_order(blocks, LARGE / 2);
    MPI_Get_address(blocks[0], &places[0]);
    MPI_Get_address(blocks[2], &places[1]);
    MPI_Type_create_hindexed_block(2, LARGE / 2, places, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Request request = start_receive(MPI_BOTTOM, 1, type);
    MPI_Type_free(&type);
    release(blocks[1]);
    finish_receive(request, NULL, LARGE);
    release(blocks[0]);
    release(blocks[2]);
}

static void pages_between_the_elements(void)
{
    char *pages = map((size_t)2 * LARGE);
    MPI_Datatype half, spaced;
    MPI_Type_contiguous(LARGE / 2, MPI_BYTE, &half);
    MPI_Type_create_resized(half, 0, LARGE, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Request request = start_receive(pages, 2, spaced);
    CHECK_EQ(munmap(pages + LARGE / 2, LARGE / 2), 0);
    CHECK_EQ(munmap(pages + LARGE + LARGE / 2, LARGE / 2), 0);
    finish_receive(request, NULL, LARGE);
    munmap(pages, LARGE / 2);
    munmap(pages + LARGE, LARGE / 2);
    MPI_Type_free(&half);
    MPI_Type_free(&spaced);
}

static void neighbours_on_the_same_page(int size)
{
    char *blocks[3];
    allocate_in_order(blocks, (size_t)size);
    MPI_Request request = start_receive(blocks[1], size, MPI_BYTE);
    release(blocks[0]);
    release(resize(blocks[2], (size_t)size * 4));
    release(NULL);
    finish_receive(request, blocks[1], size);
    release(blocks[1]);
}

static void adjoining_pages_and_calls_that_fail(void)
{
    char *pages = map((size_t)3 * LARGE), *buffer = pages + LARGE;
    MPI_Request request = start_receive(buffer, LARGE, MPI_BYTE);
    CHECK_EQ(munmap(pages, LARGE), 0);
    CHECK_EQ(munmap(buffer + LARGE, LARGE), 0);
#ifndef __SANITIZE_THREAD__ /* which stops at a bad address itself */
    CHECK_EQ(munmap(buffer + 1, LARGE), -1);
    CHECK_EQ(munmap(buffer, 0), -1);
#endif
    finish_receive(request, buffer, LARGE);
    munmap(buffer, LARGE);
}

/* Only where realloc is known to leave a shrinking block in place, as glibc's does. */
static void realloc_that_keeps_the_buffer(void)
{
    char *trial = malloc((size_t)4 * LARGE), *shrunk = resize(trial, LARGE);
    char *buffer = malloc((size_t)4 * LARGE);
    MPI_Request request = start_receive(buffer, LARGE, MPI_BYTE);
    if (shrunk == trial) {
        volatile size_t absurd = PTRDIFF_MAX;
        CHECK(resize(buffer, (size_t)4 * LARGE) == buffer);
        CHECK(resize(buffer, LARGE) == buffer);
        CHECK(!resize(buffer, absurd));
        CHECK(!reallocarray(NULL, absurd, 4) && errno == ENOMEM);
    }
    finish_receive(request, buffer, LARGE);
    release(shrunk);
    release(buffer);
}

static void forked_child_frees_its_copy(void)
{
    char *buffer = malloc(LARGE);
    MPI_Request request = start_receive(buffer, LARGE, MPI_BYTE);
    pid_t child = fork();
    if (child == 0) {
        release(buffer);
        _exit(0);
    }
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
    finish_receive(request, buffer, LARGE);
    release(buffer);
}

/* Each thread's blocks become other threads' buffers as soon as it lets them go. */
static void *trade_blocks(void *argument)
{
    int tag = *(int *)argument;
    for (int round = 0; round < THREAD_ROUNDS; round++) {
        char *buffer = malloc(LARGE / 2);
        MPI_Request request;
        MPI_Irecv(buffer, LARGE / 2, MPI_BYTE, 0, tag, MPI_COMM_SELF, &request);
        release(resize(malloc(LARGE / 2), LARGE));
        MPI_Send(payload, LARGE / 2, MPI_BYTE, 0, tag, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        release(resize(buffer, (size_t)2 * LARGE));
    }
    return NULL;
}

static void other_threads(void)
{
    pthread_t threads[THREADS];
    int tags[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK_EQ(pthread_create(&threads[i], NULL, trade_blocks, &tags[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    /* One heap, with no block mapped by itself, puts blocks side by side. */
    mallopt(M_MMAP_THRESHOLD, 8 * LARGE);
    mallopt(M_ARENA_MAX, 1);
    int provided, rank, ranks;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    for (int i = 0; i < LARGE; i++)
        payload[i] = (char)(i % 251);

    completed_and_cancelled_requests();
    freed_request();
    inactive_persistent_requests();
    sends_that_were_copied();
    block_in_a_hole_of_the_type();
    pages_between_the_elements();
    neighbours_on_the_same_page(SMALL);
    neighbours_on_the_same_page(LARGE);
    adjoining_pages_and_calls_that_fail();
    realloc_that_keeps_the_buffer();
    forked_child_frees_its_copy();
    other_threads();
    MPI_Finalize();
    return 0;
}
