/*
 * Sending: envelopes and eager payloads, and the queue of what waits for room at each peer.
 * Envelopes leave in the order of their sends, and a BTL keeps that order, which is all that MPI's
 * ordering rule needs.
 */
#include "pml/internal.h"

#include "btl/select.h"
#include "mpool/freelist.h"

/* As PML_SHORT_SENDS_TO_POLL, for the others. */
#define LONG_SENDS_TO_POLL 32

struct queued_control {
    struct list node;
    struct wire_control control;
};

/* The longest payload that goes with its envelope in one fragment. */
static size_t whole_limit(const struct btl_endpoint *endpoint)
{
    return size_min(endpoint->whole_limit, endpoint->eager_limit);
}

/* Of a message or piece of `length` bytes, how many go in each fragment. */
static size_t fragment_payload(const struct btl_endpoint *endpoint, size_t length)
{
    return endpoint->btl->cut ? endpoint->btl->cut(length) : endpoint->whole_limit;
}

static void load(const struct pml_request *request, size_t offset, void *bytes, size_t length)
{
    const struct pml_transfer *transfer = &request->transfer;
    if (!pml_transfer_is_contiguous(transfer))
        datatype_pack(transfer->type, transfer->buffer, offset, bytes, length);
    else
        btl_copy_in(request->peer->endpoint, bytes, pml_transfer_byte(transfer, offset), length);
}

NOINLINE void pml_listen_briefly(void)
{
    if (pml.nested)
        return;
    pml.nested = true;
    if (btl_poll_all()) {
        pml.retry = true;
        pml_wake_sleepers();
    }
    pml.nested = false;
}

bool pml_send_now(struct pml_comm *comm, enum pml_subcontext subcontext, int rank, int tag,
                  const void *data, size_t length)
{
    return pml_send_inline(pml_channel_of(comm, rank), pml_envelope(comm, subcontext, rank, tag),
                           data, length);
}

static bool send_data(struct pml_request *request, uint64_t piece, size_t offset, size_t length)
{
    struct btl_endpoint *endpoint = request->peer->endpoint;
    assert(length > 0 && offset + length <= request->length);
    struct wire_data *data = endpoint->btl->send_begin(endpoint, BTL_HEADER_SIZE + length);
    if (!data)
        return false;
    load(request, offset, (char *)data + BTL_HEADER_SIZE, length);
    *data = (struct wire_data){WIRE_DATA, piece};
    pml_trace("to", endpoint->peer, data, BTL_HEADER_SIZE + length);
    pml.other_fragments.sent += !runtime_job_is_outsider(endpoint->peer);
    endpoint->btl->send_commit(endpoint, BTL_HEADER_SIZE + length);
    return true;
}

bool pml_stream(struct pml_request *request, uint64_t piece, size_t *offset, size_t end)
{
    size_t step = fragment_payload(request->peer->endpoint, request->length);
    while (*offset < end) {
        size_t length = size_min(step, end - *offset);
        if (!send_data(request, piece, *offset, length))
            return false;
        *offset += length;
    }
    return true;
}

/* Sends the bytes before `request->offset`, back to front. True when all are out. */
static bool send_rest_of_eager(struct pml_request *request)
{
    size_t step = fragment_payload(request->peer->endpoint, request->length);
    while (request->offset > 0) {
        size_t length = (request->offset - 1) % step + 1;
        if (!send_data(request, 0, request->offset - length, length))
            return false;
        request->offset -= length;
    }
    return true;
}

/* Sends a request's first fragment: its header, the last `payload` bytes of its data, any note. */
static ALWAYS_INLINE bool send_envelope(struct pml_request *request, enum wire_kind kind,
                                        struct wire_rts *rts, size_t payload, size_t note)
{
    const struct pml_transfer *transfer = &request->transfer;
    struct btl_endpoint *endpoint = request->peer->endpoint;
    size_t header = kind == WIRE_EAGER ? sizeof rts->envelope : sizeof *rts;

    char *fragment = endpoint->btl->send_begin(endpoint, header + payload + note);
    if (!fragment)
        return false;
    rts->envelope =
        pml_envelope(transfer->comm, transfer->subcontext, transfer->rank, transfer->tag);
    rts->envelope.kind_and_generation += kind;
    request->offset = request->length - payload;
    load(request, request->offset, fragment + header, payload);
    memcpy(fragment, rts, header);
    if (unlikely(note))
        memcpy(fragment + header + payload, pml_observed_note(request), note);
    pml_trace("to", endpoint->peer, fragment, header + payload + note);
    endpoint->btl->send_commit(endpoint, header + payload + note);
    request->serial = pml_channels[request->peer->rank].sent++;
    return true;
}

