/* A NameNode that has lost its disk is rebuilt from the DataNodes alone. */
#include "src/base/clock.h"
#include "tests/support/cli_run.h"
#include "tests/support/copies.h"
#include "tests/support/healing.h"
#include "tests/support/mirror.h"
#include "tests/support/workload.h"

#include <stdio.h>
#include <unistd.h>

/* TIME_TO_DELETE_MS is many times the delays before reclaiming and tidying. */
enum { FILES = 120, SIZE = 3000, TIME_TO_DELETE_MS = 1000 };

static ledger *fill(testbed *bed, size_t count)
{
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, count, SIZE);
    mirror_wait(bed, 3);
    return book;
}

static void recover_and_verify(testbed *bed, ledger *book)
{
    mirror_lose_namenode(bed);
    const char *said = mirror_recover(bed, 0, NULL)->out;
    ASSERT_CONTAINS(said, "Recovered the metadata up to 2");
    testbed_launch(bed);
    ledger_verify(book);
}

static void spoil(const char *path)
{
    buffer content = scratch_read(path);
    for (size_t at = content.size / 8; at < content.size / 4; at++)
        content.data[at] ^= 0x55;
    scratch_write(path, buffer_bytes(&content));
    buffer_free(&content);
}

static void every_file_outlives_the_namenodes_disk(testbed *bed)
{
    size_t files = test_at_full_size() ? 100000 : 2000;
    testbed_start(bed, &(testbed_plan){.datanodes = 3, .secure = true});
    ledger *book = ledger_new(bed, files);
    ledger_fill(book, 0, files, 200);
    if (test_at_full_size())
        sleep(2);
    else
        mirror_wait(bed, 3);

    mirror_lose_namenode(bed);
    int64_t started_us = clock_now_us();
    const char *said = mirror_recover(bed, 0, NULL)->out;
    print_message("after %.1f s: %s", (double)(clock_now_us() - started_us) / US_PER_S, said);
    assert_null(strstr(said, "later changes"));
    testbed_launch(bed);
    assert_int_equal(testbed_status(bed).files, files);
    ledger_verify(book);
}

static void clients_carry_on_through_two_recoveries(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = ledger_new(bed, FILES);
    workload *load = workload_start(bed, book, NULL);
    for (int round = 0; round < 2; round++) {
        workload_advance(load, 150);
        testbed_stop(bed->namenode); /* which leaves the copy with all that was acknowledged */
        mirror_lose_namenode(bed);
        mirror_recover(bed, 0, NULL);
        testbed_launch(bed);
        WAIT_UNTIL(testbed_status(bed).metadata_copies == 3);
    }
    workload_advance(load, 150);
    workload_finish(load);
    ledger_settle(book);
    ledger_verify(book);
}

static void only_the_last_moments_are_lost_under_load(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = fill(bed, FILES);
    const char *const *const bench =
        WORDS("bench", "--seconds", "60", "--in-flight", "4", "--keep");
    subprocess load = testbed_shoal_start(bed, &(subprocess_plan){.arguments = bench});
    uint64_t copied = 0;
    WAIT_UNTIL((copied = testbed_status(bed).files) > FILES + 300);
    int64_t counted_us = clock_now_us();
    WAIT_UNTIL((int64_t)testbed_status(bed).metadata_lag_ms * US_PER_MS + 500 * US_PER_MS <
               clock_now_us() - counted_us);

    recover_and_verify(bed, book);
    subprocess_kill(&load);
    assert_true(testbed_status(bed).files >= copied);
    CLI(bed, 0, "check");
}

static void absent_datanodes_are_named_and_a_stale_copy_needs_consent(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = fill(bed, FILES / 2);
    testbed_node *stale = bed->datanodes[0];
    healing_lose(stale);
    ledger_fill(book, FILES / 2, FILES / 2, SIZE);
    mirror_wait(bed, 2);
    mirror_lose_namenode(bed);
    testbed_kill(bed->datanodes[1]);
    testbed_kill(bed->datanodes[2]);

    testbed_run(stale);
    ASSERT_CONTAINS(mirror_recover(bed, 1, NULL)->err, "may have a much newer one");
    ASSERT_CONTAINS(mirror_recover(bed, 0, "--accept-stale")->out, bed->datanodes[1]->address);

    mirror_lose_namenode(bed);
    testbed_run(bed->datanodes[1]);
    const char *said = mirror_recover(bed, 0, NULL)->out;
    ASSERT_CONTAINS(said, "from DataNode 'datanode2'");
    ASSERT_CONTAINS(said, bed->datanodes[2]->address);
    testbed_launch(bed);
    ledger_verify(book);
}

