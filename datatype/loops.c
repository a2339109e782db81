#include "datatype/loops.h"

#include "util/copy.h"

#include <string.h>

/*
 * Every second run is fetched this far ahead, if that covers each line. A wider stride may fall in
 * so few of the cache's sets that the lines would be gone again before their turn.
 */
#define RUNS_AHEAD 32
/* All passes go over about this much before any goes on, so that each line is fetched once. */
#define TILE_BYTES (8 * KIB)

static ALWAYS_INLINE void move(enum direction direction, uintptr_t typed, uintptr_t packed,
                               size_t length)
{
    if (direction == PACK)
        memcpy((void *)packed, (void *)typed, length);
    else
        memcpy((void *)typed, (void *)packed, length);
}

/* ---- Cells of one move: a loop that short must be unrolled ---- */

static ALWAYS_INLINE void move_words(enum direction direction, const struct cells *cells,
                                     size_t width)
{
    uintptr_t typed = cells->typed, packed = cells->packed;
    const uint32_t *offsets = cells->offsets;
    size_t i = 0, stride = cells->stride, count = cells->count;
    if (offsets) {
#pragma GCC unroll 4
        for (; i < count; i++)
            move(direction, typed + offsets[i], packed + i * width, width);
        return;
    }
    bool dense = stride + CACHE_LINE / 2 <= CACHE_LINE; /* a negative stride wraps */
    for (size_t end = dense && count > RUNS_AHEAD ? (count - RUNS_AHEAD) / 8 * 8 : 0; i < end;
         i += 8) {
#pragma GCC unroll 8
        for (size_t j = 0; j < 8; j++) {
            if (j % 2 == 0)
                __builtin_prefetch((void *)(typed + (i + j + RUNS_AHEAD) * stride));
            move(direction, typed + (i + j) * stride, packed + (i + j) * width, width);
        }
    }
#pragma GCC unroll 8
    for (; i < count; i++)
        move(direction, typed + i * stride, packed + i * width, width);
}

/* Defines the loop `name`, as one copy of `body` for each direction. */
#define LOOP(name, body, constant)              \
    static void name(const struct cells *cells) \
    {                                           \
        if (cells->direction == PACK)           \
            body(PACK, cells, constant);        \
        else                                    \
            body(UNPACK, cells, constant);      \
    }
LOOP(loop_of_1, move_words, 1)
LOOP(loop_of_4, move_words, 4)
LOOP(loop_of_8, move_words, 8)
LOOP(loop_of_16, move_words, 16)

/* ---- One pass: a loop for each mix of widths ---- */

enum addressing {
    STRIDED,
    GATHER,
    SCATTER
};

/* clang-format off */
/* The widths are constants, so each move is one load and one store. Only sorted mixes get code. */
#define MIX(a, b, c, d)                                                                   \
    case PLAN_MIX(a, b, c, d):                                                            \
        if (a >= b && b >= c && c >= d) {                                                 \
            do {                                                                          \
                from = addressing == GATHER ? typed + *offset++ : from + from_stride;     \
                to = addressing == SCATTER ? typed + *offset++ : to + to_stride;          \
                memcpy((void *)to, (void *)from, a);                                      \
                if (b) memcpy((void *)(to + to_b), (void *)(from + from_b), b);           \
                if (c) memcpy((void *)(to + to_c), (void *)(from + from_c), c);           \
                if (d) memcpy((void *)(to + to_d), (void *)(from + from_d), d);           \
            } while (--count > 0);                                                        \
        }                                                                                 \
        break;
#define EACH_D(a, b, c) MIX(a, b, c, 0) MIX(a, b, c, 1) MIX(a, b, c, 2) MIX(a, b, c, 4) \
                        MIX(a, b, c, 8) MIX(a, b, c, 16)
#define EACH_C(a, b)    MIX(a, b, 0, 0) EACH_D(a, b, 1) EACH_D(a, b, 2) EACH_D(a, b, 4) \
                        EACH_D(a, b, 8) EACH_D(a, b, 16)
#define EACH_B(a)       MIX(a, 0, 0, 0) EACH_C(a, 1) EACH_C(a, 2) EACH_C(a, 4) \
                        EACH_C(a, 8) EACH_C(a, 16)
/* clang-format on */

/* NOLINTBEGIN(readability-function-size, bugprone-branch-clone, misc-redundant-expression) */
static ALWAYS_INLINE void move_pass(enum addressing addressing, const struct cells *cells)
{
    bool packs = addressing == STRIDED ? cells->direction == PACK : addressing == GATHER;
    const struct plan_pass *pass = cells->pass;
    const size_t *to_at = packs ? pass->packed : pass->typed;
    const size_t *from_at = packs ? pass->typed : pass->packed;
    size_t to_b = to_at[1], to_c = to_at[2], to_d = to_at[3];
    size_t from_b = from_at[1], from_c = from_at[2], from_d = from_at[3];
    size_t to_stride = packs ? cells->length : cells->stride;
    size_t from_stride = packs ? cells->stride : cells->length, count = cells->count;
    uintptr_t typed = cells->typed + pass->typed[0], packed = cells->packed + pass->packed[0];
    uintptr_t to = (packs ? packed : typed) - to_stride;
    uintptr_t from = (packs ? typed : packed) - from_stride;
    const uint32_t *offset = cells->offsets;
    switch (pass->mix) {
        EACH_B(1) EACH_B(2) EACH_B(4) EACH_B(8) EACH_B(16)
    }
}
/* NOLINTEND(readability-function-size, bugprone-branch-clone, misc-redundant-expression) */

