/*
 * Random nested datatypes, each beside its type map written out element by element, as the
 * standard defines it.
 */
#pragma once

#include "tests/check.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MODEL_LIST 4 /* the most blocks in a list, and the most dimensions */

struct entry {
    long start, size;
};

struct model {
    MPI_Datatype handle;
    bool derived;
    struct entry *entries;
    long count, size, alignment;
    bool marked;
    long lb, ub, true_lb, true_ub;
};

static uint64_t model_state;

/* From `low` to `high`, both included. */
static inline int pick(long low, long high)
{
    model_state = model_state * 6364136223846793005U + 1442695040888963407U;
    return (int)(low + (long)((model_state >> 33) % (uint64_t)(high - low + 1)));
}

static inline long model_extent(const struct model *model)
{
    return model->ub - model->lb;
}

static inline void model_add_entry(struct model *model, long start, long size)
{
    if ((model->count & (model->count - 1)) == 0) {
        model->entries = realloc(model->entries, (2 * model->count + 1) * sizeof(struct entry));
        CHECK(model->entries);
    }
    if (model->count == 0 || start < model->true_lb)
        model->true_lb = start;
    if (model->count == 0 || start + size > model->true_ub)
        model->true_ub = start + size;
    model->entries[model->count++] = (struct entry){start, size};
    model->size += size;
}

static inline void model_mark(struct model *model, long lb, long ub)
{
    model->marked = true;
    model->lb = lb;
    model->ub = ub;
}

/* `copies` of `part`, an extent apart, from `start`. */
static inline void model_add(struct model *model, const struct model *part, long start, long copies)
{
    for (long copy = 0; copy < copies; copy++, start += model_extent(part)) {
        for (long i = 0; i < part->count; i++)
            model_add_entry(model, start + part->entries[i].start, part->entries[i].size);
        if (part->count > 0 && part->alignment > model->alignment)
            model->alignment = part->alignment;
        if (part->marked) {
            long lb = start + part->lb, ub = start + part->ub;
            model_mark(model, model->marked && model->lb < lb ? model->lb : lb,
                       model->marked && model->ub > ub ? model->ub : ub);
        }
    }
}

static inline void model_finish(struct model *model)
{
    if (model->marked)
        return;
    model->lb = model->true_lb;
    for (model->ub = model->true_ub; model_extent(model) % model->alignment != 0;)
        model->ub++;
}

static inline void model_free(struct model *model)
{
    if (model->derived)
        MPI_Type_free(&model->handle);
    free(model->entries);
}

static inline struct model model_predefined(void)
{
    static const struct {
        MPI_Datatype handle;
        long size, alignment, index_start;
    } types[] = {
        {MPI_CHAR, 1, 1, 0},      {MPI_SHORT, 2, 2, 0},      {MPI_INT, 4, 4, 0},
        {MPI_DOUBLE, 8, 8, 0},    {MPI_COMPLEX16, 16, 8, 0}, {MPI_COMPLEX32, 32, 16, 0},
        {MPI_SHORT_INT, 2, 4, 4}, {MPI_DOUBLE_INT, 8, 8, 8}, {MPI_2INT, 4, 4, 4},
    };
    int i = pick(0, sizeof types / sizeof types[0] - 1);
    struct model model = {.handle = types[i].handle, .alignment = types[i].alignment};
    model_add_entry(&model, 0, types[i].size);
    if (types[i].index_start)
        model_add_entry(&model, types[i].index_start, sizeof(int));
    return model;
}

/* Seldom 0, so that most nested types still hold data. */
static inline int pick_length(void)
{
    return pick(0, 19) ? pick(1, MODEL_LIST) : 0;
}

static inline void model_vector(struct model *model, const struct model *old)
{
    int count = pick_length(), length = pick_length();
    long stride = pick(-5, 5);
    if (pick(0, 1)) {
        MPI_Type_vector(count, length, (int)stride, old->handle, &model->handle);
        stride *= model_extent(old);
    } else {
        stride = stride * model_extent(old) + pick(0, 3);
        MPI_Type_create_hvector(count, length, stride, old->handle, &model->handle);
    }
    for (int i = 0; i < count; i++)
        model_add(model, old, i * stride, length);
}

