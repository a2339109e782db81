/*
 * prog_faulty RANK NUMBER: a job that starts, transfers and stops, in which that rank's NUMBERth
 * call for a resource fails. It then prints "failing NAME". The program's own definitions of those
 * calls hide the real ones, and count only the calls that come straight from the library, and
 * whose names start with $FAULTY_PREFIX.
 */
// flags: -rdynamic -ldl
#include "mpi/p2p.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>

static const void *library;
static const char *prefix;
static atomic_int calls_left;

static bool fails(const char *name, void *caller)
{
    struct dl_find_object object;
    if (calls_left <= 0 || _dl_find_object(caller, &object) != 0 ||
        object.dlfo_map_start != library || strncmp(name, prefix, strlen(prefix)) != 0 ||
        --calls_left != 0)
        return false;
    char line[64];
    CHECK(write(STDOUT_FILENO, line, (size_t)snprintf(line, sizeof line, "failing %s\n", name)) >
          0);
    errno = ENOMEM;
    return true;
}

/*
 * Each of these calls takes at most seven arguments, all in whole words, so one prototype serves.
 * `real` is evaluated only if the call goes through.
 */
typedef long call_fn(long, long, long, long, long, long, long);
#define FAULTY_VIA(name, failure, real)                                        \
    call_fn faulty_##name __asm__(#name);                                      \
    long faulty_##name(long a, long b, long c, long d, long e, long f, long g) \
    {                                                                          \
        if (fails(#name, __builtin_return_address(0)))                         \
            return (failure);                                                  \
        return (real)(a, b, c, d, e, f, g);                                    \
    }
#define FAULTY(name, failure) FAULTY_VIA(name, failure, (call_fn *)dlsym(RTLD_NEXT, #name))

/* dlsym may allocate, so it cannot be what finds the allocator. */
call_fn __libc_malloc, __libc_calloc, __libc_realloc;

/* clang-format off */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
FAULTY_VIA(malloc, 0, __libc_malloc) FAULTY_VIA(calloc, 0, __libc_calloc)
FAULTY_VIA(realloc, 0, __libc_realloc) FAULTY(posix_memalign, ENOMEM) FAULTY(mmap, -1)
FAULTY(pthread_create, EAGAIN)
#endif
FAULTY(tsearch, 0) FAULTY(memfd_create, -1) FAULTY(fallocate, -1) FAULTY(getrandom, -1)
FAULTY(socket, -1) FAULTY(bind, -1) FAULTY(accept4, -1) FAULTY(connect, -1) FAULTY(sendmsg, -1)
FAULTY(recvmsg, -1) FAULTY(eventfd, -1) FAULTY(epoll_create1, -1) FAULTY(pipe2, -1)
FAULTY(process_vm_readv, -1) FAULTY(process_vm_writev, -1)

FAULTY(PMIx_Init, -1) FAULTY(PMIx_Get, -1) FAULTY(PMIx_Put, -1) FAULTY(PMIx_Commit, -1)
FAULTY(PMIx_Fence, -1) FAULTY(PMIx_Register_event_handler, -1) FAULTY(PMIx_Finalize, -1)

FAULTY(ibv_open_device, 0) FAULTY(ibv_alloc_pd, 0) FAULTY(ibv_create_comp_channel, 0)
FAULTY(ibv_create_cq, 0) FAULTY(ibv_create_srq, 0) FAULTY(ibv_create_qp, 0)
FAULTY(ibv_modify_qp, ENOMEM) FAULTY(ibv_create_ah, 0)
FAULTY(ibv_reg_mr, 0) FAULTY(ibv_reg_mr_iova2, 0)
    /* clang-format on */

    static void exchange(unsigned char *out, int length, MPI_Datatype type, int stride)
{
    unsigned char *in = calloc((size_t)stride, (size_t)length);
    MPI_Request request;
    for (int i = 0; i < length; i++)
        out[i] = pattern_byte((unsigned)rank, (size_t)i);
    MPI_Isend(out, length, MPI_BYTE, next, 0, WORLD, &request);
    MPI_Probe(previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(in, length, type, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < length; i++)
        CHECK_EQ(in[i * stride], pattern_byte((unsigned)previous, (size_t)i));
    free(in);
}

static void transfer(void)
{
    enum {
        IN_PIECES = 1200 * 1000
    };
    unsigned char *plain = malloc(IN_PIECES), *special;
    MPI_Datatype strided = strided_byte_create();
    MPI_Alloc_mem(LARGE, MPI_INFO_NULL, &special);
    exchange(plain, 8, MPI_BYTE, 1);
    exchange(plain, 5000, MPI_BYTE, 1);
    exchange(plain, 50000, strided, 2);
    exchange(plain, IN_PIECES, MPI_BYTE, 1);
    exchange(special, LARGE, MPI_BYTE, 1);
    MPI_Free_mem(special);
    MPI_Type_free(&strided);
    free(plain);

    int sum;
    MPI_Request request;
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(sum, size * (size - 1) / 2);
}

int main(int argc, char **argv)
{
    struct dl_find_object object;
    CHECK_EQ(argc, 3);
    CHECK_EQ(_dl_find_object(dlsym(RTLD_NEXT, "PMPI_Init"), &object), 0);
    library = object.dlfo_map_start;
    prefix = getenv("FAULTY_PREFIX") ? getenv("FAULTY_PREFIX") : "";
    const char *own_rank = getenv("PMIX_RANK");
    if (own_rank && strcmp(own_rank, argv[1]) == 0)
        calls_left = atoi(argv[2]);

    start_job(MPI_THREAD_SINGLE);
    transfer();
    MPI_Finalize();
    calls_left = 0;
    puts("right");
    return 0;
}
