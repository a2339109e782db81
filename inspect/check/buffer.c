#include "inspect/check/buffer.h"

#include "inspect/check/typing.h"

#include <stdlib.h>
#include <string.h>

/* A buffer with holes is compared with at most this many that lie among its bytes. */
#define INTERLEAVED_LIMIT 32

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct memory_range_tree open_buffers[2]; /* by access */

void buffer_describe(const struct buffer *buffer, struct finding *finding)
{
    char text[SIGNATURE_TEXT_SIZE];
    const struct layout *layout = buffer->layout;
    struct signature signature = signature_of(&layout->period, buffer->count * layout->size);
    finding_add(finding, place_of(buffer->call), "%s %s, over %zu bytes at %p",
                buffer->use == BUFFER_OF_WINDOW ? "exposes"
                : buffer->access == BUFFER_READ ? "reads"
                                                : "writes",
                signature_write(&signature, text), buffer->range.end - buffer->range.start,
                (void *)buffer->range.start);
}

void buffer_report_gone(const struct buffer *buffer, struct call finder, const char *title)
{
    struct finding finding;
    finding_begin(&finding, FINDING_ERROR, title);
    buffer_describe(buffer, &finding);
    finding_add(&finding, place_of(finder), "finds it gone");
    finding_report(&finding);
}

static const struct spans *spans_of(struct buffer *buffer)
{
    if (buffer->count == 1)
        return &buffer->layout->spans;
    if (!buffer->has_spans)
        buffer->spans = layout_spans(buffer->layout, buffer->count);
    buffer->has_spans = true;
    return &buffer->spans;
}

static bool has_repeats(struct buffer *buffer)
{
    const struct layout *layout = buffer->layout;
    bool interleaves = labs(layout->extent) < layout->true_extent;
    return (interleaves ? spans_of(buffer) : &layout->spans)->has_repeats;
}

struct buffer *buffer_create(struct call call, const void *address, MPI_Count count,
                             MPI_Datatype type, enum buffer_access access)
{
    struct layout *layout = count > 0 && address != MPI_IN_PLACE ? layout_get(type, count) : NULL;
    struct span reach = layout ? layout_reach(layout, (size_t)count) : (struct span){0};
    uintptr_t start = (uintptr_t)address + (uintptr_t)reach.start,
              end = (uintptr_t)address + (uintptr_t)reach.end;
    if (!layout || layout->size == 0 || start == 0 || start >= end) {
        layout_release(layout);
        return NULL;
    }
    struct buffer *buffer = check_alloc(1, sizeof *buffer);
    *buffer = (struct buffer){.range = {.start = start, .end = end},
                              .call = call,
                              .address = (uintptr_t)address,
                              .count = (size_t)count,
                              .layout = layout,
                              .access = access};
    buffer->home = bounds_check(buffer);
    if (access == BUFFER_WRITTEN && has_repeats(buffer)) {
        struct finding finding;
        finding_begin(&finding, FINDING_ERROR, "the elements of a receive buffer overlap");
        buffer_describe(buffer, &finding);
        finding_report(&finding);
    }
    return buffer;
}

void buffer_check_local(struct call call, const void *address, MPI_Count count, MPI_Datatype type,
                        enum buffer_access access)
{
    struct buffer *buffer = buffer_create(call, address, count, type, access);
    if (buffer && buffer->home != HOME_NONE)
        typing_check_block(buffer);
    buffer_free(buffer);
}

/* ---- Overlaps ---- */

static bool share_a_byte(struct buffer *one, struct buffer *other)
{
    const struct spans *first = spans_of(one), *second = spans_of(other);
    for (size_t i = 0, j = 0; i < first->count && j < second->count;) {
        const struct span *a = &first->items[i], *b = &second->items[j];
        if (one->address + (uintptr_t)a->end <= other->address + (uintptr_t)b->start)
            i++;
        else if (other->address + (uintptr_t)b->end <= one->address + (uintptr_t)a->start)
            j++;
        else
            return true;
    }
    return false;
}

struct search {
    struct buffer *buffer, *found;
    int tried;
};

static bool ends_search(const struct memory_range *range, const void *argument)
{
    struct search *search = (struct search *)argument;
    if (share_a_byte(search->buffer, (struct buffer *)range))
        search->found = (struct buffer *)range;
    return search->found || ++search->tried == INTERLEAVED_LIMIT;
}

/* Writes the finding, if there is one, and gives the other buffer's request. */
static bool find_overlap(struct buffer *buffer, enum buffer_access other_access,
                         struct finding *finding, MPI_Request *request)
{
    struct search search = {.buffer = buffer};
    memory_range_overlapping(&open_buffers[other_access], buffer->range.start, buffer->range.end,
                             ends_search, &search);
    if (!search.found)
        return false;
    /* Handing one result over would look like the program's change to the other buffer. */
    if (buffer->use == BUFFER_DIVERTED || search.found->use == BUFFER_DIVERTED)
        buffer->has_checksum = search.found->has_checksum = false;
    finding_begin(finding, FINDING_ERROR,
                  buffer->use != BUFFER_OF_MESSAGE || search.found->use != BUFFER_OF_MESSAGE
                      ? "a one-sided access shares its buffer with another transfer"
                  : buffer->access == other_access
                      ? "the buffers of pending receives overlap"
                      : "a receive buffer overlaps a send buffer that is in use");
    buffer_describe(search.found, finding);
    buffer_describe(buffer, finding);
    *request = search.found->request;
    return true;
}