static inline void model_indexed(struct model *model, const struct model *old)
{
    int count = pick_length(), lengths[MODEL_LIST] = {0}, indices[MODEL_LIST] = {0};
    MPI_Aint bytes[MODEL_LIST] = {0};
    bool one_length = pick(0, 1), in_bytes = pick(0, 1);
    int even_step = pick(0, 1) ? pick(1, 4) : 0;
    for (int i = 0; i < count; i++) {
        lengths[i] = one_length && i > 0 ? lengths[0] : pick_length();
        indices[i] = even_step ? i * even_step : pick(-6, 10);
        bytes[i] = indices[i] * model_extent(old) + (in_bytes && !even_step ? pick(0, 3) : 0);
        model_add(model, old, bytes[i], lengths[i]);
    }
    if (one_length && in_bytes)
        MPI_Type_create_hindexed_block(count, lengths[0], bytes, old->handle, &model->handle);
    else if (one_length)
        MPI_Type_create_indexed_block(count, lengths[0], indices, old->handle, &model->handle);
    else if (in_bytes)
        MPI_Type_create_hindexed(count, lengths, bytes, old->handle, &model->handle);
    else
        MPI_Type_indexed(count, lengths, indices, old->handle, &model->handle);
}

/* Adds the elements of an array whose index `owned` marks in every dimension. */
static inline void model_array(struct model *model, const struct model *old, int ndims,
                               const int *sizes, int order, const unsigned *owned)
{
    long total = 1;
    for (int i = 0; i < ndims; i++)
        total *= sizes[i];
    for (long element = 0; element < total; element++) {
        bool mine = true;
        for (long i = 0, rest = element; i < ndims; i++) {
            long dimension = order == MPI_ORDER_C ? ndims - 1 - i : i;
            mine = mine && (owned[dimension] >> rest % sizes[dimension] & 1);
            rest /= sizes[dimension];
        }
        model_add(model, old, element * model_extent(old), mine);
    }
    model_mark(model, 0, total * model_extent(old));
}

