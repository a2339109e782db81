#include "unit.h"
#include "util/copy.h"

enum {
    ROWS = 3,
    LONGEST = 700,
    STRIDE = LONGEST + 13
};

static char from[ROWS * STRIDE], to[ROWS * STRIDE], expected[ROWS * STRIDE];

UNIT_TEST(rows_of_any_length_are_copied_and_what_is_between_them_is_not)
{
    struct util_rows forwards = {(uintptr_t)(to + 5), STRIDE};
    struct util_rows backwards = {(uintptr_t)(from + sizeof from - STRIDE), -(size_t)STRIDE};
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)(i % 251 + 1);

    for (size_t length = CACHE_LINE; length <= LONGEST; length++) {
        memset(to, 0, sizeof to);
        for (size_t row = 0; row < ROWS; row++)
            memcpy(expected + 5 + row * STRIDE, from + (ROWS - 1 - row) * STRIDE, length);
        util_copy_rows(forwards, backwards, length, ROWS);
        assert_memory_equal(to, expected, sizeof to);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_any_length_are_copied_and_what_is_between_them_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
