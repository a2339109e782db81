/*
 * Seeded random operations on the cache, held against a naive model: a flat list of pins. Where the
 * cache has a choice, as among several pins that would serve, the model checks it and follows it.
 */
#include "memory/mapping.h"
#include "memory/releases.h"
#include "rcache/rcache.h"
#include "runtime/stats.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    SEEDS = 40,
    STEPS = 5000,
    PAGES = 64,
    MOST_PINS = 48,
    MOST_HELD = 12,
};

#define BASE ((uintptr_t)1 << 40) /* never touched */

struct model_pin {
    bool pinned;
    bool cached;
    uintptr_t start, end; /* the bytes asked for */
    unsigned access;
    int references;
    uint64_t idle_since;
    bool doomed; /* the model expects the cache to undo it in this step */
};

static struct {
    struct model_pin pins[MOST_PINS + 1];
    struct rcache_limits limits;
    size_t kernel_limit;
    uint64_t clock;
    struct runtime_stats stats;
    struct rcache_pin *held[MOST_HELD];
    int held_count;
    struct rcache_request request; /* of the acquire in progress */
    bool refuse;
} model;

static struct rcache *cache;
static unsigned seed;

static size_t below(size_t bound)
{
    return (size_t)rand_r(&seed) % bound;
}

static size_t page_bytes(uintptr_t start, uintptr_t end)
{
    return size_round_up(end, memory_page_size()) - memory_page_floor(start);
}

enum which_pins {
    IN_USE,
    SURVIVING, /* all but the doomed */
    PINNED,
};

static struct rcache_limits total(enum which_pins which)
{
    struct rcache_limits sum = {0};
    for (const struct model_pin *pin = model.pins; pin < model.pins + MOST_PINS; pin++) {
        bool counts = which == IN_USE ? pin->references > 0 : which == PINNED || !pin->doomed;
        if (pin->pinned && counts) {
            sum.bytes += page_bytes(pin->start, pin->end);
            sum.entries++;
        }
    }
    return sum;
}

static enum status fake_pin(void *context, void *address, size_t length, unsigned access,
                            void **handle)
{
    (void)context;
    uintptr_t start = (uintptr_t)model.request.address, end = start + model.request.length;
    assert_int_equal(address, memory_page_floor(start));
    assert_int_equal(length, page_bytes(start, end));
    assert_int_equal(access, model.request.access);
    if (model.refuse)
        return STATUS_INVALID;
    if (total(PINNED).bytes + length > model.kernel_limit)
        return STATUS_NO_MEMORY;

    struct model_pin *pin = model.pins;
    while (pin->pinned)
        pin++;
    *pin = (struct model_pin){.pinned = true, .start = start, .end = end, .access = access};
    pin->cached = model.request.owner == RCACHE_LIBRARY_MEMORY;
    *handle = pin;
    return STATUS_OK;
}

static void fake_unpin(void *context, void *handle)
{
    (void)context;
    struct model_pin *pin = handle;
    assert_true(pin->pinned && pin->doomed);
    pin->pinned = pin->cached = pin->doomed = false;
}

static bool serves(const struct model_pin *pin, const struct rcache_request *request)
{
    uintptr_t start = (uintptr_t)request->address;
    return pin->cached && memory_page_floor(pin->start) <= start &&
           start + request->length <= size_round_up(pin->end, memory_page_size()) &&
           (pin->access | request->access) == pin->access;
}

static bool fits(struct rcache_limits others, size_t size)
{
    return others.entries < model.limits.entries && others.bytes + size <= model.limits.bytes;
}

static size_t doom_oldest(void)
{
    struct model_pin *oldest = NULL;
    for (struct model_pin *pin = model.pins; pin < model.pins + MOST_PINS; pin++) {
        if (pin->cached && pin->references == 0 &&
            (!oldest || pin->idle_since < oldest->idle_since))
            oldest = pin;
    }
    if (!oldest)
        return 0;
    oldest->cached = false;
    oldest->doomed = true;
    model.stats.rcache_evictions++;
    return page_bytes(oldest->start, oldest->end);
}

static enum status predict_miss(size_t size)
{
    if (size > model.limits.bytes)
        return STATUS_NO_MEMORY;
    if (!fits(total(IN_USE), size))
        return STATUS_AGAIN;
    while (!fits(total(SURVIVING), size))
        doom_oldest();
    if (model.refuse)
        return STATUS_UNAVAILABLE;

