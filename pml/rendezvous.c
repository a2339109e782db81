/*
 * Moving a matched message. The receiver leads: it cuts the message into pieces, most often one,
 * and gets each itself or sends a CTS for it. Whatever goes wrong with a piece, such as memory
 * that cannot be registered, ends in the way that always works: the sender copies it as DATA.
 *
 * A send is over when each of its bytes has been sent after a CTS, or reported by a FIN.
 */
#include "pml/internal.h"

#include "mpool/freelist.h"
#include "runtime/stats.h"

/* While one piece is on the wire, the next ones are being registered. */
#define PIECES_IN_FLIGHT 3

enum pml_method {
    METHOD_COPY,
    METHOD_GET,
    METHOD_PUT
};

/* Each side has its own record of a piece. */
struct piece {
    struct btl_copy copy;
    struct pml_request *request;
    struct pml_peer *peer;
    size_t start, end;
    size_t offset;   /* of the next DATA */
    bool registered; /* copy.local is in use */
    uint64_t name;   /* at the sender: the receiver's piece */
    struct list queue_node, all_node;
};

static struct piece *piece_create(struct pml_request *request, size_t start, size_t length)
{
    struct piece *piece = mpool_freelist_alloc(sizeof *piece);
    piece->request = request;
    piece->peer = request->peer;
    piece->start = piece->offset = start;
    piece->end = start + length;
    piece->registered = false;
    list_append(&pml.pieces, &piece->all_node);
    return piece;
}

static bool piece_register(struct piece *piece, unsigned access)
{
    struct btl_endpoint *endpoint = piece->peer->endpoint;
    struct btl_copy *copy = &piece->copy;
    copy->address = pml_transfer_byte(&piece->request->transfer, piece->start);
    copy->length = piece->end - piece->start;
    piece->registered = endpoint->btl->register_memory(endpoint, copy->address, copy->length,
                                                       access, &copy->local) == STATUS_OK;
    return piece->registered;
}

static void piece_deregister(struct piece *piece)
{
    struct btl_endpoint *endpoint = piece->peer->endpoint;
    if (piece->registered)
        btl_deregister(endpoint, &piece->copy.local);
    piece->registered = false;
}

static void piece_free(struct piece *piece)
{
    piece_deregister(piece);
    list_remove(&piece->all_node);
    mpool_freelist_free(piece, sizeof *piece);
}

void pml_rendezvous_discard(void)
{
    LIST_EACH (node, &pml.pieces)
        piece_free(CONTAINER_OF(node, struct piece, all_node));
}

bool pml_rendezvous_is_idle(void)
{
    /* A freed receive can meet a freed send so late in MPI_Finalize that the sender has left. */
    LIST_EACH (node, &pml.pieces)
        if (!CONTAINER_OF(node, struct piece, all_node)->peer->endpoint->has_left)
            return false;
    return true;
}

/* ---- The receiver ---- */

static void receive_advance(struct pml_request *request);

static void receive_piece_done(struct piece *piece)
{
    struct pml_request *request = piece->request;
    piece_free(piece);
    request->pieces--;
    receive_advance(request);
}

/* For a put if the piece is registered, and else for DATA. */
static void send_cts(struct piece *piece)
{
    struct wire_control control = {
        .kind = WIRE_CTS,
        .put = piece->registered,
        .send = piece->request->sender,
        .cts = {.piece = wire_name(piece),
                .offset = piece->start,
                .length = piece->end - piece->start},
    };
    if (piece->registered)
        control.cts.target = piece->copy.local.key;
    pml_control_send(piece->peer, &control);
}

static void get_done(struct btl_copy *copy, enum status status)
{
    struct piece *piece = CONTAINER_OF(copy, struct piece, copy);
    if (status == STATUS_OK) {
        piece->request->finished += piece->end - piece->start;
        receive_piece_done(piece);
    } else {
        piece_deregister(piece);
        send_cts(piece);
    }
}

static void get(struct piece *piece)
{
    struct btl_endpoint *endpoint = piece->peer->endpoint;
    piece->copy.remote = piece->request->region.key;
    piece->copy.remote.address += piece->start;
    piece->copy.done = get_done;
    runtime_stats.pml_gets++;
    endpoint->btl->get(endpoint, &piece->copy);
}

