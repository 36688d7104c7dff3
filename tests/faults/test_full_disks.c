/* A full disk refuses writes clearly, harms nothing, and is no trouble once there is room. */
#include "src/base/clock.h"
#include "tests/support/copies.h"
#include "tests/support/disk_image.h"
#include "tests/support/healing.h"

enum { DISK_BYTES = 48 << 20, SIZE = 100 << 10, FILES = 2 * DISK_BYTES / SIZE, BATCH = 8 };

/* Puts files from the first until one is refused, and gives how many it tried. */
static size_t put_until_full(testbed *bed, ledger *book)
{
    for (size_t file = 0; file < FILES; file++) {
        ledger_put(book, bed->client, file, SIZE);
        if (file % BATCH != BATCH - 1)
            continue;
        ledger_tally tally = ledger_settle(book);
        if (tally.failures > 0) {
            ASSERT_STATUS(tally.first_failure.status, SHOAL_NO_SPACE, &tally.first_failure);
            assert_int_equal(tally.by_status[SHOAL_NO_SPACE], tally.failures);
            /* It was refused, rather than retried until its deadline. */
            assert_in_range(tally.slowest_us, 0, 15 * US_PER_S);
            return file + 1;
        }
    }
    FAIL("the disk never filled");
}

static bool put_succeeds(testbed *bed, ledger *book, size_t file)
{
    ledger_put(book, bed->client, file, SIZE);
    return ledger_settle(book).failures == 0;
}

static void remove_three_in_four(testbed *bed, ledger *book, size_t count)
{
    for (size_t file = 0; file < count; file++) {
        if (file % 4 != 0)
            ledger_remove(book, bed->client, file);
    }
    ledger_settle_without_failures(book);
}

/* With the default size of a volume, and the default wait before removed bytes are reclaimed. */
static void full_datanodes_refuse_writes_until_files_are_purged(testbed *bed)
{
    testbed_prepare(
        bed,
        &(testbed_plan){.datanodes = 3, .namenode_settings = "heartbeat = 100ms\nlease_time = 1s"});
    for (size_t i = 0; i < bed->datanode_count; i++)
        disk_image_for(bed->datanodes[i], DISK_BYTES);
    testbed_launch(bed);
    ledger *book = ledger_new(bed, FILES);
    size_t count = put_until_full(bed, book);
    assert_true(ledger_live_bytes(book) > DISK_BYTES / 2);
    ledger_verify(book);

    testbed_kill_all(bed);
    testbed_launch(bed);
    ledger_verify(book);
    remove_three_in_four(bed, book, count);
    for (size_t file = count; file < count + count / 3; file++)
        WAIT_UNTIL(put_succeeds(bed, book, file));
    ledger_verify(book);
}

static bool refusal_names_the_trash(testbed *bed, const void *data)
{
    shoal_error error;
    shoal_request put = {SHOAL_PUT, "/more", .data = data, .size = SIZE, .overwrite = true};
    return shoal_call(bed->client, &put, NULL, &error) == SHOAL_NO_SPACE &&
           strstr(error.message, "The trash holds 100 KiB");
}

static void full_cluster_keeps_its_trash_and_says_so(testbed *bed)
{
    static const char data[SIZE];
    healing_prepare(bed, 1, "replicas = 1");
    disk_image_for(bed->datanodes[0], DISK_BYTES);
    testbed_launch(bed);
    shoal_error error;
    const shoal_request steps[] = {{SHOAL_PUT, "/old", .data = data, .size = SIZE},
                                   {SHOAL_REMOVE, "/old", .to_trash = true}};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        ASSERT_OK(shoal_call(bed->client, &steps[i], NULL, &error), &error);
    put_until_full(bed, ledger_new(bed, FILES));
    WAIT_UNTIL(refusal_names_the_trash(bed, data));

    shoal_request restore = {SHOAL_TRASH_RESTORE, "/old"};
    ASSERT_OK(shoal_call(bed->client, &restore, NULL, &error), &error);
    ASSERT_OK(shoal_get(bed->client, "/old", NULL, &error), &error);
}