static void copy_from_before_the_cluster_grew_needs_consent(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
    mirror_wait(bed, 1);
    testbed_node *stale = bed->datanodes[0];
    testbed_kill(stale);
    testbed_run(testbed_add_datanode(bed));
    testbed_run(testbed_add_datanode(bed));
    WAIT_UNTIL(testbed_node_is(bed->datanodes[1], "up") &&
               testbed_node_is(bed->datanodes[2], "up"));
    CLI(bed, 0, "mkdir", "/later");
    mirror_wait(bed, 1);
    mirror_lose_namenode(bed);
    testbed_node *holder = bed->datanodes[mirror_files_of(bed->datanodes[1]).count ? 1 : 2];
    testbed_kill(holder);

    /* Every DataNode that this copy knows of is there. */
    testbed_run(stale);
    ASSERT_CONTAINS(mirror_recover(bed, 1, NULL)->err, "add --accept-stale");
    testbed_run(holder);
    mirror_recover(bed, 0, NULL);
    testbed_launch(bed);
    CLI(bed, 0, "stat", "/later");
}

/* Recovers from the one DataNode that has missed the second half of the files. */
static void lose_second_half(testbed *bed, ledger *book)
{
    healing_lose(bed->datanodes[0]);
    ledger_fill(book, FILES / 2, FILES / 2, SIZE);
    mirror_wait(bed, 2);
    mirror_lose_namenode(bed);
    testbed_stop(bed->datanodes[1]);
    testbed_stop(bed->datanodes[2]);
    testbed_run(bed->datanodes[0]);
    mirror_recover(bed, 0, "--accept-stale");
}

static size_t stored_of_second_half(testbed *bed, ledger *book)
{
    size_t stored = 0;
    for (size_t file = FILES / 2; file < FILES; file++)
        stored += copies_stored(bed->datanodes[1], book, file, 0);
    return stored;
}

static void unknown_chunks_are_kept_until_reclaiming_is_resumed(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = fill(bed, FILES / 2);
    lose_second_half(bed, book);

    /* The two that return remember batches that this history has given up. */
    testbed_launch(bed);
    testbed_restart(bed->namenode);
    testbed_wait_ready(bed);
    healing_let_run(bed->namenode, TIME_TO_DELETE_MS);
    assert_int_equal(testbed_status(bed).files, FILES / 2);
    assert_true(testbed_status(bed).reclaim_paused);
    assert_int_equal(stored_of_second_half(bed, book), FILES / 2);

    ASSERT_CONTAINS(CLI(bed, 0, "reclaim", "resume")->out, "has resumed");
    /* A few may share a volume with the first half, and not be worth a compaction. */
    WAIT_UNTIL(stored_of_second_half(bed, book) < FILES / 4);
    testbed_restart(bed->namenode);
    testbed_wait_ready(bed);
    ASSERT_CONTAINS(CLI(bed, 0, "reclaim", "resume")->out, "was not paused");
    ledger_fill(book, FILES / 2, FILES / 2, SIZE);
    ledger_verify(book);
}

static void history_that_was_given_up_never_comes_back(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = fill(bed, FILES / 2);
    lose_second_half(bed, book);
    testbed_run(bed->namenode);
    WAIT_UNTIL(testbed_node_is(bed->datanodes[0], "up"));
    CLI(bed, 0, "mkdir", "/after");
    mirror_wait(bed, 1);

    /* Their copies have more batches than the newer one has. */
    mirror_lose_namenode(bed);
    testbed_run(bed->datanodes[1]);
    testbed_run(bed->datanodes[2]);
    ASSERT_CONTAINS(mirror_recover(bed, 0, NULL)->out, "from DataNode 'datanode1'");
    testbed_launch(bed);
    CLI(bed, 0, "stat", "/after");
    assert_int_equal(testbed_status(bed).files, FILES / 2);
}

static void note_table(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)size;
    (void)disk_bytes;
    if (strstr(path, ".sst"))
        (void)snprintf(context, PATH_MAX, "%s", path);
}

