/*
 * Accesses whose target is one run of bytes, which need not be cut into messages.
 *
 * On a host, the origin copies by CMA if the target is computing. If the target is polling, a short
 * message is faster than the system call, and a long one is copied by both cores. Over verbs, the
 * origin asks once for the window's key, and from then on uses RDMA. Whatever cannot be registered
 * or reached goes as the payload of an ordinary message, straight between the two buffers.
 *
 * The operands of an accumulate go to a neighbour as a payload too, and it combines them straight
 * from the memory that they arrive in: see inbox.c.
 *
 * A program may replace the pages under its window, by madvise for example, and the key then names
 * the old ones. So beside each RDMA access to such memory the origin asks whether the key is still
 * good. If not, it repeats the access as a payload, and uses the key no more.
 */
#include "osc/internal.h"

#include "mpool/heap.h"
#include "runtime/stats.h"

/* One system call moves less than 2 GiB. */
#define COPY_MAX (1024 * MIB)
/* Other origins wait while a target takes in one accumulate, so a longer one goes in pieces. */
#define OPERANDS_MAX (4 * MIB)

static struct osc_buffer local_buffer(const struct osc_access *access)
{
    return access->op == OSC_PUT ? access->origin : access->result;
}

static uint64_t first_offset(const struct osc_access *access)
{
    return access->offset + (uint64_t)access->type->true_lb;
}

static struct btl_key key_at(const struct osc_target *target, uint64_t offset)
{
    return (struct btl_key){target->key.address + offset, target->key.token};
}

/* ---- As the payload of a message ---- */

static void payload_sent(struct pml_request *request)
{
    osc_operation_finish(osc_operation_of(request));
}

static void transfer_done(struct pml_request *request)
{
    osc_note_answers(osc_operation_of(request)->window, request->transfer.rank, 1);
    osc_operation_finish(osc_operation_of(request));
}

static void start_payload(struct osc_operation *operation)
{
    const struct osc_access *access = &operation->access;
    struct pml_transfer *transfer = &operation->request.transfer;
    bool gets = access->op == OSC_GET, combines = osc_is_atomic(access);
    transfer->count = (access->length + transfer->type->size - 1) / transfer->type->size;
    transfer->tag = gets ? OSC_TAG_GET_PAYLOAD : OSC_TAG_PUT_PAYLOAD;
    osc_send(operation->window, access->rank,
             &(struct osc_message){.kind = combines ? OSC_OPERANDS : OSC_BULK,
                                   .op = (uint8_t)access->op,
                                   .scalar = combines ? osc_scalar_of(access) : 0,
                                   .offset = first_offset(access),
                                   .name = access->length});
    osc_operation_start(operation, gets, gets ? transfer_done : payload_sent);
}

static void payload_served(struct pml_request *request)
{
    struct osc_operation *operation = osc_operation_of(request);
    if (request->transfer.tag == OSC_TAG_PUT_PAYLOAD)
        osc_send(operation->window, request->transfer.rank,
                 &(struct osc_message){.kind = OSC_ACK, .name = 1});
    osc_operation_free(operation);
}

void osc_bulk_serve(struct osc_window *window, int origin, const struct osc_message *message)
{
    struct osc_operation *operation = osc_operation_create(window, origin, 0);
    struct pml_transfer *transfer = &operation->request.transfer;
    transfer->buffer = osc_address(osc_own_part(window), message->offset);
    transfer->count = message->name;
    transfer->tag = message->op == OSC_PUT ? OSC_TAG_PUT_PAYLOAD : OSC_TAG_GET_PAYLOAD;
    osc_operation_start(operation, message->op == OSC_PUT, payload_served);
}

/* ---- By RDMA ---- */

static bool key_is_current(const struct osc_window *window)
{
    return window->registered_with && window->registered_with->btl->is_current(&window->region);
}

/* The registration lasts until the window is closed. */
void osc_bulk_send_key(struct osc_window *window, int origin)
{
    const struct osc_target *own = osc_own_part(window);
    struct btl_endpoint *endpoint = pml_endpoint(window->comm, origin);
    if (!window->registered_with && endpoint->btl->rdma &&
        endpoint->btl->register_memory(endpoint, own->memory, own->size,
                                       BTL_GET_SOURCE | BTL_PUT_TARGET,
                                       &window->region) == STATUS_OK)
        window->registered_with = endpoint;
    enum osc_key_state state = OSC_KEY_NONE;
    if (endpoint->btl->rdma && key_is_current(window))
        state = mpool_heap_owns(own->memory, own->size) ? OSC_KEY_LASTING : OSC_KEY_TO_CHECK;
    osc_send(window, origin,
             &(struct osc_message){.kind = OSC_KEY,
                                   .op = state,
                                   .offset = window->region.key.address,
                                   .name = window->region.key.token});
}

void osc_bulk_check_key(struct osc_window *window, int origin, const struct osc_message *question)
{
    osc_send(window, origin,
             &(struct osc_message){.kind = OSC_KEY_CHECKED,
                                   .refused = !key_is_current(window),
                                   .name = question->name});
}