static bool send_eager(struct pml_request *request)
{
    struct btl_endpoint *endpoint = request->peer->endpoint;
    struct wire_rts rts = {.length = request->length};
    bool whole = request->length <= whole_limit(endpoint);
    size_t payload = whole
                         ? request->length
                         : (request->length - 1) % fragment_payload(endpoint, request->length) + 1;

    if (!send_envelope(request, whole ? WIRE_EAGER : WIRE_BEGIN, &rts, payload, 0))
        return false;
    runtime_stats.pml_eager_sends++;
    request->state = PML_STREAMING;
    return true;
}

static bool is_eager(const struct pml_request *request)
{
    return !(request->transfer.flags & PML_SYNCHRONOUS) && !request->peer->throttled &&
           request->length <= request->peer->endpoint->eager_limit;
}

static bool send_offer(void *argument, struct btl_key loan)
{
    struct pml_request *request = argument;
    struct wire_rts rts = {.length = request->length, .source = loan, .flags = RTS_LENT};
    if (!send_envelope(request, WIRE_BEGIN, &rts, 0, 0))
        return false;
    runtime_stats.pml_eager_sends++;
    request->state = PML_STREAMING;
    return true;
}

/* The BTL polls meanwhile, and no handler may then send another message before this one's DATA. */
static void lend(struct pml_request *request)
{
    struct btl_endpoint *endpoint = request->peer->endpoint;
    if (!endpoint->btl->lend || pml.nested || !is_eager(request) ||
        !pml_transfer_is_contiguous(&request->transfer))
        return;
    pml.nested = true;
    if (endpoint->btl->lend(endpoint, pml_transfer_byte(&request->transfer, 0), request->length,
                            send_offer, request))
        request->offset = 0;
    pml.nested = false;
    if (request->state != PML_QUEUED) {
        pml.retry = true;
        pml_wake_sleepers();
    }
}

static bool send_rts(struct pml_request *request)
{
    const struct pml_transfer *transfer = &request->transfer;
    struct btl_endpoint *endpoint = request->peer->endpoint;
    struct wire_rts rts = {.length = request->length, .send = wire_name(request)};
    size_t note = transfer->flags & PML_NOTED ? PML_NOTE_SIZE : 0;
    bool small = request->length + note <= whole_limit(endpoint);

    if (request->length == 0 || (small && !request->peer->throttled)) {
        rts.flags = RTS_INLINE;
    } else if (!small && pml_transfer_is_contiguous(transfer) && endpoint->btl->register_memory) {
        /* Only once, however often the envelope finds no room. */
        if (!request->tried_to_register)
            request->registered = endpoint->btl->register_memory(
                                      endpoint, pml_transfer_byte(transfer, 0), request->length,
                                      BTL_GET_SOURCE | BTL_WHOLE, &request->region) == STATUS_OK;
        request->tried_to_register = true;
        rts.flags = RTS_PUTTABLE;
        if (request->registered) {
            rts.flags |= RTS_GETTABLE;
            rts.source = request->region.key;
        }
    }
    rts.flags |= note ? RTS_NOTED : 0;
    if (!send_envelope(request, WIRE_RTS, &rts, rts.flags & RTS_INLINE ? request->length : 0, note))
        return false;
    runtime_stats.pml_rendezvous_sends++;
    request->state = PML_RTS_SENT;
    return true;
}

/* Returns whether the peer's next send may have its turn. */
static bool send_advance(struct pml_request *request)
{
    if (request->state == PML_QUEUED &&
        !(is_eager(request) ? send_eager(request) : send_rts(request)))
        return false;
    return request->state == PML_RTS_SENT || send_rest_of_eager(request);
}

static void send_deregister(struct pml_request *request)
{
    struct btl_endpoint *endpoint = request->peer->endpoint;
    if (request->registered)
        btl_deregister(endpoint, &request->region);
    request->registered = false;
}

void pml_send_finish(struct pml_request *request)
{
    assert(request->is_send && !request->complete);
    list_remove(&request->link.node);
    send_deregister(request);
    request->state = PML_SENT;
    if (request->cancelling)
        pml_request_untrack(request);
    else
        pml_request_finish(request);
}

static bool control_try(struct btl_endpoint *endpoint, const struct wire_control *control)
{
    struct wire_control *fragment = endpoint->btl->send_begin(endpoint, sizeof *control);
    if (!fragment)
        return false;
    *fragment = *control;
    pml_trace("to", endpoint->peer, control, sizeof *control);
    pml.other_fragments.sent +=
        wire_is_counted_apart(control->kind) && !runtime_job_is_outsider(endpoint->peer);
    endpoint->btl->send_commit(endpoint, sizeof *control);
    return true;
}

