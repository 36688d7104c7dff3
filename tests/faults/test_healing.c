/* The cluster repairs, grows and gives back space with no operator. */
#include "tests/support/copies.h"
#include "tests/support/disk_image.h"
#include "tests/support/healing.h"

enum { FILES = 80, SIZE = 125000 };

static ledger *fill(testbed *bed)
{
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, SIZE);
    return book;
}

static void dead_node_is_replaced_and_its_return_leaves_no_surplus(testbed *bed)
{
    healing_start(bed, 4, "dead_after = 2s");
    ledger *book = fill(bed);
    testbed_node *victim = bed->datanodes[0];
    assert_true(copies_on(victim, book) > 0);
    testbed_kill(victim);
    WAIT_UNTIL(copies_number(bed, book, 3));

    testbed_run(victim);
    healing_wait(bed);
    WAIT_UNTIL(copies_number(bed, book, 3));
    ledger_verify(book);
}

static void last_copy_is_repaired_without_waiting_for_the_nodes_to_be_dead(testbed *bed)
{
    healing_start(bed, 3, "dead_after = 1h");
    ledger *book = fill(bed);
    testbed_kill(bed->datanodes[0]);
    testbed_kill(bed->datanodes[1]);
    testbed_node *spare = testbed_add_datanode(bed);
    testbed_run(spare);
    WAIT_UNTIL(copies_on(spare, book) == FILES);
    assert_true(testbed_node_is(bed->datanodes[0], "down"));
}

/* All that the process has passed to write() and its kin. Sockets do not count. */
static uint64_t bytes_written(const testbed_node *node)
{
    return subprocess_figure(&node->process, "io", "wchar:");
}

static uint64_t all_bytes_written(const testbed *bed)
{
    uint64_t total = 0;
    for (size_t i = 0; i < bed->datanode_count; i++) {
        if (testbed_active(bed->datanodes[i]))
            total += bytes_written(bed->datanodes[i]);
    }
    return total;
}

static void node_that_returns_in_time_costs_no_copying(testbed *bed)
{
    healing_start(bed, 4, "dead_after = 1h\ntidy_after = 1h");
    ledger *book = fill(bed);
    healing_wait(bed);
    testbed_node *absent = bed->datanodes[0];
    size_t held = copies_on(absent, book);
    assert_true(held > 0);
    assert_true(bytes_written(absent) >= held * SIZE);

    testbed_kill(absent);
    uint64_t before = all_bytes_written(bed);
    WAIT_UNTIL(testbed_status(bed).under_replicated > 0);
    testbed_run(absent);
    healing_wait(bed);
    assert_int_equal(copies_on(absent, book), held);
    /* Indexes, log lines and a copy of the metadata are written, but less than one volume. */
    assert_in_range(all_bytes_written(bed) - before, 0, HEALING_VOLUME_BYTES / 2);
}

static void failed_disk_takes_out_only_its_own_volumes(testbed *bed)
{
    healing_prepare(bed, 3, "dead_after = 1h");
    testbed_node *node = bed->datanodes[0];
    disk_image *good = disk_image_new(bed, 128 << 20);
    disk_image *bad = disk_image_new(bed, 128 << 20);
    testbed_configure(node, "data_dir = %s, %s", disk_image_folder(good).text,
                      disk_image_folder(bad).text);
    testbed_launch(bed);
    ledger *book = fill(bed);
    uint64_t on_good = copies_disk_bytes(disk_image_folder(good).text);
    assert_true(on_good > HEALING_VOLUME_BYTES);
    assert_true(copies_disk_bytes(disk_image_folder(bad).text) > HEALING_VOLUME_BYTES);

    uint64_t before = bytes_written(node);
    disk_image_fail(bad);
    ledger_verify(book);
    WAIT_UNTIL(testbed_node_status(node).problems.count == 1);
    assert_true(testbed_node_is(node, "up"));
    healing_wait(bed);
    assert_true(copies_number(bed, book, 3));
    assert_in_range(bytes_written(node) - before, 1, (uint64_t)FILES * SIZE - on_good / 2);
    ledger_fill(book, 0, FILES, SIZE);
    ledger_verify(book);
}

