#include "client/cli/copy/progress_line.h"
#include "tests/support/test.h"

#define MIB 1048576.0

static progress_line after_steady_minute(void)
{
    progress_line line = {.knows_total = true, .total = {1000, 1000 * MIB}};
    for (int second = 1; second <= 60; second++)
        progress_line_update(&line, (progress_amount){4.0 * second, 4 * MIB * second}, second);
    return line;
}

static void line_gives_share_time_left_and_rate(void **state)
{
    (void)state;
    progress_line line = after_steady_minute();
    short_text shown = progress_line_text(&line, 80);
    ASSERT_CONTAINS(shown.text, "[===            ]  24%  3:1");
    ASSERT_CONTAINS(shown.text, " left  4.0 MiB/s  240");
    ASSERT_CONTAINS(shown.text, "240/1000 files");
}

static void stall_shows_within_seconds(void **state)
{
    (void)state;
    progress_line line = after_steady_minute();
    progress_line_update(&line, line.done, 160);
    ASSERT_CONTAINS(progress_line_text(&line, 80).text, "--:-- left  0 B/s");
}

static void unknown_total_gives_no_estimate(void **state)
{
    (void)state;
    progress_line line = {.activity = "Listing"};
    progress_line_update(&line, (progress_amount){.files = 500}, 2);
    assert_string_equal(progress_line_text(&line, 80).text, "Listing  250 files/s  500 files");
}

static void line_never_wraps(void **state)
{
    (void)state;
    progress_line line = after_steady_minute();
    for (size_t columns = 1; columns < 400; columns++)
        assert_true(strlen(progress_line_text(&line, columns).text) < columns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_gives_share_time_left_and_rate),
        cmocka_unit_test(stall_shows_within_seconds),
        cmocka_unit_test(unknown_total_gives_no_estimate),
        cmocka_unit_test(line_never_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
