/*
 * The transport for every peer that the others do not reach: its start, its end, and its table.
 *
 *   address    this host's interfaces and port, and the order in which to try a peer's
 *   connector  the thread that listens, dials and shakes hands
 *   stream     the connections, and when to poll them
 *   send       frames out
 *   receive    frames in
 *
 * Behind a working adapter it stands by: it holds a port, and listens only if some peer may call.
 */
#include "btl/select.h"
#include "btl/tcp/connector.h"
#include "btl/tcp/stream.h"
#include "runtime/job.h"
#include "runtime/message.h"
#include "runtime/pmix.h"
#include "runtime/teardown.h"

#define ADDRESS_KEY "pinion.tcp"

/*
 * A get saves the sender a copy, but keeps it waiting until the peer has everything. A shorter
 * message is put, and its send is over once the socket has it.
 */
#define LEAST_GET MIB

static void tcp_close(void)
{
    tcp_connector_stop();
    tcp_stream_fini();
    tcp_address_close();
}

static enum status tcp_open(btl_deliver_fn *deliver, bool needed)
{
    char why[TCP_WHY_SIZE];
    int socket =
        tcp_address_open(needed || btl_fallback_is_expected(), runtime_job_is_on_one_host(), why);
    if (socket < 0) {
        tcp_address_close();
        if (needed)
            runtime_warn("cannot use TCP, since %s", why);
        return needed ? STATUS_FAILED : STATUS_UNAVAILABLE;
    }
    tcp_stream_init(deliver);
    tcp_connector_init(socket);
    runtime_teardown_push("btl tcp", tcp_close);
    return runtime_pmix_publish(ADDRESS_KEY, &tcp_own, sizeof tcp_own);
}

static bool some_rank_relies_on_tcp(void)
{
    struct tcp_address remote;
    for (int peer = 0; peer < runtime_job.size; peer++)
        if (runtime_pmix_fetch(peer, ADDRESS_KEY, &remote, sizeof remote) == STATUS_OK &&
            remote.relied_on)
            return true;
    return false;
}

static enum status tcp_join(void)
{
    if (tcp_own.relied_on || btl_fallback_is_expected() ||
        runtime_job.size > BTL_MOST_RANKS_TO_ASK || some_rank_relies_on_tcp())
        tcp_connector_start();
    return STATUS_OK;
}

static struct btl_endpoint *tcp_endpoint(int peer)
{
    if (!tcp_stream_is_connected(peer)) {
        struct tcp_address remote;
        if (runtime_pmix_fetch(peer, ADDRESS_KEY, &remote, sizeof remote) != STATUS_OK)
            return NULL;
        tcp_connector_start();
        tcp_connector_dial(peer, &remote);
    }
    return tcp_stream_endpoint(peer);
}

static void tcp_linger(void)
{
    tcp_connector_stop();
    tcp_stream_say_goodbye();
}

static enum status tcp_register(struct btl_endpoint *endpoint, void *address, size_t length,
                                unsigned access, struct btl_region *region)
{
    (void)endpoint;
    *region = (struct btl_region){.key.address = (uintptr_t)address};
    return (access & BTL_GET_SOURCE) && length < LEAST_GET ? STATUS_UNAVAILABLE : STATUS_OK;
}

const struct btl btl_tcp = {
    .name = "tcp",
    .open = tcp_open,
    .join = tcp_join,
    .start_fallback = tcp_connector_start,
    .endpoint = tcp_endpoint,
    .send_begin = tcp_send_begin,
    .send_commit = tcp_send_commit,
    .send = btl_send_in_steps,
    .poll = tcp_poll,
    .arm = tcp_arm,
    .drained = tcp_drained,
    .linger = tcp_linger,
    .register_memory = tcp_register,
    .get = tcp_get,
    .put = tcp_put,
};
