/*
 * What the point-to-point tests share.
 */
#pragma once

#include "check.h"

#include <stdbool.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

/* Too many bytes for any transport to send before the receive is posted. */
enum {
    LARGE = 300 * 1000
};

static int rank, size, next, previous;

static inline void start_job(int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    CHECK(provided >= thread_level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
}

static inline void return_errors(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

/* No two nearby offsets or seeds give the same run of bytes. */
static inline unsigned char pattern_byte(unsigned seed, size_t offset)
{
    return (unsigned char)(((offset + 1) * 2654435761U + seed * 40503ULL * 65537) >> 21);
}

static inline unsigned char *pattern_create(unsigned seed, size_t length)
{
    unsigned char *bytes = malloc(length + 1);
    CHECK(bytes);
    for (size_t i = 0; i < length; i++)
        bytes[i] = pattern_byte(seed, i);
    return bytes;
}

static inline bool pattern_holds(const unsigned char *bytes, unsigned seed, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] != pattern_byte(seed, i))
            return false;
    }
    return true;
}

static inline bool status_is(const MPI_Status *status, int source, int tag, int bytes)
{
    int count, cancelled;
    MPI_Get_count(status, MPI_BYTE, &count);
    MPI_Test_cancelled(status, &cancelled);
    return status->MPI_SOURCE == source && status->MPI_TAG == tag && count == bytes && !cancelled;
}

static inline bool is_complete(MPI_Request request)
{
    int flag;
    MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    return flag;
}

static inline bool has_message(int source, int tag)
{
    int flag;
    MPI_Iprobe(source, tag, WORLD, &flag, MPI_STATUS_IGNORE);
    return flag;
}

/* Every second byte of the buffer. */
static inline MPI_Datatype strided_byte_create(void)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Zeroed words that every rank sees, for ranks that must keep in step without an MPI call. */
static inline _Atomic int *shared_words_create(int count, MPI_Win *window)
{
    _Atomic int *words;
    MPI_Aint bytes = rank == 0 ? count * (MPI_Aint)sizeof *words : 0;
    int unit;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, WORLD, &words, window);
    MPI_Win_shared_query(*window, 0, &bytes, &unit, &words);
    for (int i = 0; rank == 0 && i < count; i++)
        words[i] = 0;
    MPI_Barrier(WORLD);
    return words;
}
