#include "client/cli/admin/losses.h"
#include "tests/support/test.h"

static void file_is_spoilt_only_by_its_own_slots(void **state)
{
    (void)state;
    const lost_volume volumes[] = {
        {.volume = 5, .slots = bytes_at("\x00\x04", 2)}, /* slot 10 */
        {.volume = 9, .slots = bytes_at("\x01", 1), .offline = true},
    };
    losses lost = {0};
    buffer_append(&lost.volumes, bytes_at(volumes, sizeof volumes));
    static const struct {
        run runs[2];
        size_t count;
        file_fate fate;
    } cases[] = {
        {{{5, 8, 200, 100}}, 1, FILE_READABLE},
        {{{5, 8, 201, 100}}, 1, FILE_LOST},
        {{{5, 11, 9000, 100}}, 1, FILE_READABLE},
        {{{7, 10, 1, 100}}, 1, FILE_READABLE},
        {{{7, 0, 1, 100}, {9, 0, 1, 100}}, 2, FILE_OFFLINE},
        {{{5, 10, 1, 100}, {9, 0, 1, 100}}, 2, FILE_LOST},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(losses_fate_of(&lost, (run_list){cases[i].runs, cases[i].count}),
                         cases[i].fate);
    losses_free(&lost);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(file_is_spoilt_only_by_its_own_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