static void wiped_disk_stays_offline_until_an_operator_takes_it_back(testbed *bed)
{
    healing_prepare(bed, 3, "dead_after = 1h");
    testbed_node *node = bed->datanodes[0];
    scratch_path second = scratch_at(bed->folder, "second-disk");
    testbed_configure(node, "data_dir = %s, %s", node->data_dir.text, second.text);
    testbed_launch(bed);
    ledger *book = fill(bed);
    testbed_kill(node);
    assert_true(copies_disk_bytes(second.text) > HEALING_VOLUME_BYTES);
    scratch_remove(second.text);

    testbed_run(node);
    WAIT_UNTIL(testbed_node_status(node).problems.count == 1);
    WAIT_UNTIL(copies_on(node, book) == FILES);
    assert_in_range(scratch_disk_bytes(second.text), 0, SIZE);

    subprocess_result replace = testbed_shoal(bed, WORDS("node", "replace-disk", node->name));
    assert_int_equal(replace.status, 0);
    subprocess_result_free(&replace);
    WAIT_UNTIL(testbed_node_status(node).problems.count == 0);
    ledger_fill(book, 0, FILES, SIZE);
    assert_true(copies_disk_bytes(second.text) > HEALING_VOLUME_BYTES);
}

/* On disks of their own, since nodes that share one are all equally full. */
static void new_datanode_takes_its_share(testbed *bed)
{
    enum { DISK_BYTES = 40 << 20 };
    healing_prepare(bed, 2, "replicas = 2");
    for (size_t i = 0; i < bed->datanode_count; i++)
        disk_image_for(bed->datanodes[i], DISK_BYTES);
    testbed_launch(bed);
    ledger *book = fill(bed);
    testbed_node *fresh = testbed_add_datanode(bed);
    disk_image_for(fresh, DISK_BYTES);
    testbed_run(fresh);
    /* An even share is two thirds. */
    WAIT_UNTIL(copies_on(fresh, book) > FILES * 2 / 5);
    WAIT_UNTIL(copies_number(bed, book, 2));
    ledger_verify(book);
}

static void changing_replicas_converges(testbed *bed)
{
    static const unsigned STEPS[] = {3, 1, 2};
    healing_start(bed, 3, "replicas = 1");
    ledger *book = fill(bed);
    assert_true(copies_number(bed, book, 1));
    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        testbed_configure(bed->namenode, "replicas = %u", STEPS[i]);
        testbed_restart(bed->namenode);
        healing_wait(bed);
        WAIT_UNTIL(copies_number(bed, book, STEPS[i]));
        ledger_verify(book);
    }
}

static void space_comes_back_after_most_files_are_purged(testbed *bed)
{
    enum { COUNT = 2000, CHUNK = 16 << 10 };
    healing_start(bed, 3, "volume_size = 4M\nvolume_slots = 1024");
    ledger *book = ledger_new(bed, COUNT);
    ledger_fill(book, 0, COUNT, CHUNK);
    for (size_t file = 0; file < COUNT; file++) {
        if (file % 10 != 0)
            ledger_remove(book, bed->client, file);
    }
    ledger_settle_without_failures(book);
    uint64_t limit = ledger_live_bytes(book) * 13 / 10;
    for (size_t i = 0; i < bed->datanode_count; i++)
        WAIT_UNTIL(copies_disk_bytes(bed->datanodes[i]->data_dir.text) <= limit);
    ledger_verify(book);
    assert_true(copies_number(bed, book, 3));

    for (size_t file = 0; file < COUNT; file += 10)
        ledger_remove(book, bed->client, file);
    ledger_settle_without_failures(book);
    for (size_t i = 0; i < bed->datanode_count; i++)
        WAIT_UNTIL(copies_disk_bytes(bed->datanodes[i]->data_dir.text) <= limit / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(dead_node_is_replaced_and_its_return_leaves_no_surplus),
        TESTBED_TEST(last_copy_is_repaired_without_waiting_for_the_nodes_to_be_dead),
        TESTBED_TEST(node_that_returns_in_time_costs_no_copying),
        TESTBED_TEST(failed_disk_takes_out_only_its_own_volumes),
        TESTBED_TEST(wiped_disk_stays_offline_until_an_operator_takes_it_back),
        TESTBED_TEST(new_datanode_takes_its_share),
        TESTBED_TEST(changing_replicas_converges),
        TESTBED_TEST(space_comes_back_after_most_files_are_purged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