static void compaction_that_runs_out_of_space_loses_nothing(testbed *bed)
{
    healing_prepare(bed, 1, "replicas = 1");
    testbed_node *node = bed->datanodes[0];
    disk_image *disk = disk_image_for(node, DISK_BYTES);
    testbed_launch(bed);
    ledger *book = ledger_new(bed, FILES);
    size_t count = put_until_full(bed, book);
    uint64_t full_bytes = copies_disk_bytes(node->data_dir.text);

    /* One file stays in each volume, so that none can simply be dropped. There is room to begin
     * copying it, but not to finish. */
    disk_image_fill(disk, SIZE / 2);
    for (size_t file = 1; file < count && ledger_content(book, file, NULL); file++) {
        if (file % 4 != 0 && file + 1 < count && ledger_content(book, file + 1, NULL) &&
            copies_first_run(bed, file).volume == copies_first_run(bed, file + 1).volume)
            ledger_remove(book, bed->client, file);
    }
    ledger_settle_without_failures(book);
    WAIT_UNTIL(testbed_logged(bed->namenode, "is full"));
    ledger_verify(book);
    testbed_restart(node);
    ledger_verify(book);

    disk_image_unfill(disk);
    disk_image_fill(disk, DISK_BYTES / 100);
    WAIT_UNTIL(copies_disk_bytes(node->data_dir.text) < full_bytes / 2);
    ledger_verify(book);
}

/* Large attributes use up whatever the NameNode has set aside for its log. */
static shoal_status grow_metadata(testbed *bed, shoal_error *error)
{
    enum { VALUE_SIZE = 8000, CHANGES = 256 };
    char value[VALUE_SIZE + 1] = {0};
    shoal_attribute attribute = {"padding", value};
    shoal_request change = {.op = SHOAL_SET_ATTRIBUTES,
                            .path = "/ledger",
                            .attributes = &attribute,
                            .attribute_count = 1};
    for (unsigned i = 0; i < CHANGES; i++) {
        memset(value, 'a' + (int)(i % 26), VALUE_SIZE);
        ASSERT_OK(shoal_submit(bed->client, &change, NULL, error), error);
    }
    return shoal_flush(bed->client, error);
}

static void full_namenode_acknowledges_nothing_unlogged_and_keeps_serving_reads(testbed *bed)
{
    enum { COUNT = 40, HALF = COUNT / 2 };
    healing_prepare(bed, 1, "replicas = 1");
    testbed_configure(bed->namenode, "reclaim_after = 10m");
    bed->plan.client_settings = "timeout = 5s";
    disk_image *disk = disk_image_for(bed->namenode, 1 << 30);
    testbed_launch(bed);
    ledger *book = ledger_new(bed, COUNT);
    ledger_fill(book, 0, HALF, 1000);

    shoal_error error;
    bool refused = false;
    while (!refused) {
        disk_image_fill(disk, 0);
        refused = grow_metadata(bed, &error) != SHOAL_OK;
    }
    print_message("%s\n", error.message);
    for (size_t file = HALF; file < COUNT; file++)
        ledger_put(book, bed->client, file, 1000);
    ledger_settle(book);
    for (size_t file = 0; file < HALF; file++)
        ledger_get(book, bed->client, file);
    ledger_settle_without_failures(book);
    testbed_kill(bed->namenode);
    testbed_launch(bed);
    ledger_verify(book);

    disk_image_unfill(disk);
    WAIT_UNTIL(put_succeeds(bed, book, 0));
    testbed_kill(bed->namenode);
    disk_image_cut_power(disk);
    testbed_launch(bed);
    ledger_verify(book);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(full_datanodes_refuse_writes_until_files_are_purged),
        TESTBED_TEST(full_cluster_keeps_its_trash_and_says_so),
        TESTBED_TEST(compaction_that_runs_out_of_space_loses_nothing),
        TESTBED_TEST(full_namenode_acknowledges_nothing_unlogged_and_keeps_serving_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
