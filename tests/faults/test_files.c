/* Files of every size come back exactly, and a put that fails leaves no trace. */
#include "src/protocol/chunks.h"
#include "tests/support/copies.h"
#include "tests/support/healing.h"

#include <stdio.h>
#include <stdlib.h>

/* Of checksummed blocks, forwarding, chunks and volumes, a stream's parts, and the largest part. */
static const size_t BOUNDARIES[] = {1,         4 << 10, 64 << 10,      256 << 10,
                                    CHUNK_MAX, 4 << 20, SHOAL_PART_MAX};

enum { SIZES = 3 * COUNT_OF(BOUNDARIES), PADDING_SIZE = 300 << 10, STREAM_PIECE = 100003 };

static content streamed_content(size_t index)
{
    return (content){.seed = index, .size = BOUNDARIES[index / 3] + index % 3 - 1};
}

static ledger_name streamed_path(size_t index)
{
    ledger_name name;
    (void)snprintf(name.text, sizeof name.text, "/streamed/%zu", index);
    return name;
}

/* In pieces and with no size given, as from a pipe. */
static void write_stream(testbed *bed, size_t index)
{
    ledger_name path = streamed_path(index);
    buffer data = content_bytes(streamed_content(index));
    shoal_writer *writer = NULL;
    shoal_error error;
    ASSERT_OK(shoal_writer_open(bed->client, &(shoal_request){.path = path.text}, &writer, &error),
              &error);
    for (size_t at = 0; at < data.size; at += STREAM_PIECE) {
        size_t size = MIN(data.size - at, STREAM_PIECE);
        ASSERT_OK(shoal_writer_write(writer, data.data + at, size, &error), &error);
    }
    ASSERT_OK(shoal_writer_commit(&writer, NULL, &error), &error);
    buffer_free(&data);
}

static void require_stream(testbed *bed, size_t index)
{
    ledger_name path = streamed_path(index);
    shoal_reader *reader = NULL;
    shoal_error error;
    ASSERT_OK(shoal_reader_open(bed->client, &(shoal_request){.path = path.text}, &reader, &error),
              &error);
    buffer found = {0};
    const void *data = NULL;
    size_t size = 0;
    do {
        ASSERT_OK(shoal_reader_next(reader, &data, &size, &error), &error);
        buffer_append(&found, bytes_at(data, size));
    } while (size > 0);
    shoal_reader_close(&reader);
    assert_true(content_matches(streamed_content(index), buffer_bytes(&found)));
    buffer_free(&found);
}

static void require_every_size(testbed *bed, ledger *book)
{
    ledger_verify(book);
    for (size_t i = 0; i < SIZES; i++)
        require_stream(bed, i);
}

static void every_size_survives_restart_compaction_and_repair(testbed *bed)
{
    healing_start(bed, 2, "replicas = 2\nmin_replicas = 1\nvolume_size = 4M\ndead_after = 2s");
    ledger *book = ledger_new(bed, 2 * (size_t)SIZES);
    for (size_t i = 0; i < SIZES; i++) {
        ledger_fill(book, i, 1, streamed_content(i).size);
        ledger_fill(book, SIZES + i, 1, PADDING_SIZE);
        write_stream(bed, i);
    }
    WAIT_UNTIL(copies_number(bed, book, 2));
    testbed_kill_all(bed);
    testbed_launch(bed);
    require_every_size(bed, book);

    /* The first padding shares its volume with the small files, which are the lesser part. */
    const char *folder = bed->datanodes[0]->data_dir.text;
    uint64_t padded = copies_disk_bytes(folder);
    for (size_t i = 0; i < SIZES; i++)
        ledger_remove(book, bed->client, SIZES + i);
    ledger_settle_without_failures(book);
    WAIT_UNTIL(copies_disk_bytes(folder) < padded - 6 * (uint64_t)PADDING_SIZE);

    /* Every byte is then read from a copy that a repair made from a compacted one. */
    healing_lose(bed->datanodes[1]);
    testbed_run(testbed_add_datanode(bed));
    healing_wait(bed);
    require_every_size(bed, book);
    testbed_kill(bed->datanodes[0]);
    require_every_size(bed, book);
}

static void put_with_no_datanodes_fails_and_keeps_the_old_content(testbed *bed)
{
    healing_start(bed, 3, NULL);
    ledger *book = ledger_new(bed, 2);
    shoal *client = testbed_open_client(bed, &(shoal_settings){.timeout_ms = 1500});
    ledger_fill(book, 0, 1, 1000);
    for (size_t i = 0; i < bed->datanode_count; i++)
        testbed_kill(bed->datanodes[i]);

    ledger_put(book, client, 0, 2000);
    ledger_put(book, client, 1, 2000);
    shoal_close(&client, TEST_PATIENCE_MS, NULL);
    ledger_tally tally = ledger_settle(book);
    assert_int_equal(tally.by_status[SHOAL_UNAVAILABLE] + tally.by_status[SHOAL_TIMEOUT], 2);
    testbed_launch(bed);
    ledger_verify(book);
}

static void client_killed_in_an_upload_changes_nothing_and_its_bytes_are_reclaimed(testbed *bed)
{
    enum { SENT = 40 << 20, STORED = 8 << 20, LEFT = 1 << 20 };
    healing_start(bed, 1, "replicas = 1\nupload_expiry = 3s");
    const char *folder = bed->datanodes[0]->data_dir.text;
    ledger *book = ledger_new(bed, 1);
    ledger_fill(book, 0, 1, 1000);

    ledger_name path = ledger_path(0);
    subprocess put = testbed_shoal_start(
        bed, &(subprocess_plan){.arguments = WORDS("put", "-f", "-", path.text)});
    buffer data = content_bytes((content){.size = SENT});
    subprocess_feed(&put, buffer_bytes(&data));
    buffer_free(&data);
    WAIT_UNTIL(copies_disk_bytes(folder) > STORED);
    assert_true(subprocess_running(&put));
    subprocess_kill(&put);

    ledger_verify(book);
    WAIT_UNTIL(copies_disk_bytes(folder) < LEFT);
    ledger_verify(book);
    assert_int_equal(testbed_status(bed).files, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(every_size_survives_restart_compaction_and_repair),
        TESTBED_TEST(put_with_no_datanodes_fails_and_keeps_the_old_content),
        TESTBED_TEST(client_killed_in_an_upload_changes_nothing_and_its_bytes_are_reclaimed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
