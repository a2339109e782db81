/*
 * Assertions for tests that run as MPI jobs. One that fails says where and on which rank, and
 * ends the process with status 1, so that the launcher ends the job. They work at any time, also
 * before MPI_Init and after MPI_Finalize.
 */
#pragma once

#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition) check_true(!!(condition), #condition, __FILE__, __LINE__)

/* For integers, pointers and handles */
#define CHECK_EQ(actual, expected) \
    check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)

/* The error handler that `call` reaches must be MPI_ERRORS_RETURN. */
#define CHECK_CLASS(call, error_class) check_class(call, error_class, #call, __FILE__, __LINE__)

__attribute__((noreturn, format(printf, 3, 4))) static inline void
check_fail(const char *file, int line, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    const char *rank = getenv("PMIX_RANK");
    fflush(stdout);
    fprintf(stderr, "%s:%d: rank %s: %s\n", file, line, rank ? rank : "0", message);
    _exit(1);
}

static inline void check_true(int holds, const char *text, const char *file, int line)
{
    if (!holds)
        check_fail(file, line, "%s is false", text);
}

static inline void check_equal(long long actual, long long expected, const char *text,
                               const char *file, int line)
{
    if (actual != expected)
        check_fail(file, line, "%s is %lld, not %lld", text, actual, expected);
}

static inline void check_class(int code, int expected, const char *text, const char *file, int line)
{
    int actual = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        MPI_Error_class(code, &actual);
    if (actual != expected)
        check_fail(file, line, "%s gave error class %d, not %d", text, actual, expected);
}

/* Ends the test as skipped. Every rank calls it, outside MPI_Init and MPI_Finalize. */
__attribute__((noreturn)) static inline void check_skip(const char *reason)
{
    printf("SKIP: %s\n", reason);
    exit(77);
}
