/* shoal bench: that its figures are of work that was really done, not how large they are. */
#include "client/cli/bench/load.h"
#include "src/base/histogram.h"
#include "tests/support/script.h"

#include <jansson.h>
#include <stdlib.h>

static uint64_t files_stored(testbed *bed)
{
    shoal_result *root;
    shoal_error error;
    ASSERT_OK(shoal_stat(bed->client, "/", &root, &error), &error);
    uint64_t files = root->info.files;
    shoal_result_free(&root);
    return files;
}

static void counted_writes_are_stored_and_removed_unless_kept(testbed *bed)
{
    testbed_start(
        bed, &(testbed_plan){.datanodes = 1, .brokers = 1, .namenode_settings = "replicas = 1"});
    WAIT_UNTIL(testbed_node_is(bed->brokers[0], "up"));
    SCRIPT_SUCCEEDS(bed, "figures='size=1024 in_flight=8 files_per_s=[0-9.]+ MiB_per_s=[0-9.]+'\n"
                         "figures+=' p50_ms=[0-9.]+ p99_ms=[0-9.]+ failed=0'\n"
                         "shoal bench --size 1K --in-flight 8 --seconds 0.1 > lines\n"
                         "grep -Ex \"write $figures\" lines; grep -Ex \"read $figures\" lines\n"
                         "test -z \"$(shoal ls /)\"");

    static const char *const vias[] = {"client", "broker"};
    for (size_t i = 0; i < COUNT_OF(vias); i++) {
        uint64_t before = files_stored(bed);
        subprocess_result result = testbed_shoal(
            bed, WORDS("bench", "--json", "--keep", "--seconds", "100ms", "--via", vias[i]));
        json_t *writes = json_loads(result.out, JSON_DISABLE_EOF_CHECK, NULL);
        EXPECT_RESULT(result, 0, "The files are in /bench-");
        json_int_t files = json_integer_value(json_object_get(writes, "files"));
        double p50_ms = json_number_value(json_object_get(writes, "p50_ms"));
        double max_ms = json_number_value(json_object_get(writes, "max_ms"));
        json_decref(writes);
        assert_true(files > 0);
        assert_true(max_ms > p50_ms / 2); /* percentiles are rounded to a bucket */
        assert_int_equal(files_stored(bed) - before, files);
    }
}

static void bench_says_what_it_cannot_do(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
    SHOAL_ENDS(bed, 1, "no broker", "bench", "--via", "broker");
    SHOAL_ENDS(bed, 2, "--seconds", "bench", "--seconds", "soon");
    SHOAL_ENDS(bed, 2, "at most", "bench", "--size", "1G");
}

static void read_of_another_files_bytes_is_a_failure(void **state)
{
    (void)state;
    load *work;
    const char root[LOAD_ROOT_SIZE] = "/b";
    ASSERT_OK(load_new(root, 64, &work, NULL), NULL);
    load_request requests[2];
    load_begin(work, true, TEST_PATIENCE_MS);
    assert_true(load_next(work, &requests[0]) && load_next(work, &requests[1]));
    assert_string_not_equal(requests[0].path, requests[1].path);
    bytes other = requests[1].contents;

    load_begin(work, false, 0);
    requests[0].is_write = requests[1].is_write = false;
    load_succeed(work, &requests[0], other);
    load_succeed(work, &requests[1], other);
    load_score score = load_end(work);
    assert_int_equal(score.succeeded, 1);
    assert_int_equal(score.failed, 1);
    assert_int_equal(score.first_failure.status, SHOAL_CORRUPT);
    load_destroy(&work);
}

static void percentiles_are_within_two_percent(void **state)
{
    (void)state;
    histogram *values = memory_new(sizeof *values);
    assert_int_equal(histogram_percentile(values, 99), 0);
    for (uint64_t n = 1; n <= 100; n++)
        histogram_add(values, n * n * n * n, 1);
    for (uint64_t n = 1; n <= 100; n++)
        assert_in_range(histogram_percentile(values, n), n * n * n * n * 98 / 100, n * n * n * n);
    histogram_add(values, UINT64_MAX, 1);
    assert_true(histogram_percentile(values, 100) > UINT32_MAX);
    free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(counted_writes_are_stored_and_removed_unless_kept),
        TESTBED_TEST(bench_says_what_it_cannot_do),
        cmocka_unit_test(read_of_another_files_bytes_is_a_failure),
        cmocka_unit_test(percentiles_are_within_two_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