/* ---- Changes ---- */

static uint64_t add_bytes(uint64_t sum, uintptr_t address, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)address;
    uint64_t words[2], second = 0;
    for (; length >= sizeof words; bytes += sizeof words, length -= sizeof words) {
        memcpy(words, bytes, sizeof words);
        sum = check_mix(sum, words[0]);
        second = check_mix(second, words[1]);
    }
    words[0] = words[1] = 0;
    memcpy(words, bytes, length);
    return check_mix(check_mix(check_mix(sum, second), words[0]), words[1]);
}

static uint64_t checksum(const struct buffer *buffer)
{
    const struct layout *layout = buffer->layout;
    if (layout_is_dense(layout))
        return add_bytes(0, buffer->range.start, buffer->range.end - buffer->range.start);
    uint64_t sum = 0;
    uintptr_t element = buffer->address;
    for (size_t i = 0; i < buffer->count; i++, element += (uintptr_t)layout->extent)
        for (size_t j = 0; j < layout->spans.count; j++) {
            const struct span *span = &layout->spans.items[j];
            sum =
                add_bytes(sum, element + (uintptr_t)span->start, (size_t)(span->end - span->start));
        }
    return sum;
}

void buffer_open(struct buffer *buffer, bool outlives_call)
{
    if (!buffer)
        return;
    buffer->has_checksum = outlives_call &&
                           (buffer->access == BUFFER_READ || buffer->use == BUFFER_DIVERTED) &&
                           buffer->home != HOME_NONE;
    if (buffer->has_checksum && bounds_still_hold(buffer))
        buffer->checksum = checksum(buffer);
    /* One that has run into its neighbours has been reported for that. */
    if (buffer->home == HOME_NONE)
        return;
    typing_check_block(buffer);
    if (outlives_call)
        bounds_note_stack(buffer);
    struct finding finding;
    MPI_Request other;
    pthread_mutex_lock(&lock);
    bool overlaps =
        find_overlap(buffer, BUFFER_WRITTEN, &finding, &other) ||
        (buffer->access == BUFFER_WRITTEN && find_overlap(buffer, BUFFER_READ, &finding, &other));
    memory_range_insert(&open_buffers[buffer->access], &buffer->range);
    buffer->is_open = true;
    pthread_mutex_unlock(&lock);
    if (overlaps && (!other || other == buffer->request || library->is_active(other)))
        finding_report(&finding);
}

void buffer_set_request(struct buffer *buffer, MPI_Request request)
{
    HOLD(&lock);
    buffer->request = request;
}

static void remove_if_open(struct buffer *buffer)
{
    HOLD(&lock);
    if (buffer->is_open)
        memory_range_remove(&open_buffers[buffer->access], &buffer->range);
    buffer->is_open = false;
}

void buffer_check_memory(struct buffer *buffer, struct call waiter, const void *frame)
{
    if (!buffer->is_open)
        return;
    bool has_returned = bounds_has_returned(buffer, frame);
    /* A send buffer that was freed is found as it is closed. */
    if (!has_returned &&
        (buffer->access == BUFFER_READ || buffer->home != HOME_HEAP || bounds_still_hold(buffer)))
        return;
    buffer->has_checksum = false;
    buffer_report_gone(buffer, waiter,
                       has_returned ? "a request outlives the function whose variable is its buffer"
                                    : "a receive buffer was freed while its request was pending");
}

void buffer_close(struct buffer *buffer, struct call completer)
{
    if (!buffer || !buffer->is_open)
        return;
    remove_if_open(buffer);
    if (!buffer->has_checksum || !completer.name)
        return;
    bool is_there = bounds_still_hold(buffer);
    if (is_there && checksum(buffer) == buffer->checksum)
        return;
    struct finding finding;
    static const char *const titles[2][2] = {
        {"a send buffer was freed while its request was pending",
         "a send buffer changed while its request was pending"},
        {"a buffer was freed before its one-sided access was complete",
         "a buffer changed before its one-sided access was complete"}};
    finding_begin(&finding, FINDING_ERROR, titles[buffer->use != BUFFER_OF_MESSAGE][is_there]);
    buffer_describe(buffer, &finding);
    finding_add(&finding, place_of(completer), "completes it");
    finding_report(&finding);
}

void buffer_free(struct buffer *buffer)
{
    if (!buffer)
        return;
    remove_if_open(buffer);
    layout_release(buffer->layout);
    free(buffer->spans.items);
    free(buffer);
}