static void require_refusal_to_start(testbed *bed)
{
    testbed_spawn(bed->namenode);
    subprocess_result ended = subprocess_finish(&bed->namenode->process);
    assert_int_equal(ended.status, 1);
    subprocess_result_free(&ended);
    assert_true(testbed_logged(bed->namenode, "shoald --recover"));
    scratch_remove(bed->namenode->log.text);
}

static void damage_is_refused_and_metadata_is_never_overwritten(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = fill(bed, FILES);
    const char *metadata = bed->namenode->data_dir.text;
    mirror_recover(bed, 1, NULL);
    testbed_stop(bed->namenode);
    ASSERT_CONTAINS(mirror_recover(bed, 1, NULL)->err, "already holds metadata");

    /* What a supervisor leaves, when it restarts a NameNode on an empty disk, is not metadata. */
    mirror_lose_namenode(bed);
    testbed_run(bed->namenode);
    WAIT_UNTIL(testbed_status(bed).refusal.data);
    ASSERT_CONTAINS((const char *)testbed_status(bed).refusal.data, "shoald --recover");
    testbed_stop(bed->namenode);
    mirror_recover(bed, 0, NULL);

    scratch_path table = {""};
    scratch_each_file(metadata, note_table, table.text);
    spoil(table.text);
    require_refusal_to_start(bed);
    ASSERT_CONTAINS(mirror_recover(bed, 1, NULL)->err, "move it aside");
    scratch_remove(table.text);
    require_refusal_to_start(bed);
    recover_and_verify(bed, book);
}

static void damaged_copies_are_passed_over_and_a_failed_recovery_can_be_rerun(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = fill(bed, FILES);
    mirror_lose_namenode(bed);
    spoil(mirror_files_of(bed->datanodes[0]).largest.text);
    spoil(mirror_files_of(bed->datanodes[1]).largest.text);

    subprocess first = mirror_start_recovery(bed, NULL);
    scratch_path mark = scratch_at(bed->namenode->data_dir.text, "store");
    WAIT_UNTIL(access(mark.text, F_OK) == 0);
    subprocess_kill(&first);
    scratch_write(scratch_at(bed->namenode->data_dir.text, "restoring").text, bytes_of(""));
    require_refusal_to_start(bed);

    ASSERT_CONTAINS(mirror_recover(bed, 0, NULL)->out, "from DataNode 'datanode3'");
    testbed_launch(bed);
    ledger_verify(book);
    mirror_wait(bed, 3);
}

static void copy_that_is_damaged_part_way_does_not_pass_for_an_older_one(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
    CLI(bed, 0, "mkdir", "/before");
    mirror_wait(bed, 1);
    mirror_survey sound = mirror_files_of(bed->datanodes[0]);
    int64_t much_later_us = clock_now_us() + 3 * US_PER_S / 2;
    CLI(bed, 0, "mkdir", "/damaged");
    mirror_wait(bed, 1);
    WAIT_UNTIL(clock_now_us() > much_later_us);
    CLI(bed, 0, "mkdir", "/after");
    mirror_wait(bed, 1);
    mirror_lose_namenode(bed);
    buffer content = scratch_read(sound.largest.text);
    content.data[sound.size_bytes] ^= 1;
    scratch_write(sound.largest.text, buffer_bytes(&content));

    ASSERT_CONTAINS(mirror_recover(bed, 1, NULL)->err, "add --accept-stale");
    assert_int_equal(mirror_files_of(bed->datanodes[0]).size_bytes, content.size);
    buffer_free(&content);
    mirror_recover(bed, 0, "--accept-stale");
    testbed_launch(bed);
    CLI(bed, 0, "stat", "/before");
    WAIT_UNTIL(access(sound.largest.text, F_OK) != 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(every_file_outlives_the_namenodes_disk),
        TESTBED_TEST(clients_carry_on_through_two_recoveries),
        TESTBED_TEST(only_the_last_moments_are_lost_under_load),
        TESTBED_TEST(absent_datanodes_are_named_and_a_stale_copy_needs_consent),
        TESTBED_TEST(copy_from_before_the_cluster_grew_needs_consent),
        TESTBED_TEST(unknown_chunks_are_kept_until_reclaiming_is_resumed),
        TESTBED_TEST(history_that_was_given_up_never_comes_back),
        TESTBED_TEST(damage_is_refused_and_metadata_is_never_overwritten),
        TESTBED_TEST(damaged_copies_are_passed_over_and_a_failed_recovery_can_be_rerun),
        TESTBED_TEST(copy_that_is_damaged_part_way_does_not_pass_for_an_older_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
