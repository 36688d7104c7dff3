/* The copy of the metadata on the DataNodes keeps up, stays small, and heals. */
#include "tests/support/copies.h"
#include "tests/support/disk_image.h"
#include "tests/support/healing.h"
#include "tests/support/mirror.h"

enum { FILES = 200, SIZE = 3000 };

static ledger *fill(testbed *bed)
{
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, SIZE);
    mirror_wait(bed, 3);
    return book;
}

static void remove_all(testbed *bed, ledger *book)
{
    for (size_t file = 0; file < FILES; file++)
        ledger_remove(book, bed->client, file);
    ledger_settle_without_failures(book);
}

static uint64_t volume_bytes(const testbed_node *node)
{
    return copies_disk_bytes(node->data_dir.text);
}

static void lost_copy_is_made_again_and_a_surplus_one_removed(testbed *bed)
{
    healing_start(bed, 4, NULL);
    ledger *book = fill(bed);
    testbed_node *holder = bed->datanodes[mirror_files_of(bed->datanodes[0]).count == 0];
    healing_lose(holder);
    mirror_wait(bed, 3);
    assert_int_equal(mirror_files_of(holder).count, 1);

    testbed_run(holder);
    WAIT_UNTIL(mirror_files_of(holder).count == 0);
    mirror_wait(bed, 3);
    mirror_lose_namenode(bed);
    mirror_recover(bed, 0, NULL);
    testbed_launch(bed);
    ledger_verify(book);
}

static void restarts_go_on_with_the_same_file_and_idleness_adds_nothing(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 3});
    ledger *book = fill(bed);
    testbed_node *node = bed->datanodes[0];
    mirror_survey before = mirror_files_of(node);
    healing_lose(node);
    ledger_fill(book, 0, 10, SIZE);
    testbed_launch(bed);
    ledger_fill(book, 10, 10, SIZE);
    testbed_restart(bed->namenode);
    testbed_wait_ready(bed);
    healing_wait(bed);
    mirror_wait(bed, 3);
    assert_string_equal(mirror_files_of(node).largest.text, before.largest.text);

    /* Healing may have a last record or two to write. */
    uint64_t size_bytes = 0;
    for (int round = 0; size_bytes != mirror_files_of(node).size_bytes; round++) {
        assert_in_range(round, 0, 10);
        size_bytes = mirror_files_of(node).size_bytes;
        healing_let_run(bed->namenode, 800);
    }
}

enum { VALUE_SIZE = 6000 };

static void label_all(testbed *bed, char letter)
{
    char value[VALUE_SIZE + 1] = {0};
    value[0] = letter;
    shoal_error error;
    for (size_t file = 0; file < FILES; file++) {
        for (size_t i = 1; i < VALUE_SIZE; i++) /* so that it does not compress */
            value[i] = (char)('!' + prng_below(&bed->random, '~' - '!'));
        ledger_name path = ledger_path(file);
        shoal_request change = {.op = SHOAL_SET_ATTRIBUTES,
                                .path = path.text,
                                .attributes = &(shoal_attribute){"label", value},
                                .attribute_count = 1};
        ASSERT_OK(shoal_submit(bed->client, &change, NULL, &error), &error);
    }
    ASSERT_OK(shoal_flush(bed->client, &error), &error);
}

/* The metadata takes more than one slice, and changes while they are read. */
static void copy_stays_small_and_exact_under_endless_changes(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = fill(bed);
    for (const char *letter = "abcdefghijkl"; *letter; letter++)
        label_all(bed, *letter);
    mirror_wait(bed, 3);
    WAIT_UNTIL(mirror_files_of(bed->datanodes[0]).size_bytes < (uint64_t)5 * FILES * VALUE_SIZE);

    label_all(bed, 'm');
    mirror_wait(bed, 3);
    mirror_lose_namenode(bed);
    mirror_recover(bed, 0, NULL);
    testbed_launch(bed);
    ledger_verify(book);
    for (size_t file = 0; file < FILES; file++) {
        shoal_result *result;
        shoal_error error;
        ASSERT_OK(shoal_stat(bed->client, ledger_path(file).text, &result, &error), &error);
        assert_int_equal(result->info.attributes[0].value[0], 'm');
        shoal_result_free(&result);
    }
}

static void bytes_outlast_a_removal_that_the_copy_lacks(testbed *bed)
{
    /* With heartbeats this rare, nodes that are frozen still count for 10 seconds. */
    healing_start(bed, 3, "heartbeat = 60s");
    ledger *book = fill(bed);
    testbed_restart(bed->namenode); /* which seals the volumes */
    testbed_wait_ready(bed);
    healing_wait(bed);
    mirror_wait(bed, 3);
    testbed_node *node = bed->datanodes[0];
    testbed_freeze(bed->datanodes[1]);
    testbed_freeze(bed->datanodes[2]);
    remove_all(bed, book);

    WAIT_UNTIL(testbed_status(bed).metadata_problem.data);
    assert_true(volume_bytes(node) > (uint64_t)FILES * SIZE);
    assert_true(testbed_status(bed).metadata_lag_ms > 1000);

    testbed_thaw(bed->datanodes[1]);
    testbed_thaw(bed->datanodes[2]);
    WAIT_UNTIL(volume_bytes(node) < (uint64_t)FILES * SIZE / 10);
    WAIT_UNTIL(!testbed_status(bed).metadata_problem.data);
}

static void copy_goes_on_when_another_program_fills_the_disks(testbed *bed)
{
    healing_prepare(bed, 3, NULL);
    disk_image *disks[3];
    for (size_t i = 0; i < COUNT_OF(disks); i++)
        disks[i] = disk_image_for(bed->datanodes[i], 32 << 20);
    testbed_launch(bed);
    ledger *book = fill(bed);
    for (size_t i = 0; i < COUNT_OF(disks); i++)
        disk_image_fill(disks[i], 0);

    remove_all(bed, book);
    WAIT_UNTIL(volume_bytes(bed->datanodes[0]) < (uint64_t)FILES * SIZE / 10);
    mirror_wait(bed, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(lost_copy_is_made_again_and_a_surplus_one_removed),
        TESTBED_TEST(restarts_go_on_with_the_same_file_and_idleness_adds_nothing),
        TESTBED_TEST(copy_stays_small_and_exact_under_endless_changes),
        TESTBED_TEST(bytes_outlast_a_removal_that_the_copy_lacks),
        TESTBED_TEST(copy_goes_on_when_another_program_fills_the_disks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
