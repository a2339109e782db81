/*
 * Start-up, and the transport's table.
 */
#include "btl/sm/sm.h"

#include "runtime/alloc.h"
#include "runtime/teardown.h"
#include "util/membarrier.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A shorter fragment of a long message costs more than it lets the receiver start early. */
#define FRAGMENT_MIN (8 * KIB)

static void sm_close(void)
{
    runtime_wait_share(NULL, NULL);
    for (int i = 0; i < runtime_job.local_size; i++) {
        struct sm_peer *peer = sm.peers[i];
        if (!peer)
            continue;
        sm_get_discard(peer);
        if (peer->in.ring)
            munmap(peer->in.ring, ring_footprint(peer->in.mask + 1));
        for (int j = 0; j < SM_CHOOSERS; j++)
            free(peer->choosers[j]);
        free(peer);
    }
    free(sm.peers);
    sm_unmap_all();
}

static enum status sm_open(btl_deliver_fn *deliver, bool needed)
{
    if (!needed || runtime_job.local_size == 1)
        return STATUS_UNAVAILABLE;

    sm.deliver = deliver;
    sm.peers =
        runtime_alloc((size_t)runtime_job.local_size, sizeof(struct sm_peer *), "neighbours");
    runtime_teardown_push("btl sm", sm_close);
    return STATUS_OK;
}

static enum status sm_join(void)
{
    sm_map_host();
    sm.own->feels_barriers = util_membarrier_register();
    syscall(SYS_getcpu, NULL, &sm.own->numa_node, NULL);
    sm_direct_init();
    runtime_wait_share(&sm.own->bell, &sm.host->sleeping_ranks);
    return STATUS_OK;
}

static struct btl_endpoint *sm_endpoint(int peer)
{
    int local_rank = runtime_job.local_rank_of[peer];
    return local_rank >= 0 ? &sm_peer_for(local_rank)->endpoint : NULL;
}

static void sm_send_commit(struct btl_endpoint *endpoint, size_t length)
{
    sm_publish(sm_peer_of(endpoint), SM_FRAGMENT, length);
}

static size_t sm_cut_message(size_t length)
{
    return sm_cut(length, FRAGMENT_MIN, SM_PAYLOAD_MAX);
}

const struct btl btl_sm = {
    .name = "sm",
    .open = sm_open,
    .join = sm_join,
    .endpoint = sm_endpoint,
    .send_begin = sm_reserve,
    .send_commit = sm_send_commit,
    .send = sm_send,
    .cut = sm_cut_message,
    .copy_in = sm_copy_in,
    .copy_out = sm_copy_out,
    .expect = sm_expect,
    .lend = sm_lend,
    .borrow = sm_borrow,
    .poll = sm_poll,
    .arm = sm_arm,
    .register_memory = sm_register,
    .get = sm_get,
    .map = sm_map,
    .copy_now = sm_copy_now,
};
