/*
 * A rank's messages to itself: a queue of fragments, and gets that are plain copies.
 */
#include "btl/btl.h"

#include "mpool/freelist.h"
#include "runtime/job.h"
#include "runtime/teardown.h"
#include "runtime/wait.h"
#include "util/list.h"

#include <string.h>

/* Past this many queued bytes a sender waits, so that a long pipeline takes little memory. */
#define QUEUE_LIMIT (256 * KIB)

/* A fragment, or a finished get that poll() has yet to report. */
struct self_item {
    struct list node;
    struct btl_copy *copy;
    size_t length;
    char fragment[];
};

static struct btl_endpoint endpoint = {
    .btl = &btl_self,
    .whole_limit = 64 * KIB,
    .eager_limit = 64 * KIB,
    .piece = SIZE_MAX,
};

static btl_deliver_fn *deliver;
static struct list queue = LIST_INIT(queue);
static size_t queued_bytes;

static struct self_item *item_append(struct btl_copy *copy, size_t length)
{
    struct self_item *item = mpool_freelist_alloc(sizeof *item + length);
    item->copy = copy;
    item->length = length;
    list_append(&queue, &item->node);
    queued_bytes += sizeof *item + length;
    /* Another thread may be asleep, waiting for just this. */
    runtime_wait_wake();
    return item;
}

static void item_free(struct self_item *item)
{
    list_remove(&item->node);
    queued_bytes -= sizeof *item + item->length;
    mpool_freelist_free(item, sizeof *item + item->length);
}

static void self_close(void)
{
    LIST_EACH (node, &queue)
        item_free(CONTAINER_OF(node, struct self_item, node));
}

static enum status self_open(btl_deliver_fn *deliver_fragment, bool needed)
{
    (void)needed;
    deliver = deliver_fragment;
    endpoint.peer = runtime_job.rank;
    runtime_teardown_push("btl self", self_close);
    return STATUS_OK;
}

static struct btl_endpoint *self_endpoint(int peer)
{
    return peer == endpoint.peer ? &endpoint : NULL;
}

static void *self_send_begin(struct btl_endpoint *to, size_t length)
{
    (void)to;
    return queued_bytes < QUEUE_LIMIT ? item_append(NULL, length)->fragment : NULL;
}

static void self_send_commit(struct btl_endpoint *to, size_t length)
{
    (void)to;
    (void)length;
}

static bool self_poll(void)
{
    bool progressed = !list_empty(&queue);
    /* What the callbacks add goes behind the last item, and may wait for the next poll. */
    LIST_EACH (node, &queue) {
        struct self_item *item = CONTAINER_OF(node, struct self_item, node);
        if (item->copy)
            item->copy->done(item->copy, STATUS_OK);
        else
            deliver(endpoint.peer, item->fragment, item->length);
        item_free(item);
    }
    return progressed;
}

static enum status self_register(struct btl_endpoint *to, void *address, size_t length,
                                 unsigned access, struct btl_region *region)
{
    (void)to;
    (void)length;
    (void)access;
    *region = (struct btl_region){.key.address = (uintptr_t)address};
    return STATUS_OK;
}

static void self_get(struct btl_endpoint *from, struct btl_copy *copy)
{
    (void)from;
    memmove(copy->address, (const void *)(uintptr_t)copy->remote.address, copy->length);
    item_append(copy, 0);
}

const struct btl btl_self = {
    .name = "self",
    .open = self_open,
    .endpoint = self_endpoint,
    .send_begin = self_send_begin,
    .send_commit = self_send_commit,
    .send = btl_send_in_steps,
    .poll = self_poll,
    .register_memory = self_register,
    .get = self_get,
};
