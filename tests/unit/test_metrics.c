/* The corners of Prometheus's text format. tests/s3/test_dashboard.py checks a real cluster's. */
#include "broker/dashboard/metrics.h"
#include "tests/support/test.h"

static void assert_written(const health_report *report, const char *line)
{
    buffer text = {0};
    metrics_write(&text, report);
    bool found = memmem(text.data, text.size, line, strlen(line));
    bool ends_a_line = text.data[text.size - 1] == '\n';
    buffer_free(&text);
    assert_true(found);
    assert_true(ends_a_line);
}

static void name_cannot_break_out_of_its_label(void **state)
{
    (void)state;
    const health_node node = {.name = bytes_of("a\"} 1\nb\\"), .address = bytes_of("\xff")};
    assert_written(&(health_report){.nodes = {&node, 1}},
                   "\nshoal_node_up{node=\"a\\\"} 1\\nb\\\\\",role=\"\",address=\"\\\\xff\"} 1\n");
}

static void figures_are_exact_and_in_base_units(void **state)
{
    (void)state;
    const health_report report = {.files = health_known(0),
                                  .bytes = health_known(123456789012345),
                                  .metadata_lag_ms = health_known(1500)};
    assert_written(&report, "\nshoal_stored_bytes 123456789012345\n");
    assert_written(&report, "\nshoal_metadata_lag_seconds 1.5\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(name_cannot_break_out_of_its_label),
        cmocka_unit_test(figures_are_exact_and_in_base_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
