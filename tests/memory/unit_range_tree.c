/* The tree's cost. tests/rcache/unit_model.c holds its answers against a naive model. */
#include "memory/range_tree.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    COUNT = 1 << 14,
    MOST_LEVELS = 20, /* of an AVL tree with COUNT nodes */
    STRIDE = 7919,    /* odd, so that its multiples visit every index */
};

static struct memory_range ranges[COUNT];

static int checked_height(const struct memory_range *node)
{
    if (!node)
        return 0;
    int left = checked_height(node->child[0]), right = checked_height(node->child[1]);
    assert_in_range(left - right + 1, 0, 2);
    return (left > right ? left : right) + 1;
}

static bool is_same(const struct memory_range *range, const void *wanted)
{
    return range == wanted;
}

static void fill_and_empty(size_t start_step)
{
    struct memory_range_tree tree = {0};
    for (size_t i = 0; i < COUNT; i++) {
        ranges[i].start = i * start_step % COUNT;
        ranges[i].end = ranges[i].start + 3;
        memory_range_insert(&tree, &ranges[i]);
    }
    for (size_t i = 0; i < COUNT; i++) {
        struct memory_range *range = &ranges[i * STRIDE % COUNT];
        if (i % 1024 == 0) {
            assert_in_range(checked_height(tree.root), 1, MOST_LEVELS);
            assert_non_null(memory_range_covering(&tree, range->start, range->end, is_same, range));
        }
        memory_range_remove(&tree, range);
    }
    assert_null(tree.root);
}

static void stays_balanced_for_equal_rising_falling_and_scattered_ranges(void **state)
{
    (void)state;
    fill_and_empty(0);
    fill_and_empty(1);
    fill_and_empty(COUNT - 1);
    fill_and_empty(STRIDE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stays_balanced_for_equal_rising_falling_and_scattered_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