static void loop_strided(const struct cells *cells)
{
    move_pass(STRIDED, cells);
}

static void loop_gather(const struct cells *cells)
{
    move_pass(GATHER, cells);
}

static void loop_scatter(const struct cells *cells)
{
    move_pass(SCATTER, cells);
}

static cells_loop *loop_of_pass(const struct cells *cells)
{
    return !cells->offsets ? loop_strided : cells->direction == PACK ? loop_gather : loop_scatter;
}

static void loop_of_passes(const struct cells *cells)
{
    cells_loop *loop = loop_of_pass(cells);
    struct cells tile = {
        .direction = cells->direction, .stride = cells->stride, .length = cells->length};
    const struct plan_pass *passes = cells->shape->passes, *end = passes + cells->shape->pass_count;
    size_t most = TILE_BYTES / cells->length + 1;
    for (size_t done = 0; done < cells->count; done += tile.count) {
        tile.count = size_min(cells->count - done, most);
        tile.typed = cells->typed + done * cells->stride;
        tile.packed = cells->packed + done * cells->length;
        tile.offsets = cells->offsets ? cells->offsets + done : NULL;
        for (tile.pass = passes; tile.pass < end; tile.pass++)
            loop(&tile);
    }
}

/* ---- Long cells, and parts of cells ---- */

/* Those from `piece` up to `end`, of the cell that is at `typed` and `packed`. */
static ALWAYS_INLINE void move_pieces(enum direction direction, const struct plan_piece *piece,
                                      const struct plan_piece *end, uintptr_t typed,
                                      uintptr_t packed)
{
    for (; piece < end; piece++) {
        size_t length = piece[1].packed - piece->packed;
        if (length > UTIL_COPY_TINY)
            move(direction, typed + piece->typed, packed + piece->packed, length);
        else if (direction == PACK)
            util_copy_tiny((void *)(packed + piece->packed), (void *)(typed + piece->typed),
                           length);
        else
            util_copy_tiny((void *)(typed + piece->typed), (void *)(packed + piece->packed),
                           length);
    }
}

enum long_cell {
    PIECES,
    LONG_RUN,
    MEDIUM_RUN /* too long for one pass, and too short to be worth a call */
};

static ALWAYS_INLINE void move_long_cells(enum direction direction, const struct cells *cells,
                                          enum long_cell kind)
{
    const struct plan_shape *shape = cells->shape;
    const uint32_t *offsets = cells->offsets;
    uintptr_t base = cells->typed, packed = cells->packed;
    size_t length = cells->length, stride = cells->stride, count = cells->count;
    for (size_t i = 0; i < count; i++, packed += length) {
        uintptr_t typed = base + (offsets ? offsets[i] : i * stride);
        if (kind == PIECES) {
            move_pieces(direction, shape->pieces, shape->pieces + shape->piece_count, typed,
                        packed);
        } else if (kind == LONG_RUN) {
            move(direction, typed, packed, length);
        } else {
            move(direction, typed, packed, 64);
            if (length > 96)
                move(direction, typed + 64, packed + 64, 32);
            move(direction, typed + length - 32, packed + length - 32, 32);
        }
    }
}

LOOP(loop_of_pieces, move_long_cells, PIECES)
LOOP(loop_of_long_runs, move_long_cells, LONG_RUN)
LOOP(loop_of_medium_runs, move_long_cells, MEDIUM_RUN)

static void loop_of_rows(const struct cells *cells)
{
    struct util_rows typed = {cells->typed, cells->stride}, packed = {cells->packed, cells->length};
    if (cells->direction == PACK)
        util_copy_rows(packed, typed, cells->length, cells->count);
    else
        util_copy_rows(typed, packed, cells->length, cells->count);
}

static const struct plan_piece *find_piece(const struct plan_shape *shape, size_t packed)
{
    const struct plan_piece *piece = shape->pieces;
    for (size_t count = shape->piece_count; count > 1; count -= count / 2) {
        if (piece[count / 2].packed <= packed)
            piece += count / 2;
    }
    return piece;
}

void cells_move_part(const struct cells *cells, uintptr_t typed, size_t skip, size_t length)
{
    const struct plan_piece run = {0}, *first = &run, *last = &run;
    size_t end = skip + length;
    uintptr_t packed = cells->packed - skip;
    if (cells->shape) {
        first = find_piece(cells->shape, skip);
        last = find_piece(cells->shape, end - 1);
    }
    if (first < last) {
        move(cells->direction, typed + first->typed + skip - first->packed, packed + skip,
             first[1].packed - skip);
        move_pieces(cells->direction, first + 1, last, typed, packed);
        skip = last->packed;
    }
    move(cells->direction, typed + last->typed + skip - last->packed, packed + skip, end - skip);
}

/* ---- Choosing ---- */

cells_loop *cells_choose_loop(struct cells *cells, struct plan_pass *room)
{
    size_t length = cells->length;
    if (cells->shape) {
        size_t passes = cells->shape->pass_count;
        cells->pass = cells->shape->passes;
        return passes == 1 ? loop_of_pass(cells) : passes > 1 ? loop_of_passes : loop_of_pieces;
    }
    switch (length) {
    case 1:
        return loop_of_1;
    case 4:
        return loop_of_4;
    case 8:
        return loop_of_8;
    case 16:
        return loop_of_16;
    default:
        if (length > 128)
            return cells->offsets ? loop_of_long_runs : loop_of_rows;
        if (length > PLAN_PASS_BYTES)
            return loop_of_medium_runs;
        plan_pass_of_run(room, length);
        cells->pass = room;
        return loop_of_pass(cells);
    }
}