    while (total(SURVIVING).bytes + size > model.kernel_limit) {
        size_t evicted = 0, last = 1;
        while (evicted < size && last > 0)
            evicted += last = doom_oldest();
        if (evicted == 0)
            return total(IN_USE).entries > 0 ? STATUS_AGAIN : STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

/* Often on or next to a page boundary. */
static uintptr_t random_address(uintptr_t first_page, size_t pages)
{
    size_t page = memory_page_size();
    return first_page + below(pages) * page + (below(2) ? below(page) : below(3) + page - 1);
}

static struct rcache_request random_request(void)
{
    uintptr_t start = random_address(BASE, PAGES), end;
    do
        end = random_address(memory_page_floor(start), below(8) ? 3 : PAGES / 2);
    while (end <= start);
    return (struct rcache_request){(void *)start, end - start, (unsigned)below(1 + below(8)),
                                   below(8) ? RCACHE_LIBRARY_MEMORY : RCACHE_USER_MEMORY};
}

static void step_acquire(void)
{
    struct rcache_request *request = &model.request;
    *request = random_request();
    model.refuse = below(30) == 0;
    uintptr_t start = (uintptr_t)request->address;
    size_t size = page_bytes(start, start + request->length);

    bool hit = false;
    for (int i = 0; i < MOST_PINS; i++)
        hit |= serves(&model.pins[i], request);
    bool keepable = size <= model.limits.bytes && request->owner == RCACHE_LIBRARY_MEMORY;
    enum rcache_outlook on_miss = keepable ? RCACHE_CACHEABLE : RCACHE_UNCACHEABLE;
    assert_int_equal(rcache_foresee(cache, request), hit ? RCACHE_CACHED : on_miss);

    enum status expected = hit ? STATUS_OK : predict_miss(size);
    model.stats.rcache_hits += hit;
    model.stats.rcache_misses += !hit;
    struct rcache_pin *pin;
    assert_int_equal(rcache_acquire(cache, request, &pin), expected);
    if (expected != STATUS_OK)
        return;
    struct model_pin *chosen = pin->handle;
    assert_true(hit ? serves(chosen, request) : chosen->start == start);
    chosen->references++;
    model.held[model.held_count++] = pin;
}

static void step_release(void)
{
    size_t index = below((size_t)model.held_count);
    struct rcache_pin *pin = model.held[index];
    model.held[index] = model.held[--model.held_count];
    struct model_pin *released = pin->handle;
    released->doomed = --released->references == 0 && !released->cached;
    released->idle_since = ++model.clock;
    rcache_release(cache, pin);
}

static void doom_overlapping(uintptr_t start, uintptr_t end)
{
    for (struct model_pin *pin = model.pins; pin < model.pins + MOST_PINS; pin++) {
        if (pin->cached && pin->start < end && start < pin->end) {
            pin->cached = false;
            pin->doomed = pin->references == 0;
            model.stats.rcache_invalidations++;
        }
    }
}

/* Directly, or through the log, which the next look-up reads. */
static void step_invalidate(void)
{
    struct rcache_request range = random_request();
    uintptr_t start = (uintptr_t)range.address, end = start + range.length;
    doom_overlapping(start, end);
    if (below(2)) {
        rcache_invalidate(cache, range.address, range.length);
    } else {
        memory_releases_append(start, end);
        rcache_foresee(cache, &range);
    }
}

static void check_agreement(void)
{
    for (int i = 0; i < MOST_PINS; i++)
        assert_false(model.pins[i].doomed);
    assert_in_range(total(SURVIVING).bytes, 0, model.limits.bytes);
    assert_in_range(total(SURVIVING).entries, 0, model.limits.entries);
    assert_memory_equal(&runtime_stats, &model.stats, sizeof(runtime_stats));
}

static void run_seed(unsigned number)
{
    static const struct rcache_ops ops = {fake_pin, fake_unpin};
    seed = number;
    memset(&model, 0, sizeof(model));
    runtime_stats = model.stats;
    model.limits.bytes = (8 + below(PAGES + PAGES)) * memory_page_size();
    model.limits.entries = 1 + below(MOST_PINS);
    model.kernel_limit = below(2) ? SIZE_MAX : model.limits.bytes / 2;
    cache = rcache_create(&ops, NULL, model.limits);

    for (int step = 0; step < STEPS; step++) {
        if (below(12) == 0)
            step_invalidate();
        else if ((size_t)model.held_count > below(MOST_HELD))
            step_release();
        else
            step_acquire();
        check_agreement();
    }
    assert_true(model.stats.rcache_hits > 0 && model.stats.rcache_evictions > 0);

    while (model.held_count > 0)
        step_release();
    doom_overlapping(0, UINTPTR_MAX);
    rcache_destroy(cache);
    for (int i = 0; i < MOST_PINS; i++)
        assert_false(model.pins[i].pinned);
}

/* With no parameters loaded the monitor is off, so the user's memory is never kept. */
static void the_cache_agrees_with_the_model(void **state)
{
    (void)state;
    memory_releases_mark(BASE, BASE + (size_t)2 * PAGES * memory_page_size());
    for (unsigned number = 1; number <= SEEDS; number++) {
        print_message("seed %u\n", number);
        run_seed(number);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_cache_agrees_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