static void receive_next_piece(struct pml_request *request)
{
    size_t length = request->status.length - request->offset;
    struct piece *piece = piece_create(request, request->offset, length);
    unsigned access = request->method == METHOD_GET ? BTL_GET_TARGET : BTL_PUT_TARGET;

    /* A sender that declined to register its buffer whole could not put it whole either. */
    bool whole =
        request->method == METHOD_COPY || (request->method == METHOD_GET && piece->start == 0 &&
                                           piece_register(piece, access | BTL_WHOLE));
    if (!whole) {
        piece->end = piece->start + size_min(length, request->peer->endpoint->piece);
        piece_register(piece, access);
    }
    request->offset = piece->end;
    request->pieces++;
    if (request->method == METHOD_GET && piece->registered)
        get(piece);
    else
        send_cts(piece);
}

static void receive_advance(struct pml_request *request)
{
    while (request->offset < request->status.length && request->pieces < PIECES_IN_FLIGHT)
        receive_next_piece(request);
    if (request->pieces > 0)
        return;

    if (request->finished > 0)
        pml_control_send(request->peer, &(struct wire_control){.kind = WIRE_FIN,
                                                               .send = request->sender,
                                                               .fin.length = request->finished});
    pml_request_finish(request);
}

void pml_rendezvous_accept(struct pml_request *request, struct pml_peer *peer,
                           const struct wire_rts *rts)
{
    const struct btl *btl = pml_peer_ready(peer)->endpoint->btl;
    request->method = METHOD_COPY;
    if (pml_transfer_is_contiguous(&request->transfer)) {
        if (rts->flags & RTS_GETTABLE)
            request->method = METHOD_GET;
        else if ((rts->flags & RTS_PUTTABLE) && btl->put)
            request->method = METHOD_PUT;
    }
    request->peer = peer;
    request->sender = rts->send;
    request->region.key = rts->source;
    request->offset = 0;
    request->pieces = 0;
    /* What a short buffer has no room for never moves. */
    request->finished = rts->length - request->status.length;
    receive_advance(request);
}

void pml_rendezvous_data(uint64_t name, const void *payload, size_t length)
{
    struct piece *piece = wire_object(name);
    pml_store(piece->request, piece->peer->endpoint, piece->offset, payload, length);
    piece->offset += length;
    if (piece->offset == piece->end)
        receive_piece_done(piece);
}

/* ---- The sender ---- */

static void send_account(struct pml_request *request, size_t length)
{
    request->finished += length;
    if (request->finished == request->length)
        pml_send_finish(request);
}

static void send_piece_done(struct piece *piece)
{
    struct pml_request *request = piece->request;
    size_t length = piece->end - piece->start;
    piece_free(piece);
    send_account(request, length);
}

bool pml_rendezvous_flush(struct pml_peer *peer)
{
    LIST_EACH (node, &peer->pieces) {
        struct piece *piece = CONTAINER_OF(node, struct piece, queue_node);
        if (!pml_stream(piece->request, piece->name, &piece->offset, piece->end))
            return false;
        runtime_stats.pml_copied_bytes += piece->end - piece->start;
        list_remove(node);
        send_piece_done(piece);
    }
    return true;
}

static void send_by_copy(struct piece *piece)
{
    piece_deregister(piece);
    list_append(&piece->peer->pieces, &piece->queue_node);
    pml_peer_defer(piece->peer);
}

static void put_done(struct btl_copy *copy, enum status status)
{
    struct piece *piece = CONTAINER_OF(copy, struct piece, copy);
    if (status != STATUS_OK) {
        send_by_copy(piece);
        return;
    }
    pml_control_send(piece->peer,
                     &(struct wire_control){.kind = WIRE_PUT_DONE, .put_done.piece = piece->name});
    send_piece_done(piece);
}

static void arrive_cts(struct pml_peer *peer, const struct wire_control *control)
{
    struct piece *piece =
        piece_create(wire_object(control->send), control->cts.offset, control->cts.length);
    piece->name = control->cts.piece;
    if (!control->put || !piece_register(piece, BTL_PUT_SOURCE)) {
        send_by_copy(piece);
        return;
    }
    piece->copy.remote = control->cts.target;
    piece->copy.done = put_done;
    runtime_stats.pml_puts++;
    peer->endpoint->btl->put(peer->endpoint, &piece->copy);
}

void pml_rendezvous_control(struct pml_peer *peer, const struct wire_control *control)
{
    if (control->kind == WIRE_CTS)
        arrive_cts(peer, control);
    else if (control->kind == WIRE_PUT_DONE)
        receive_piece_done(wire_object(control->put_done.piece));
    else
        send_account(wire_object(control->send), control->fin.length);
}
