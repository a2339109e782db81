/*
 * Walking a typed buffer in packed order, as many evenly spaced runs at a time as it has.
 *
 * A walk neither recurses nor allocates. It remembers the innermost WALK_LEVELS levels of nesting,
 * and when it must climb out of those it finds its place again from the top.
 */
#pragma once

#include "datatype/build.h"

#define WALK_LEVELS 32

/* The place in one list of blocks. Addresses wrap, so that the buffer may be the null pointer. */
struct walk_level {
    const struct datatype_block *block, *end;
    size_t index;   /* the next copy in `block` */
    uintptr_t base; /* what the list's displacements are from */
};

struct walk {
    struct datatype_block all; /* the buffer, as one block */
    uintptr_t buffer;
    size_t offset; /* where the next runs start in the packed form */
    unsigned top, remembered;
    struct walk_level levels[WALK_LEVELS]; /* a ring, with the innermost at `top` */
};

/* Enters a list of blocks, at `block`. */
static inline struct walk_level *walk_push(struct walk *walk, const struct datatype_block *block,
                                           const struct datatype_block *end, uintptr_t base)
{
    walk->top = (walk->top + 1) % WALK_LEVELS;
    walk->remembered += walk->remembered < WALK_LEVELS;
    walk->levels[walk->top] = (struct walk_level){.block = block, .end = end, .base = base};
    return &walk->levels[walk->top];
}

/* Returns the address of the level's next copy, and moves past that copy. */
static inline uintptr_t walk_step(struct walk_level *level)
{
    const struct datatype_block *block = level->block;
    uintptr_t address =
        level->base + (uintptr_t)block->displacement + level->index * (uintptr_t)block->stride;
    if (++level->index == block->count) {
        level->block++;
        level->index = 0;
    }
    return address;
}

/* If the innermost level has ended and the next copy is of the same type, starts on that copy. */
static inline bool walk_repeat(struct walk *walk, struct walk_level *level)
{
    struct walk_level *outer = &walk->levels[(walk->top - 1) % WALK_LEVELS];
    if (level->block != level->end || walk->remembered < 2 || outer->index == 0)
        return false;
    level->block = outer->block->type->blocks;
    level->base = walk_step(outer);
    return true;
}

/* The block that holds byte `offset` of the packed form of one element. */
static inline const struct datatype_block *walk_find_block(const struct datatype *type,
                                                           size_t offset)
{
    size_t low = 0;
    for (size_t high = type->block_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (type->blocks[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return &type->blocks[low];
}

/* Makes the next runs be the ones that hold byte `offset`, which may be in their middle. */
static inline void walk_seek(struct walk *walk, size_t offset)
{
    walk->top = walk->remembered = 0;
    struct walk_level *level = walk_push(walk, &walk->all, &walk->all + 1, walk->buffer);
    size_t inside = offset;
    for (struct datatype_runs runs; inside > 0 && !datatype_block_runs(level->block, &runs);) {
        const struct datatype *part = level->block->type;
        level->index = inside / part->size;
        inside %= part->size;
        if (part->runs.count > 0)
            break;
        const struct datatype_block *block = walk_find_block(part, inside);
        inside -= block->offset;
        level = walk_push(walk, block, part->blocks + part->block_count, walk_step(level));
    }
    walk->offset = offset - inside;
}

/* `offset` is less than the size of the `count` elements. */
static inline void walk_start(struct walk *walk, const struct datatype *type, const void *buffer,
                              size_t count, size_t offset)
{
    walk->all = (struct datatype_block){
        .type = (struct datatype *)type, .count = count, .stride = type->extent};
    walk->buffer = (uintptr_t)buffer;
    walk_seek(walk, offset);
}

/* The next runs, with an address for their start. The caller knows that there are more. */
static ALWAYS_INLINE struct datatype_runs walk_next(struct walk *walk)
{
    struct datatype_runs runs;
    uintptr_t base;
    for (;;) {
        struct walk_level *level = &walk->levels[walk->top];
        if (level->block == level->end) {
            walk->top = (walk->top - 1) % WALK_LEVELS;
            if (unlikely(--walk->remembered == 0))
                walk_seek(walk, walk->offset);
            continue;
        }
        if (datatype_block_runs(level->block, &runs)) {
            base = level->base;
            level->block++;
            break;
        }
        const struct datatype *part = level->block->type;
        base = walk_step(level);
        runs = part->runs;
        if (runs.count > 0)
            break;
        walk_push(walk, part->blocks, part->blocks + part->block_count, base);
    }
    runs.start = (ptrdiff_t)(base + (uintptr_t)runs.start);
    walk->offset += runs.count * runs.length;
    return runs;
}
