/* Servers come back by themselves from kills, power cuts and torn files, having lost nothing. */
#include "src/base/clock.h"
#include "tests/support/copies.h"
#include "tests/support/disk_image.h"
#include "tests/support/healing.h"
#include "tests/support/workload.h"

#include <stdlib.h>
#include <unistd.h>

enum { FILES = 100, SIZE = 5000, CHANGES = 100 };

static void datanode_with_the_newest_files_rejoins_a_namenode_that_moved_on(testbed *bed)
{
    enum { HALF = FILES / 2 };
    healing_start(bed, 1, "replicas = 1");
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, HALF, SIZE);
    testbed_kill(bed->datanodes[0]);
    testbed_run(testbed_add_datanode(bed));
    testbed_restart(bed->namenode);
    ledger_fill(book, HALF, HALF, SIZE);
    assert_int_equal(copies_on(bed->datanodes[1], book), HALF);

    testbed_run(bed->datanodes[0]);
    healing_wait(bed);
    ledger_verify(book);
    shoal_info infos[FILES];
    uint64_t volumes[FILES];
    for (size_t file = 0; file < FILES; file++) {
        shoal_result *found = NULL;
        shoal_error error;
        ASSERT_OK(shoal_stat(bed->client, ledger_path(file).text, &found, &error), &error);
        infos[file] = found->info;
        volumes[file] = copies_first_run(bed, file).volume;
        shoal_result_free(&found);
        for (size_t old = 0; old < HALF && file >= HALF; old++) {
            assert_string_not_equal(infos[file].version, infos[old].version);
            assert_int_not_equal(volumes[file], volumes[old]);
        }
    }
}

/* The second kill lands at a random moment of a span as long as a start has taken. */
static void kill_twice_and_restart(testbed_node *node, int64_t *start_us)
{
    testbed_kill(node);
    testbed_spawn(node);
    usleep((useconds_t)prng_below(&node->bed->random, (uint64_t)*start_us + 1));
    testbed_kill(node);
    int64_t began_us = clock_now_us();
    testbed_run(node);
    *start_us = clock_now_us() - began_us;
}

static void servers_killed_at_any_moment_lose_and_revive_nothing(testbed *bed)
{
    enum { ROUNDS = 3, FIRST_START_US = 100000 };
    healing_start(bed, 3, NULL);
    ledger *book = ledger_new(bed, FILES);
    workload *load = workload_start(bed, book, NULL);
    int64_t start_us = FIRST_START_US;
    for (size_t turn = 0; turn < ROUNDS * bed->node_count; turn++) {
        workload_advance(load, 1 + prng_below(&bed->random, CHANGES));
        kill_twice_and_restart(bed->nodes[turn % bed->node_count], &start_us);
    }
    workload_finish(load);
    ledger_settle_without_failures(book);
    ledger_verify(book);
    WAIT_UNTIL(copies_number(bed, book, 3));
}

/* With one copy, so that no other node can hide what a compaction lost. */
static void datanode_killed_while_compacting_loses_nothing(testbed *bed)
{
    enum { COUNT = 480, CHUNK = 50000, KILLS = 4 };
    healing_start(bed, 1, "replicas = 1");
    testbed_node *node = bed->datanodes[0];
    ledger *book = ledger_new(bed, COUNT);
    ledger_fill(book, 0, COUNT, CHUNK);
    uint64_t before = copies_disk_bytes(node->data_dir.text);

    for (size_t kill = 0; kill < KILLS; kill++) {
        uint64_t used = copies_disk_bytes(node->data_dir.text);
        for (size_t file = kill * COUNT / KILLS; file < (kill + 1) * COUNT / KILLS; file++) {
            if (file % 4 != 0)
                ledger_remove(book, bed->client, file);
        }
        ledger_settle_without_failures(book);
        /* Without a pause, since one volume's compaction takes milliseconds. */
        int64_t deadline_us = clock_now_us() + TEST_PATIENCE_MS * US_PER_MS;
        while (copies_disk_bytes(node->data_dir.text) > used - CHUNK)
            assert_true(clock_now_us() < deadline_us);
        testbed_restart(node);
        ledger_verify(book);
    }
    WAIT_UNTIL(copies_disk_bytes(node->data_dir.text) < before / 2);
    ledger_verify(book);
}

static void acknowledged_changes_survive_a_power_cut_of_every_machine(testbed *bed)
{
    enum { CUTS = 3, DISK_BYTES = 1 << 30 };
    healing_prepare(bed, 3, NULL);
    disk_image *disks[TESTBED_NODES_MAX] = {0};
    for (size_t i = 0; i < bed->node_count; i++)
        disks[i] = disk_image_for(bed->nodes[i], DISK_BYTES);
    testbed_launch(bed);
    ledger *book = ledger_new(bed, FILES);

    for (unsigned cut = 0; cut < CUTS; cut++) {
        workload *load = workload_start(bed, book, NULL);
        workload_advance(load, CHANGES + prng_below(&bed->random, CHANGES));
        for (size_t i = 0; i < bed->node_count; i++)
            testbed_freeze(bed->nodes[i]);
        testbed_kill_all(bed);
        workload_abandon(load);
        for (size_t i = 0; i < bed->node_count; i++)
            disk_image_cut_power(disks[i]);
        testbed_launch(bed);
        ledger_verify(book);
    }
    WAIT_UNTIL(copies_number(bed, book, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(datanode_with_the_newest_files_rejoins_a_namenode_that_moved_on),
        TESTBED_TEST(servers_killed_at_any_moment_lose_and_revive_nothing),
        TESTBED_TEST(datanode_killed_while_compacting_loses_nothing),
        TESTBED_TEST(acknowledged_changes_survive_a_power_cut_of_every_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
