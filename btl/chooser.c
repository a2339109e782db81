#include "btl/chooser.h"

#include "runtime/alloc.h"

/* A way is judged by a batch of copies, less the two slowest: a rank may lose its core. */
#define BATCH 8
/*
 * A way rests for so many times what its trial lost: for longer with each that it loses in a row,
 * and only briefly once the best way's cost has changed.
 */
#define FIRST_PATIENCE 128
#define MOST_PATIENCE 2048
#define PATIENCE_AFTER_CHANGE 8
/* Reading the clock would slow a shorter copy, so only two batches in each cycle are timed. */
#define ALWAYS_TIMED (64 * KIB)
#define CYCLE 512

struct btl_chooser {
    uint64_t last_end;
    struct size_class {
        uint8_t ways, best, trying, last_way, count; /* `trying` is `best` between trials */
        uint32_t copies, batch[BATCH];               /* that holds `count` costs, the least first */
        uint32_t latest, cost; /* of the best way: in its last batch, and the lower of two */
        struct trial {
            uint32_t ended, rival;   /* `copies` and `cost` then */
            uint16_t loss, patience; /* the loss is in copies of the best way */
        } trials[BTL_CHOOSER_WAYS];
    } classes[BTL_CHOOSER_CLASSES];
};

struct btl_choice btl_chooser_pick(struct btl_chooser **chooser, size_t length, unsigned ways)
{
    if (unlikely(!*chooser))
        *chooser = runtime_alloc(1, sizeof **chooser, "timing copies");
    struct size_class *class = &(*chooser)->classes[btl_chooser_class(length)], *known = class;
    if (unlikely(class->ways != ways)) {
        /* A program may send few of its longest copies, so start from what shorter ones found. */
        while (!known->ways && known > (*chooser)->classes)
            known--;
        class->trying = class->best = known->best < ways ? known->best : 0;
        class->ways = (uint8_t)ways;
    }
    bool is_due = class->copies++ % CYCLE <= 2 * BATCH || class->trying != class->best;
    return (struct btl_choice){class->trying, is_due || length > ALWAYS_TIMED};
}

static bool has_changed(const struct size_class *class, const struct trial *trial)
{
    return 3 * class->cost > 4 * trial->rival || 4 * class->cost < 3 * trial->rival;
}

static uint8_t next_to_try(const struct size_class *class)
{
    for (uint8_t way = 0; way < class->ways; way++) {
        const struct trial *trial = &class->trials[way];
        uint32_t patience = has_changed(class, trial) ? PATIENCE_AFTER_CHANGE : trial->patience;
        if (way != class->best &&
            class->copies - trial->ended >= size_max(trial->loss * patience, 2 * BATCH))
            return way;
    }
    return class->best;
}

static void judge_trial(struct size_class *class, uint32_t cost)
{
    /* A lower way is plainer, and wins a tie. */
    uint32_t margin = class->cost / 32;
    if (cost < (class->trying < class->best ? class->cost + margin : class->cost - margin)) {
        /* It may have won only because times were falling, so the loser soon gets another turn. */
        class->trials[class->best] = (struct trial){.ended = class->copies};
        class->best = class->trying;
        class->cost = class->latest = cost;
        return;
    }
    struct trial *trial = &class->trials[class->trying];
    size_t patience = has_changed(class, trial) ? FIRST_PATIENCE : 4 * (size_t)trial->patience;
    size_t excess = size_min(size_max(cost, class->cost) - class->cost, 3 * (size_t) class->cost);
    /* The best way's next copy is slow too. */
    *trial = (struct trial){class->copies, class->cost,
                            (uint16_t)(1 + excess * (class->count + 1U) / class->cost),
                            (uint16_t)size_min(patience, MOST_PATIENCE)};
}

void btl_chooser_learn(struct btl_chooser *chooser, size_t length, unsigned way,
                       uint64_t nanoseconds)
{
    struct size_class *class = &chooser->classes[btl_chooser_class(length)];
    /* The first copy of a way finds the caches as another way left them. */
    bool warm = way == class->last_way;
    class->last_way = (uint8_t)way;
    class->count = warm ? class->count : 0;
    if (way != class->trying || !warm)
        return;

    uint32_t cost = (uint32_t)size_min(nanoseconds * (64 * KIB) / length + 1, 1 << 28), sum = 0;
    unsigned place = class->count++;
    for (; place > 0 && class->batch[place - 1] > cost; place--)
        class->batch[place] = class->batch[place - 1];
    class->batch[place] = cost;

    /* A trial ends early if it is a quarter slower and no longer improving: CMA warms up slowly. */
    bool hopeless = way != class->best && class->count > 2 && 4 * *class->batch > 5 * class->cost &&
                    (place > 0 || cost > class->batch[1] - class->batch[1] / 32);
    if (class->count < BATCH && !hopeless)
        return;
    for (unsigned i = 0; i < BATCH - 2; i++)
        sum += class->batch[hopeless ? 0 : i];
    cost = sum / (BATCH - 2);
    if (way == class->best) {
        class->cost = class->latest && class->latest < cost ? class->latest : cost;
        class->latest = cost;
    } else {
        judge_trial(class, cost);
    }
    class->count = 0;
    class->trying = next_to_try(class);
}

void btl_chooser_learn_message(struct btl_chooser *chooser, size_t length, unsigned way,
                               uint64_t start, uint64_t end)
{
    uint64_t since = size_max(chooser->last_end, start - size_min(length, start));
    chooser->last_end = end;
    btl_chooser_learn(chooser, length, way, end - since);
}