static void control_free(struct queued_control *queued)
{
    list_remove(&queued->node);
    mpool_freelist_free(queued, sizeof *queued);
}

static bool flush_queues(struct pml_peer *peer)
{
    LIST_EACH (node, &peer->controls) {
        struct queued_control *queued = CONTAINER_OF(node, struct queued_control, node);
        if (!control_try(peer->endpoint, &queued->control))
            return false;
        control_free(queued);
    }
    LIST_EACH (node, &peer->sends) {
        struct pml_request *request = match_request_of(node);
        if (!send_advance(request))
            return false;
        if (request->state == PML_RTS_SENT) {
            list_remove(node);
            list_append(&pml.awaiting_fin, node);
        } else {
            pml_send_finish(request);
        }
    }
    return list_empty(&peer->pieces) || pml_rendezvous_flush(peer);
}

void pml_peer_defer(struct pml_peer *peer)
{
    pml_channels[peer->rank].inline_below = 0;
    pml.retry = true;
    if (list_empty(&peer->backlog_node))
        list_append(&pml.backlog, &peer->backlog_node);
    pml_wake_sleepers();
}

/* Nothing has left through a declined endpoint, so the queues move to the next as they are. */
static COLD void change_transport(struct pml_peer *peer)
{
    LIST_EACH (node, &peer->sends) {
        struct pml_request *request = match_request_of(node);
        send_deregister(request);
        request->tried_to_register = false;
    }
    peer->endpoint = pml_channels[peer->rank].endpoint = btl_endpoint_after(peer->endpoint);
}

void pml_peer_flush(struct pml_peer *peer)
{
    if (unlikely(peer->endpoint->declined))
        change_transport(peer);
    if (flush_queues(peer)) {
        list_remove(&peer->backlog_node);
        list_init(&peer->backlog_node);
        if (unlikely(peer->on_flushed))
            peer->on_flushed(peer->rank);
    }
    pml_channels[peer->rank].inline_below =
        list_empty(&peer->sends) && !peer->throttled && !pml_observer
            ? whole_limit(peer->endpoint) + 1
            : 0;
}

void pml_control_send(struct pml_peer *peer, const struct wire_control *control)
{
    if (list_empty(&pml_peer_ready(peer)->controls) && control_try(peer->endpoint, control))
        return;
    struct queued_control *queued = mpool_freelist_alloc(sizeof *queued);
    queued->control = *control;
    list_append(&peer->controls, &queued->node);
    pml_peer_defer(peer);
}

void pml_peer_discard(struct pml_peer *peer)
{
    LIST_EACH (node, &peer->controls)
        control_free(CONTAINER_OF(node, struct queued_control, node));
    if (peer->buffering)
        pml_message_free(peer->buffering);
}

void pml_send_start_slow(struct pml_request *request)
{
    if (unlikely(pml_observer) && pml_observed_start(request))
        return;
    const struct pml_transfer *transfer = &request->transfer;
    struct pml_peer *peer = pml_peer_ready(pml_peer_of(transfer->comm, transfer->rank));
    if (pml_channels[peer->rank].sent % LONG_SENDS_TO_POLL == 0)
        pml_listen_briefly();

    request->peer = peer;
    request->length = pml_transfer_length(transfer);
    request->finished = 0;
    request->state = PML_QUEUED;
    request->registered = request->tried_to_register = false;

    if (request->length > peer->endpoint->whole_limit && list_empty(&peer->sends))
        lend(request);
    bool advanced = list_empty(&peer->sends) && send_advance(request);
    if (advanced && request->state != PML_RTS_SENT) {
        send_deregister(request);
        request->state = PML_SENT;
        request->complete = true;
        return;
    }
    pml_request_hold(request);
    list_append(advanced ? &pml.awaiting_fin : &peer->sends, &request->link.node);
    if (!advanced)
        pml_peer_defer(peer);
}

void pml_send_start(struct pml_request *request)
{
    const struct pml_transfer *transfer = &request->transfer;
    assert(transfer->tag >= 0);
    pml_send_prepare(request, pml_channel_of(transfer->comm, transfer->rank));
    if (unlikely(!transfer->type->contiguous || (transfer->flags & PML_SYNCHRONOUS) ||
                 !pml_send_now(transfer->comm, transfer->subcontext, transfer->rank, transfer->tag,
                               pml_transfer_byte(transfer, 0), pml_transfer_length(transfer))))
        pml_send_start_slow(request);
}

void pml_send(const struct pml_transfer *transfer)
{
    struct pml_request request;
    request.transfer = *transfer;
    request.on_complete = NULL;
    pml_send_start(&request);
    pml_wait(&request);
} /* NOLINT(clang-analyzer-core.StackAddressEscape): a complete request is in no queue */