static bool key_is_answered(void *target)
{
    return ((const struct osc_target *)target)->key_state != OSC_KEY_ASKED;
}

static bool has_key(struct osc_window *window, int rank)
{
    struct osc_target *target = &window->targets[rank];
    if (target->key_state == OSC_KEY_UNASKED) {
        target->key_state = OSC_KEY_ASKED;
        osc_send(window, rank, &(struct osc_message){.kind = OSC_ASK_FOR_KEY});
    }
    osc_wait(window, rank, key_is_answered, target);
    return target->key_state != OSC_KEY_NONE;
}

static void after_copy(struct pml_request *request)
{
    struct osc_operation *operation = osc_operation_of(request);
    struct btl_endpoint *endpoint = pml_endpoint(operation->window->comm, operation->access.rank);
    btl_deregister(endpoint, &operation->copy.local);
    operation->copy.done = NULL;
    if (operation->copy_failed)
        start_payload(operation);
    else
        transfer_done(request);
}

static void note_outcome(struct osc_operation *operation, bool failed)
{
    operation->copy_failed |= failed;
    if (--operation->awaited > 0)
        return;
    operation->request.on_complete = after_copy;
    pml_complete_later(&operation->request);
}

static void copy_done(struct btl_copy *copy, enum status status)
{
    note_outcome(CONTAINER_OF(copy, struct osc_operation, copy), status != STATUS_OK);
}

void osc_bulk_key_checked(const struct osc_message *answer)
{
    struct osc_operation *operation = (struct osc_operation *)(uintptr_t)answer->name;
    if (answer->refused)
        operation->window->targets[operation->access.rank].key_state = OSC_KEY_NONE;
    note_outcome(operation, answer->refused);
}

static bool start_rdma(struct osc_operation *operation)
{
    struct osc_window *window = operation->window;
    const struct osc_access *access = &operation->access;
    struct osc_buffer buffer = local_buffer(access);
    if (window->covers || !buffer.type->contiguous ||
        !pml_endpoint(window->comm, access->rank)->btl->rdma || !has_key(window, access->rank))
        return false;

    /* If the question was the pair's first message, it may have moved them to another transport. */
    struct btl_endpoint *endpoint = pml_endpoint(window->comm, access->rank);
    if (!endpoint->btl->rdma)
        return false;
    struct btl_copy *copy = &operation->copy;
    bool puts = access->op == OSC_PUT;
    copy->address = datatype_first_byte(buffer.type, buffer.address);
    copy->length = access->length;
    copy->remote = key_at(&window->targets[access->rank], first_offset(access));
    if (endpoint->btl->register_memory(endpoint, copy->address, copy->length,
                                       puts ? BTL_PUT_SOURCE : BTL_GET_TARGET,
                                       &copy->local) != STATUS_OK)
        return false;
    copy->done = copy_done;
    bool checks = window->targets[access->rank].key_state == OSC_KEY_TO_CHECK;
    operation->copy_failed = false;
    operation->awaited = 1 + checks;
    runtime_stats.osc_rdma_bytes += access->length;
    (puts ? endpoint->btl->put : endpoint->btl->get)(endpoint, copy);
    if (checks)
        osc_send(window, access->rank,
                 &(struct osc_message){.kind = OSC_CHECK_KEY, .name = (uintptr_t)operation});
    return true;
}

/* ---- By CMA ---- */

static bool copy_now(struct osc_window *window, const struct osc_access *access)
{
    const struct osc_target *target = &window->targets[access->rank];
    struct osc_buffer buffer = local_buffer(access);
    if (!buffer.type->contiguous || !osc_bulk_prefers_cma(window, access))
        return false;

    struct btl_endpoint *endpoint = pml_endpoint(window->comm, access->rank);
    char *local = datatype_first_byte(buffer.type, buffer.address);
    for (size_t done = 0; done < access->length; done += COPY_MAX)
        if (!endpoint->btl->copy_now(endpoint, access->op == OSC_PUT, local + done,
                                     key_at(target, first_offset(access) + done),
                                     size_min(access->length - done, COPY_MAX)))
            return false;
    return true;
}

static struct osc_operation *begin(struct osc_window *window, const struct osc_access *access)
{
    struct osc_operation *operation = osc_operation_create(window, access->rank, 0);
    osc_operation_hold(operation, access);
    osc_expect_answer(window, access->rank);
    return operation;
}

bool osc_bulk_access(struct osc_window *window, const struct osc_access *access)
{
    if (copy_now(window, access)) {
        if (access->done)
            access->done(access->argument);
        return true;
    }
    if (access->length <= OSC_BULK_MIN)
        return false;
    struct osc_operation *operation = begin(window, access);
    if (!start_rdma(operation))
        start_payload(operation);
    return true;
}

/* Shared memory cuts a message at whole cache lines, and so between such elements. */
bool osc_bulk_accumulate(struct osc_window *window, const struct osc_access *access)
{
    if (access->result.type || access->length <= OSC_BULK_MIN || access->length > OPERANDS_MAX ||
        !window->targets[access->rank].presence ||
        CACHE_LINE % datatype_basic(access->type)->size != 0)
        return false;
    start_payload(begin(window, access));
    return true;
}
