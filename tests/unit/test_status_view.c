#include "client/cli/status/figures.h"
#include "client/cli/status/view.h"
#include "src/base/random.h"
#include "tests/support/health_sample.h"
#include "tests/support/test.h"

static const terminal to_file = {.columns = SIZE_MAX, .rows = SIZE_MAX};

static terminal window(size_t columns, size_t rows)
{
    return (terminal){.redraws = true, .columns = columns, .rows = rows};
}

static const char *finish(health_sample *sample, canvas *drawn)
{
    bytes text = arena_copy(&sample->memory, buffer_bytes(&drawn->text));
    canvas_free(drawn);
    return (const char *)text.data;
}

static const char *report_on(health_sample *sample, terminal shape)
{
    canvas page = {.shape = shape, .unicode = true};
    view_draw_report(&page, health_sample_judge(sample));
    return finish(sample, &page);
}

static const char *screen_on(health_sample *sample, terminal shape)
{
    load_history history = {0};
    load_history_add(&history, health_sample_judge(sample));
    canvas page = {.shape = shape, .unicode = true};
    view_draw_screen(&page, &sample->report, &history, "q");
    load_history_free(&history);
    return finish(sample, &page);
}

static void report_shows_every_figure_in_eighty_columns(void **state)
{
    health_sample *sample = *state;
    health_sample_lose(sample, 2, "down");
    sample->findings.cluster.under_replicated = 4;
    sample->findings.cluster.repair_volumes = 4;
    sample->findings.cluster.repair_bytes = 600 << 20;
    sample->findings.cluster.repair_bytes_per_s = 20 << 20;
    assert_string_equal(
        report_on(sample, window(80, SIZE_MAX)),
        "Your data is safe, but datanode2 is down.\n"
        "Start it again; if it stays down, its volumes are copied to other nodes.\n"
        "Also: 4 volumes have fewer than 3 good copies.\n"
        "\n"
        "NODE      STATE RACK  USED FREE VOLS REQ/S B/S   P50   P99 QUEUE VER   SEEN\n"
        "namenode  up    -        -    -    -   12k 50M 850us 4.2ms     7 0.1.0  now\n"
        "datanode1 up    rack1 1.5G  90G   12   12k 50M 850us 4.2ms     7 0.1.0  now\n"
        "datanode2 down  rack2 1.5G  90G   12     -   -     -     -     - -      42s\n"
        "datanode3 up    rack3 1.5G  90G   12   12k 50M 850us 4.2ms     7 0.1.0  now\n"
        "broker1   up    -        -    -    -   12k 50M 850us 4.2ms     7 0.1.0  now\n"
        "\n"
        "Stored: 1,234,567 files (1.5 GiB) in 12 volumes.\n"
        "Repair: 4 volumes (600 MiB) left, about 30 s at 20.0 MiB/s.\n"
        "Metadata copy: on 3 DataNodes, up to date.\n");
}

static void report_shows_the_leader_the_lags_and_the_trash(void **state)
{
    health_sample *sample = *state;
    sample->nodes[health_sample_add_standby(sample)].lag_batches = 1200;
    sample->findings.cluster.metadata_lag_ms = 120;
    sample->findings.cluster.reclaim_paused = true;
    sample->findings.cluster.trash_files = 2;
    sample->findings.cluster.trash_bytes = 3 << 20;
    const char *text = report_on(sample, window(80, SIZE_MAX));
    ASSERT_CONTAINS(text, "\nnamenode  leader ");
    ASSERT_CONTAINS(text, "\nnamenode2 standby ");
    ASSERT_CONTAINS(text, "\nTrash: 2 files (3.0 MiB).\n");
    ASSERT_CONTAINS(text, "\nMetadata copy: on 3 DataNodes, 120ms behind.\n"
                          "Failover: 1 standby, 1,200 batches behind.\n"
                          "Reclaiming is paused since a recovery: run 'shoal reclaim resume'.\n");
}

static void first_line_of_a_file_has_the_reason_and_the_remedy(void **state)
{
    health_sample *sample = *state;
    health_sample_lose(sample, 2, "down");
    const char *text = report_on(sample, to_file);
    ASSERT_CONTAINS(text, "datanode2 is down. Start it again;");
    ASSERT_CONTAINS(text, "127.0.0.1:7612");
}

static void colour_is_used_only_when_allowed(void **state)
{
    terminal shape = window(80, SIZE_MAX);
    assert_null(strchr(report_on(*state, shape), '\033'));
    shape.colour = true;
    ASSERT_CONTAINS(report_on(*state, shape), "\033[1;32mYour data is safe");
}

