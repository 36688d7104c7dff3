/* Clients carry on, and see nothing stale, while DataNodes are killed, frozen and cut off. */
#include "src/base/clock.h"
#include "src/net/rpc.h"
#include "tests/support/copies.h"
#include "tests/support/healing.h"
#include "tests/support/partition.h"
#include "tests/support/workload.h"

#include <inttypes.h>

enum { FILES = 120, SIZE = 5000, CHANGES = 200, DISRUPTION_LIMIT_MS = 3000, KILL_LIMIT_MS = 1000 };

static void second_client_reads_the_new_bytes_with_a_replica_just_killed(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = ledger_new(bed, 1);
    shoal *reader = testbed_open_client(bed, NULL);
    ledger_fill(book, 0, 1, SIZE);
    for (size_t i = 0; i < bed->datanode_count; i++) {
        testbed_node *victim = bed->datanodes[i];
        ledger_get(book, reader, 0); /* whatever the reader caches is about to be stale */
        ledger_fill(book, 0, 1, SIZE);
        assert_true(copies_node_has(victim, book, 0));
        testbed_kill(victim);
        for (size_t read = 0; read < bed->datanode_count; read++)
            ledger_get(book, reader, 0);
        assert_int_equal(ledger_settle_without_failures(book).reads, bed->datanode_count);
        testbed_run(victim);
        healing_wait(bed);
    }
    shoal_close(&reader, 0, NULL);
}

static void returning_node_never_serves_a_removed_or_older_version(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, SIZE);
    testbed_node *stale = bed->datanodes[0];
    assert_int_equal(copies_on(stale, book), FILES);

    healing_lose(stale);
    for (size_t file = 0; file < FILES / 3; file++)
        ledger_remove(book, bed->client, file);
    ledger_fill(book, FILES / 3, FILES / 3, SIZE);

    /* The others go first, so that it has no chance to catch up. */
    testbed_kill(bed->datanodes[1]);
    testbed_kill(bed->datanodes[2]);
    testbed_run(stale);
    testbed_wait_ready(bed);
    shoal *hurried = testbed_open_client(bed, &(shoal_settings){.timeout_ms = 2000});
    for (size_t file = FILES / 3; file < 2 * FILES / 3; file++)
        ledger_get(book, hurried, file);
    shoal_close(&hurried, TEST_PATIENCE_MS, NULL);
    assert_int_equal(ledger_settle(book).failures, FILES / 3);
    for (size_t file = 0; file < FILES / 3; file++) {
        ledger_get(book, bed->client, file);
        ledger_get(book, bed->client, FILES - 1 - file);
    }
    ledger_settle_without_failures(book);

    testbed_launch(bed);
    healing_wait(bed);
    testbed_kill(bed->datanodes[1]);
    testbed_kill(bed->datanodes[2]);
    ledger_verify(book);
}

/* On a busy machine we can ask only that no request sat out the time for giving up on a host. */
static void require_short_pause(ledger_tally tally, int64_t limit_ms)
{
    print_message("the slowest of %" PRIu64 " requests took %" PRId64 " ms\n",
                  tally.changes + tally.reads, tally.slowest_us / US_PER_MS);
    assert_in_range(tally.slowest_us, 0,
                    test_at_full_size() ? limit_ms * US_PER_MS : HOST_SILENCE_US);
}

/* With the default timers, and chunks large enough to be forwarded from node to node. */
static ledger *disrupt_under_load(testbed *bed, void (*disrupt)(testbed_node *), int64_t limit_ms)
{
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, SIZE);
    testbed_node *victim = bed->datanodes[prng_below(&bed->random, bed->datanode_count)];
    assert_int_equal(copies_on(victim, book), FILES);

    workload *load = workload_start(bed, book, &(workload_plan){.largest_size = 2 << 20});
    workload_advance(load, CHANGES);
    disrupt(victim);
    workload_advance(load, CHANGES);
    WAIT_UNTIL(testbed_node_is(victim, "down"));
    workload_advance(load, CHANGES);
    workload_finish(load);
    require_short_pause(ledger_settle_without_failures(book), limit_ms);
    return book;
}

static void killed_datanode_fails_no_request(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 3});
    ledger_verify(disrupt_under_load(bed, testbed_kill, KILL_LIMIT_MS));
}

static void frozen_datanode_fails_no_request(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 3});
    ledger *book = disrupt_under_load(bed, testbed_freeze, DISRUPTION_LIMIT_MS);
    for (size_t i = 0; i < bed->datanode_count; i++)
        testbed_thaw(bed->datanodes[i]);
    ledger_verify(book);
}

static void datanode_that_is_cut_off_fails_no_request(testbed *bed)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = 3});
    partition_prepare(bed);
    testbed_launch(bed);
    ledger *book = disrupt_under_load(bed, partition_isolate, DISRUPTION_LIMIT_MS);
    assert_true(partition_heal(bed) > 0);
    healing_wait(bed);
    WAIT_UNTIL(copies_number(bed, book, 3));
    ledger_verify(book);
}

/* Its clients still reach it, and it believes that its copies count. */
static void datanode_cut_off_from_the_namenode_alone_loses_nothing(testbed *bed)
{
    healing_prepare(bed, 4, "dead_after = 2s");
    partition_prepare(bed);
    testbed_launch(bed);
    ledger *book = ledger_new(bed, FILES);
    workload *load = workload_start(bed, book, NULL);
    workload_advance(load, CHANGES);

    partition_cut(bed->datanodes[0], bed->namenode);
    WAIT_UNTIL(testbed_node_is(bed->datanodes[0], "dead"));
    workload_advance(load, CHANGES);
    assert_true(partition_heal(bed) > 0);
    WAIT_UNTIL(testbed_node_is(bed->datanodes[0], "up"));
    workload_finish(load);
    ledger_settle_without_failures(book);
    WAIT_UNTIL(copies_number(bed, book, 3));
    ledger_verify(book);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(second_client_reads_the_new_bytes_with_a_replica_just_killed),
        TESTBED_TEST(returning_node_never_serves_a_removed_or_older_version),
        TESTBED_TEST(killed_datanode_fails_no_request),
        TESTBED_TEST(frozen_datanode_fails_no_request),
        TESTBED_TEST(datanode_that_is_cut_off_fails_no_request),
        TESTBED_TEST(datanode_cut_off_from_the_namenode_alone_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