static inline void model_subarray(struct model *model, const struct model *old)
{
    int ndims = pick(1, 3), order = pick(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[MODEL_LIST], subsizes[MODEL_LIST], starts[MODEL_LIST];
    unsigned owned[MODEL_LIST];
    for (int i = 0; i < ndims; i++) {
        sizes[i] = pick(1, 4);
        subsizes[i] = pick(1, sizes[i]);
        starts[i] = pick(0, sizes[i] - subsizes[i]);
        owned[i] = ((1U << subsizes[i]) - 1) << starts[i];
    }
    MPI_Type_create_subarray(ndims, sizes, subsizes, starts, order, old->handle, &model->handle);
    model_array(model, old, ndims, sizes, order, owned);
}

static inline void model_darray(struct model *model, const struct model *old)
{
    int ndims = pick(1, 2), order = pick(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[MODEL_LIST], kinds[MODEL_LIST], arguments[MODEL_LIST], grid[MODEL_LIST];
    int size = 1, rank = 0;
    unsigned owned[MODEL_LIST] = {0};
    for (int i = 0; i < ndims; i++) {
        sizes[i] = pick(1, 12 / ndims);
        kinds[i] = pick(MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC);
        grid[i] = kinds[i] == MPI_DISTRIBUTE_NONE ? 1 : pick(1, 3);
        int least = kinds[i] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[i] + grid[i] - 1) / grid[i];
        int block = least + pick(0, 2), coordinate = pick(0, grid[i] - 1);
        arguments[i] = block == least ? MPI_DISTRIBUTE_DFLT_DARG : block;
        for (int j = 0; j < sizes[i]; j++)
            owned[i] |= (unsigned)(j / block % grid[i] == coordinate) << j;
        rank = rank * grid[i] + coordinate;
        size *= grid[i];
    }
    MPI_Type_create_darray(size, rank, ndims, sizes, kinds, arguments, grid, order, old->handle,
                           &model->handle);
    model_array(model, old, ndims, sizes, order, owned);
}

static inline void model_resized(struct model *model, const struct model *old)
{
    long lb = pick(-16, 16);
    long extent = pick(0, 1) ? old->size : pick(-2, 2) * model_extent(old) + pick(0, 8);
    MPI_Type_create_resized(old->handle, lb, extent, &model->handle);
    model_add(model, old, 0, 1);
    model_mark(model, lb, lb + extent);
}

static inline void model_contiguous(struct model *model, const struct model *old)
{
    int count = pick_length();
    if (count == 1)
        MPI_Type_dup(old->handle, &model->handle);
    else
        MPI_Type_contiguous(count, old->handle, &model->handle);
    model_add(model, old, 0, count);
}

static inline struct model model_random(int depth);

static inline void model_struct(struct model *model, int depth)
{
    int count = pick_length(), lengths[MODEL_LIST] = {0};
    MPI_Aint starts[MODEL_LIST] = {0};
    MPI_Datatype handles[MODEL_LIST] = {0};
    struct model parts[MODEL_LIST];
    for (int i = 0; i < count; i++) {
        parts[i] = model_random(pick(0, depth));
        handles[i] = parts[i].handle;
        lengths[i] = pick_length();
        starts[i] = pick(0, 1) ? model->true_ub - parts[i].true_lb : pick(-100, 200);
        model_add(model, &parts[i], starts[i], lengths[i]);
    }
    MPI_Type_create_struct(count, lengths, starts, handles, &model->handle);
    for (int i = 0; i < count; i++)
        model_free(&parts[i]);
}

/* Its parts' handles are freed before it is used. */
static inline struct model model_random(int depth)
{
    static void (*const constructors[])(struct model *, const struct model *) = {
        model_contiguous, model_vector, model_vector,  model_indexed,
        model_indexed,    model_darray, model_resized, model_subarray,
    };
    struct model model = {.derived = true, .alignment = 1};
    if (depth == 0) {
        model = model_predefined();
    } else if (pick(0, 3) == 0) {
        model_struct(&model, depth - 1);
    } else {
        struct model old = model_random(depth - 1);
        constructors[pick(0, sizeof constructors / sizeof constructors[0] - 1)](&model, &old);
        model_free(&old);
    }
    model_finish(&model);
    return model;
}

/* Some elements of a random type, in memory that ends where their data does. */
struct sample {
    struct model type, all;
    int count;
    size_t span;
    unsigned char *full;   /* random bytes, holes included */
    unsigned char *sparse; /* the same, with zeros for the holes */
    unsigned char *packed;
};

static inline unsigned char *zeroed(size_t size)
{
    unsigned char *memory = calloc(size ? size : 1, 1);
    CHECK(memory);
    return memory;
}

/* What to pass as the buffer, for `memory` of the sample's span. */
static inline void *sample_buffer(const struct sample *sample, const void *memory)
{
    return (void *)((uintptr_t)memory - (uintptr_t)sample->all.true_lb);
}

/* Has about `bytes` of data, or one element if that is more. */
static inline struct sample sample_create(uint64_t seed, long bytes)
{
    model_state = seed * 0x9e3779b97f4a7c15U;
    struct sample sample = {.type = model_random(pick(1, 4)), .count = 1};
    MPI_Type_commit(&sample.type.handle);
    if (sample.type.size > 0)
        sample.count += (int)(bytes / (sample.type.size + labs(model_extent(&sample.type)) / 8));
    model_add(&sample.all, &sample.type, 0, sample.count);

    sample.span = (size_t)(sample.all.true_ub - sample.all.true_lb);
    sample.full = zeroed(sample.span);
    sample.sparse = zeroed(sample.span);
    sample.packed = zeroed((size_t)sample.all.size);
    for (size_t i = 0; i < sample.span; i++)
        sample.full[i] = (unsigned char)(pick(0, 255) | 1);
    for (long i = 0, offset = 0; i < sample.all.count; i++) {
        struct entry entry = sample.all.entries[i];
        long start = entry.start - sample.all.true_lb;
        memcpy(sample.sparse + start, sample.full + start, (size_t)entry.size);
        memcpy(sample.packed + offset, sample.full + start, (size_t)entry.size);
        offset += entry.size;
    }
    return sample;
}

static inline void sample_free(struct sample *sample)
{
    model_free(&sample->type);
    model_free(&sample->all);
    free(sample->full);
    free(sample->sparse);
    free(sample->packed);
}