static void names_cannot_drive_the_terminal(void **state)
{
    health_sample *sample = *state;
    sample->nodes[1].name = bytes_of("a\033[2J\n\xff");
    health_sample_lose(sample, 1, "down");
    const char *text = report_on(sample, to_file);
    assert_null(strchr(text, '\033'));
    ASSERT_CONTAINS(text, "\na\\x1b[2J\\n\\xff ");
}

static void assert_fills(const char *text, terminal shape)
{
    size_t rows = 0;
    for (const char *line = text; *line; line = strchr(line, '\n') + 1, rows++)
        if (canvas_width_of(bytes_at(line, strcspn(line, "\n"))) > shape.columns)
            FAIL("wider than %zu columns:\n%s", shape.columns, text);
    assert_int_equal(rows, shape.rows);
}

static void screen_fits_any_window(void **state)
{
    health_sample *sample = *state;
    prng random = {test_seed()};
    for (int round = 0; round < 300; round++) {
        size_t datanodes = 1 + prng_below(&random, 12);
        health_sample_reset(sample, datanodes);
        sample->nodes[1].name = bytes_of("東京の倉庫の一番奥にあるデータノード");
        sample->nodes[1].rack = bytes_of("a-host-name-that-goes-on.example.com");
        if (prng_below(&random, 2))
            health_sample_lose(sample, 1 + prng_below(&random, datanodes), "down");
        terminal shape = window(1 + prng_below(&random, 300), 1 + prng_below(&random, 50));
        assert_fills(screen_on(sample, shape), shape);
    }
}

static void short_screen_keeps_the_nodes_in_trouble(void **state)
{
    health_sample *sample = *state;
    health_sample_reset(sample, 30);
    health_sample_lose(sample, 29, "down");
    const char *text = screen_on(sample, window(80, 24));
    ASSERT_CONTAINS(text, "\ndatanode29 down");
    ASSERT_CONTAINS(text, " more; 'shoal status' lists them all\n");
    ASSERT_CONTAINS(text, "\nRepair: ");
}

static void graph_tells_idle_from_gone_and_scales_to_its_peak(void **state)
{
    health_sample *sample = *state;
    load_history history = {0};
    static const uint64_t rates[] = {0, 1, 400, 700, 0};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        sample->probes[1].stats.requests_per_s = rates[i];
        sample->probes[1].status = i == 4 ? SHOAL_UNAVAILABLE : SHOAL_OK;
        load_history_add(&history, health_sample_judge(sample));
    }
    const series *load = load_history_of(&history, &sample->report.nodes.items[1]);
    canvas page = {.shape = to_file, .unicode = true};
    series_draw(load, &page, 6, 0, 1);
    page.unicode = false;
    series_draw(load, &page, 5, 0, 1);
    assert_string_equal(finish(sample, &page), " ▁▂▅█ _.=# ");

    health_node departed = sample->report.nodes.items[4];
    sample->findings.cluster.nodes.count--;
    load_history_add(&history, health_sample_judge(sample));
    assert_null(load_history_of(&history, &departed));
    load_history_free(&history);
}

static void figures_round_into_the_next_unit(void **state)
{
    (void)state;
    assert_string_equal(figure_count(health_known(999)).text, "999");
    assert_string_equal(figure_count(health_known(9960)).text, "10k");
    assert_string_equal(figure_count(health_known(999600)).text, "1.0M");
    assert_string_equal(figure_size(health_known(1000)).text, "1.0K");
    assert_string_equal(figure_size(health_known(UINT64_MAX)).text, "8.0E");
    assert_string_equal(figure_time(health_known(59700000)).text, "1min");
    assert_string_equal(figure_time((optional_int){0}).text, "-");
    assert_string_equal(figure_exact(100000).text, "100,000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEALTH_TEST(report_shows_every_figure_in_eighty_columns),
        HEALTH_TEST(first_line_of_a_file_has_the_reason_and_the_remedy),
        HEALTH_TEST(report_shows_the_leader_the_lags_and_the_trash),
        HEALTH_TEST(colour_is_used_only_when_allowed),
        HEALTH_TEST(names_cannot_drive_the_terminal),
        HEALTH_TEST(screen_fits_any_window),
        HEALTH_TEST(short_screen_keeps_the_nodes_in_trouble),
        HEALTH_TEST(graph_tells_idle_from_gone_and_scales_to_its_peak),
        HEALTH_TEST(figures_round_into_the_next_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
