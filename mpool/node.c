#include "mpool/node.h"

#include "mpool/file.h"
#include "mpool/segment.h"
#include "runtime/job.h"
#include "runtime/message.h"
#include "runtime/param.h"
#include "runtime/teardown.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TICKET_KEY "pinion.node"

/* The segment's first page. */
struct node_header {
    bool uses_sm; /* as the first rank does */
};

static struct mpool_segment segment = {.fd = -1, .listener = -1};

static void node_stop(void)
{
    mpool_segment_close(&segment);
}

static const char *advice(int error)
{
    switch (error) {
    case EMFILE:
        return "raise the limit on open files (ulimit -n)";
    case EFBIG:
        return "raise the limit on file size (ulimit -f)";
    case ECONNRESET:
    case EPIPE:
        return "another rank of this host has ended";
    case ECONNREFUSED:
    case EPERM:
        return "the ranks of a host must share one user and one network namespace";
    default:
        return "run fewer ranks on this host, or give the job more memory (ulimit -v)";
    }
}

static enum status fail(const char *step)
{
    int error = errno;
    /* If another rank has ended, the launcher should end the job first, and name the culprit. */
    if (error == ECONNRESET || error == ECONNREFUSED || error == EPIPE)
        sleep(2);
    runtime_warn("cannot %s this host's shared memory: %s; %s", step, strerror(error),
                 advice(error));
    return STATUS_FAILED;
}

enum status mpool_node_start(void)
{
    if (runtime_job.local_size > MPOOL_NODE_MAX_RANKS) {
        runtime_warn_job("%d ranks on one host are more than the limit of %d",
                         runtime_job.local_size, MPOOL_NODE_MAX_RANKS);
        return STATUS_FAILED;
    }
    runtime_teardown_push("node segment", node_stop);
    if (runtime_job.local_rank != 0)
        return STATUS_OK;

    struct mpool_ticket ticket;
    if (mpool_segment_create(&segment, sizeof(struct node_header), &ticket) != STATUS_OK ||
        mpool_segment_reserve(&segment, 0, segment.size) != STATUS_OK)
        return fail("create");
    ((struct node_header *)segment.base)->uses_sm = runtime_params_allow_btl("sm");
    return runtime_job_publish(TICKET_KEY, &ticket, sizeof ticket);
}

enum status mpool_node_join(void)
{
    int first = runtime_job.local_peers[0];
    if (runtime_job.local_rank == 0)
        return mpool_segment_serve(&segment, runtime_job.local_size - 1) == STATUS_OK
                   ? STATUS_OK
                   : fail("hand out");

    struct mpool_ticket ticket;
    if (runtime_job_fetch(first, TICKET_KEY, &ticket, sizeof ticket) != STATUS_OK) {
        runtime_warn("rank %d published no shared memory; is it linked with another MPI?", first);
        return STATUS_FAILED;
    }
    if (mpool_segment_attach(&segment, &ticket) != STATUS_OK)
        return fail("attach to");
    if (((struct node_header *)segment.base)->uses_sm != runtime_params_allow_btl("sm")) {
        runtime_warn("this rank and rank %d disagree on whether to use sm; "
                     "give every rank the same btl parameter",
                     first);
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

void *mpool_node_try_map(enum mpool_node_area area, size_t offset, size_t length)
{
    size_t page = (size_t)getpagesize();
    offset += page + area * size_round_up(MPOOL_NODE_SHARE * (size_t)runtime_job.local_size, page);

    return mpool_file_reserve(segment.fd, offset, length)
               ? mpool_file_map(segment.fd, offset, length, MAP_POPULATE)
               : NULL;
}

void *mpool_node_map(enum mpool_node_area area, size_t offset, size_t length, const char *what)
{
    void *base = mpool_node_try_map(area, offset, length);
    if (!base)
        runtime_fatal("cannot get %zu bytes of shared memory for %s: %s; %s", length, what,
                      strerror(errno), advice(errno));
    return base;
}
