/*
 * Making and closing a window, and finding out which ranks' parts can be mapped.
 */
#include "osc/internal.h"

#include "mpool/heap.h"
#include "runtime/alloc.h"
#include "runtime/job.h"
#include "runtime/message.h"

#include <stdlib.h>

void *osc_memory_alloc(size_t size, size_t alignment)
{
    return mpool_heap_alloc(
        runtime_job.local_size > 1 ? size_max(size, MPOOL_HEAP_SHARED_SIZE) : size, alignment);
}

void osc_window_open(struct osc_window *window)
{
    window->targets =
        runtime_alloc((size_t)window->comm->size, sizeof *window->targets, "a window");
    list_init(&window->busy);
    list_init(&window->operations);
    list_init(&window->tickets);
    osc_inbox_open(window);
}

void osc_window_share(struct osc_window *window, int rank, char *memory, size_t size, int64_t unit,
                      struct osc_control *control)
{
    struct osc_target *target = &window->targets[rank];
    target->size = size;
    target->unit = unit;
    target->mapped = true;
    target->memory = memory;
    target->control = control;
}

/* NULL unless that rank is another one on this host, behind a transport that shares memory. */
static struct btl_endpoint *neighbour(struct osc_window *window, int rank)
{
    if (rank == window->comm->rank ||
        runtime_job.local_rank_of[window->comm->routes[rank].peer] < 0)
        return NULL;
    struct btl_endpoint *endpoint = pml_endpoint(window->comm, rank);
    return endpoint->btl->map ? endpoint : NULL;
}

static struct btl_key key_for(struct btl_endpoint *endpoint, void *address, size_t length)
{
    struct btl_region region = {0};
    endpoint->btl->register_memory(endpoint, address, length, BTL_GET_SOURCE | BTL_PUT_TARGET,
                                   &region);
    return region.key;
}

struct osc_card osc_window_describe(struct osc_window *window, char *memory, size_t size,
                                    int64_t unit)
{
    struct osc_presence *presence = osc_presence_retain();
    window->own_control = osc_memory_alloc(sizeof *window->own_control, 0);
    if (!window->own_control)
        runtime_fatal("out of memory: cannot make a window");
    *window->own_control = (struct osc_control){0};
    osc_window_share(window, window->comm->rank, memory, size, unit, window->own_control);

    struct osc_card card = {.size = size, .unit = unit};
    struct btl_endpoint *endpoint = NULL;
    for (int rank = 0; rank < window->comm->size && !endpoint; rank++)
        endpoint = neighbour(window, rank);
    if (endpoint) {
        card.memory = key_for(endpoint, memory, size);
        card.control = key_for(endpoint, window->own_control, sizeof *window->own_control);
        card.presence = key_for(endpoint, presence, sizeof *presence);
    }
    return card;
}

static void map_part(struct osc_window *window, struct osc_target *target,
                     struct btl_endpoint *endpoint, const struct osc_card *card)
{
    target->key = card->memory;
    target->control = endpoint->btl->map(endpoint, card->control, sizeof *target->control);
    target->presence = endpoint->btl->map(endpoint, card->presence, sizeof *target->presence);
    target->memory = endpoint->btl->map(endpoint, card->memory, card->size);
    target->mapped = target->control && !window->covers && (target->memory || card->size == 0);
}

bool osc_window_connect(struct osc_window *window, const struct osc_card *cards)
{
    bool all_mapped = true;
    for (int rank = 0; rank < window->comm->size; rank++) {
        struct osc_target *target = &window->targets[rank];
        struct btl_endpoint *endpoint = neighbour(window, rank);
        target->size = cards[rank].size;
        target->unit = cards[rank].unit;
        if (endpoint)
            map_part(window, target, endpoint, &cards[rank]);
        all_mapped &= target->mapped;
    }
    return all_mapped;
}

void osc_window_serve(struct osc_window *window)
{
    window->served = true;
    osc_server_retain();
}

static bool is_idle(void *argument)
{
    const struct osc_window *window = argument;
    return list_empty(&window->operations) && !window->granter.on_complete;
}

void osc_window_drain(struct osc_window *window)
{
    pml_wait_until(is_idle, window);
}

/* What is left here was left by a program that finalized in the middle of an epoch. */
static void discard_operations(struct osc_window *window)
{
    LIST_EACH (node, &window->operations) {
        struct osc_operation *operation = CONTAINER_OF(node, struct osc_operation, node);
        if (!operation->holds_buffer) {
            osc_operation_free(operation);
            continue;
        }
        if (operation->copy.done) {
            struct btl_endpoint *endpoint = pml_endpoint(window->comm, operation->access.rank);
            btl_deregister(endpoint, &operation->copy.local);
        }
        operation->access.done = NULL;
        osc_operation_finish(operation);
    }
}

void osc_window_close(struct osc_window *window)
{
    osc_inbox_close(window);
    osc_locks_discard(window);
    discard_operations(window);
    if (window->registered_with)
        btl_deregister(window->registered_with, &window->region);
    if (window->served)
        osc_server_release();
    if (window->own_control) {
        mpool_heap_free(window->own_control);
        osc_presence_release();
    }
    free(window->targets);
}
