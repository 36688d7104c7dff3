/* A NameNode that has lost its metadata, or some of it, serves nothing and deletes nothing. */
#include "tests/support/copies.h"
#include "tests/support/healing.h"

#include <stdio.h>

/* Many heartbeats, and many times the delays before reclaiming and tidying. */
enum { FILES = 150, SIZE = 5000, TIME_TO_DELETE_MS = 1500 };

static void move(const char *from, const char *to)
{
    assert_int_equal(rename(from, to), 0);
}

static void require_refusal(testbed *bed, ledger *book)
{
    testbed_run(bed->namenode);
    WAIT_UNTIL(testbed_status(bed).refusal.data);
    const char *advice = (const char *)testbed_status(bed).refusal.data;
    print_message("%s\n", advice);
    ASSERT_CONTAINS(advice, "data_dir");
    assert_true(testbed_logged(bed->namenode, advice));

    shoal *client = testbed_open_client(bed, &(shoal_settings){.timeout_ms = 500});
    ledger_get(book, client, FILES - 1);
    ledger_put(book, client, 0, SIZE);
    ledger_remove(book, client, 1);
    shoal_close(&client, TEST_PATIENCE_MS, NULL);
    assert_int_equal(ledger_settle(book).failures, 3);
    healing_let_run(bed->namenode, TIME_TO_DELETE_MS);
    testbed_stop(bed->namenode);
}

static void empty_or_older_metadata_deletes_nothing_and_says_how_to_recover(testbed *bed)
{
    healing_start(bed, 3, NULL);
    const char *metadata = bed->namenode->data_dir.text;
    scratch_path older = scratch_at(bed->folder, "older");
    scratch_path current = scratch_at(bed->folder, "current");
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES / 3, SIZE);
    testbed_stop(bed->namenode);
    subprocess_require(WORDS("cp", "-a", metadata, older.text));
    testbed_launch(bed);
    ledger_fill(book, FILES / 3, FILES - FILES / 3, SIZE);
    WAIT_UNTIL(copies_number(bed, book, 3));
    testbed_stop(bed->namenode);
    move(metadata, current.text);

    require_refusal(bed, book);
    scratch_remove(metadata);
    move(older.text, metadata);
    /* What the DataNodes know of the newer history must be on their disks. */
    for (size_t i = 0; i < bed->datanode_count; i++)
        testbed_restart(bed->datanodes[i]);
    require_refusal(bed, book);

    /* Before any repair could hide a deletion. */
    for (size_t i = 0; i < bed->datanode_count; i++) {
        for (size_t file = 0; file < FILES; file++)
            assert_true(copies_stored(bed->datanodes[i], book, file, 0));
    }
    scratch_remove(metadata);
    move(current.text, metadata);
    testbed_launch(bed);
    ledger_verify(book);
    ledger_fill(book, 0, FILES, SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(empty_or_older_metadata_deletes_nothing_and_says_how_to_recover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
