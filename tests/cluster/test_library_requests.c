/* What each of shoal.h's operations and streams does, against one real cluster. */
#include "client/lib/internal.h"
#include "client/lib/write/payload.h"
#include "client/lib/write/upload.h"
#include "src/base/clock.h"
#include "src/base/crc32c.h"
#include "tests/support/content.h"
#include "tests/support/receipt.h"
#include "tests/support/testbed.h"

#include <stdio.h>
#include <stdlib.h>

enum { UPLOAD_EXPIRY_S = 3 };

static shoal_error error;

static int start_cluster(void **state)
{
    testbed_setup(state);
    /* Small volumes give a large file many runs. */
    testbed_start(*state,
                  &(testbed_plan){.datanodes = 2,
                                  .namenode_settings =
                                      "replicas = 2\nvolume_size = 16M\nupload_expiry = 3s"});
    return 0;
}

static shoal *client_of(void **state)
{
    return ((testbed *)*state)->client;
}

static shoal_result *call(shoal *client, shoal_request request)
{
    shoal_result *result = NULL;
    ASSERT_OK(shoal_call(client, &request, &result, &error), &error);
    return result;
}

static shoal_status attempt(shoal *client, shoal_request request)
{
    return shoal_call(client, &request, NULL, &error);
}

static void require_bytes(shoal *client, shoal_request request, bytes expected)
{
    shoal_result *result = call(client, request);
    assert_non_null(expected.data);
    assert_int_equal(result->size, expected.size);
    assert_true(bytes_equal(bytes_at(result->data, result->size), expected));
    shoal_result_free(&result);
}

static shoal_request get_of(const char *path)
{
    return (shoal_request){.op = SHOAL_GET, .path = path};
}

static shoal_request put_of(const char *path, bytes data)
{
    return (shoal_request){.op = SHOAL_PUT, .path = path, .data = data.data, .size = data.size};
}

static void put_keeps_what_it_was_given_and_obeys_its_conditions(void **state)
{
    shoal *client = client_of(state);
    shoal_request put = put_of("kept//file", bytes_of("one"));
    put.attributes = &(shoal_attribute){"content-type", "text/plain"};
    put.attribute_count = 1;
    put.mtime_ns = &(int64_t){-5};
    shoal_result *first = call(client, put);
    shoal_result *found = call(client, get_of("/kept/file"));
    assert_string_equal(found->info.version, first->info.version);
    assert_int_equal(found->info.mtime_ns, -5);
    assert_int_equal(found->info.crc32c, crc32c_extend(0, bytes_of("one")));
    assert_int_equal(found->info.attribute_count, 1);
    assert_string_equal(found->info.attributes[0].value, "text/plain");

    put = put_of("/kept/file", bytes_of("two"));
    ASSERT_STATUS(attempt(client, put), SHOAL_EXISTS, &error);
    put.if_version = "";
    ASSERT_STATUS(attempt(client, put), SHOAL_CHANGED, &error);
    put.if_version = first->info.version;
    put.crc32c = &found->info.crc32c;
    ASSERT_STATUS(attempt(client, put), SHOAL_CORRUPT, &error);
    put.crc32c = NULL;
    ASSERT_OK(attempt(client, put), &error);
    shoal_request stale = {.op = SHOAL_GET, .path = put.path, .if_version = put.if_version};
    ASSERT_STATUS(attempt(client, stale), SHOAL_CHANGED, &error);
    shoal_result_free(&first);
    shoal_result_free(&found);
}

static void links_and_directories_are_listed_but_not_read(void **state)
{
    shoal *client = client_of(state);
    ASSERT_OK(shoal_mkdir(client, "/tree/folder", &error), &error);
    shoal_request link = {.op = SHOAL_SYMLINK, .path = "/tree/link", .to = "../far//away"};
    ASSERT_OK(attempt(client, link), &error);
    ASSERT_STATUS(attempt(client, get_of("/tree/folder")), SHOAL_IS_A_DIRECTORY, &error);
    ASSERT_STATUS(attempt(client, get_of("/tree/link")), SHOAL_INVALID, &error);

    shoal_request list = {.op = SHOAL_LIST, .path = "/tree", .limit = 1};
    shoal_result *first = call(client, list);
    assert_int_equal(first->entry_count, 1);
    assert_string_equal(first->entries[0].name, "folder");
    list.after = first->next;
    list.limit = 0;
    shoal_result *rest = call(client, list);
    assert_string_equal(rest->entries[0].target, "../far//away");
    assert_null(rest->next);
    shoal_result_free(&first);
    shoal_result_free(&rest);
}

static void range_is_exact_across_chunks_and_clipped_at_the_end(void **state)
{
    testbed *bed = *state;
    buffer data = content_bytes((content){1, 3 * CHUNK_MAX + 5});
    ASSERT_OK(attempt(bed->client, put_of("/ranges", buffer_bytes(&data))), &error);
    shoal_result *opened = call(bed->client, (shoal_request){.op = SHOAL_OPEN, .path = "/ranges"});
    ASSERT_OK(shoal_remove(bed->client, "/ranges", &error), &error);

    uint8_t *room = memory_new(2 * data.size);
    for (int i = 0; i < 40; i++) {
        uint64_t offset = prng_below(&bed->random, 4) * CHUNK_MAX + prng_below(&bed->random, 8);
        offset -= MIN(offset, 2);
        uint64_t length = prng_below(&bed->random, 3) * CHUNK_MAX + prng_below(&bed->random, 4);
        shoal_request read = {.op = SHOAL_READ, .file = opened->file, .offset = offset};
        read.length = length;
        read.buffer = i % 2 && length ? room : NULL;
        size_t size = MIN(length ? length : SIZE_MAX, data.size - offset);
        require_bytes(bed->client, read, bytes_slice(buffer_bytes(&data), offset, size));
    }
    shoal_request past = {.op = SHOAL_READ, .file = opened->file, .offset = UINT64_MAX};
    require_bytes(bed->client, past, bytes_of(""));
    shoal_file_close(&opened->file);
    shoal_result_free(&opened);
    free(room);
    buffer_free(&data);
}

static void open_reads_a_file_only_if_it_is_within_the_limit(void **state)
{
    shoal *client = client_of(state);
    bytes data = bytes_of("eleven long");
    ASSERT_OK(attempt(client, put_of("/eleven", data)), &error);
    shoal_request open = {.op = SHOAL_OPEN, .path = "/eleven", .read_up_to = data.size};
    require_bytes(client, open, data);

    open.read_up_to--;
    shoal_result *opened = call(client, open);
    assert_int_equal(opened->size, 0);
    require_bytes(client, (shoal_request){.op = SHOAL_READ, .file = opened->file}, data);
    shoal_file_close(&opened->file);
    shoal_result_free(&opened);
}

static void put_too_large_for_one_commit_works_and_its_token_makes_it_repeatable(void **state)
{
    shoal *client = client_of(state);
    buffer data = content_bytes((content){2, PAYLOAD_MAX + 1});
    shoal_request put = put_of("/huge", buffer_bytes(&data));
    put.token = "huge";
    put.token_size = 4;
    shoal_result *first = call(client, put);
    shoal_result *again = call(client, put);
    assert_string_equal(again->info.version, first->info.version);
    put.token_size = 0;
    ASSERT_STATUS(attempt(client, put), SHOAL_EXISTS, &error);
    require_bytes(client, get_of("/huge"), buffer_bytes(&data));
    shoal_result_free(&first);
    shoal_result_free(&again);
    buffer_free(&data);
}

/* Parts go in reverse, so that no two make one run, and there are too many for one lookup. */
static void commit_waits_for_the_parts_submitted_before_it(void **state)
{
    enum { PARTS = 3000 };
    shoal *client = client_of(state);
    buffer data = content_bytes((content){3, PARTS});
    shoal_result *begun = call(client, (shoal_request){.op = SHOAL_UPLOAD_BEGIN, .path = "/parts"});
    for (size_t i = PARTS; i-- > 0;) {
        shoal_request part = {.op = SHOAL_UPLOAD_PART, .upload = begun->upload, .part = i + 1};
        part.data = data.data + i;
        part.size = 1;
        ASSERT_OK(shoal_submit(client, &part, NULL, &error), &error);
    }
    shoal_request commit = {
        .op = SHOAL_UPLOAD_COMMIT, .upload = begun->upload, .parts = PARTS, .path = "/parts"};
    ASSERT_OK(shoal_submit(client, &commit, NULL, &error), &error);
    require_bytes(client, get_of("/parts"), buffer_bytes(&data));
    ASSERT_OK(shoal_flush(client, &error), &error);

    shoal_result *opened = call(client, (shoal_request){.op = SHOAL_OPEN, .path = "/parts"});
    arena memory;
    arena_init(&memory, 4096);
    run_list runs;
    ASSERT_OK(client_file_runs(client, opened->file, &memory, &runs, &error), &error);
    assert_int_equal(runs.count, PARTS);
    arena_free(&memory);
    shoal_file_close(&opened->file);
    shoal_result_free(&opened);
    shoal_result_free(&begun);
    buffer_free(&data);
}

static void dependent_requests_need_no_waiting_between_them(void **state)
{
    enum { ROUNDS = 20 };
    shoal *client = client_of(state);
    receipt gets[ROUNDS], stats[ROUNDS];
    buffer data = content_bytes((content){4, 2 << 20});
    for (size_t i = 0; i < ROUNDS; i++) {
        shoal_request steps[] = {
            put_of("/order/in/file", bytes_at(data.data, data.size >> i)),
            {.op = SHOAL_RENAME, .path = "/order/in", .to = "/order/out"},
        };
        for (size_t step = 0; step < COUNT_OF(steps); step++)
            ASSERT_OK(shoal_submit(client, &steps[step], NULL, &error), &error);
        receipt_submit(&gets[i], client, get_of("/order/out/file"));
        shoal_request remove = {.op = SHOAL_REMOVE, .path = "/order", .recursive = true};
        ASSERT_OK(shoal_submit(client, &remove, NULL, &error), &error);
        receipt_submit(&stats[i], client, (shoal_request){.op = SHOAL_STAT, .path = "/order/out"});
    }
    ASSERT_OK(shoal_flush(client, &error), &error);
    for (size_t i = 0; i < ROUNDS; i++) {
        ASSERT_RECEIPT(&gets[i], SHOAL_OK);
        assert_int_equal(gets[i].crc32c, crc32c_extend(0, bytes_at(data.data, data.size >> i)));
        ASSERT_RECEIPT(&stats[i], SHOAL_NOT_FOUND);
    }
    buffer_free(&data);
}

/* ---- Streams --------------------------------------------------------------------------------- */

static shoal_writer *write_stream(shoal *client, shoal_request request, bytes data)
{
    enum { PIECE = 700001 };
    shoal_writer *writer = NULL;
    ASSERT_OK(shoal_writer_open(client, &request, &writer, &error), &error);
    for (size_t done = 0; done < data.size; done += PIECE)
        ASSERT_OK(
            shoal_writer_write(writer, data.data + done, MIN(PIECE, data.size - done), &error),
            &error);
    return writer;
}

static void require_stream(shoal *client, shoal_request request, bytes expected)
{
    shoal_reader *reader = NULL;
    ASSERT_OK(shoal_reader_open(client, &request, &reader, &error), &error);
    const void *data;
    size_t size;
    do {
        ASSERT_OK(shoal_reader_next(reader, &data, &size, &error), &error);
        assert_true(bytes_starts_with(expected, bytes_at(data, size)));
        expected = bytes_slice(expected, size, expected.size - size);
    } while (size > 0);
    assert_int_equal(expected.size, 0);
    shoal_reader_close(&reader);
}

static void stream_gives_back_every_size(void **state)
{
    static const size_t sizes[] = {0, 1, UPLOAD_PART_BYTES, UPLOAD_PART_BYTES + 1,
                                   (size_t)6 * UPLOAD_PART_BYTES};
    shoal *client = client_of(state);
    shoal_request request = {.path = "/stream", .overwrite = true};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        buffer data = content_bytes((content){5 + i, sizes[i]});
        bytes all = buffer_bytes(&data);
        shoal_writer *writer = write_stream(client, request, all);
        shoal_info info;
        ASSERT_OK(shoal_writer_commit(&writer, &info, &error), &error);
        assert_int_equal(info.crc32c, crc32c_extend(0, all));
        require_stream(client, request, all);
        shoal_request middle = {.path = "/stream", .offset = all.size / 3, .length = all.size / 2};
        if (middle.length > 0)
            require_stream(client, middle, bytes_slice(all, middle.offset, middle.length));
        buffer_free(&data);
    }
}

static void streams_can_be_dropped_part_way(void **state)
{
    shoal *client = client_of(state);
    buffer data = content_bytes((content){20, (size_t)2 * UPLOAD_PART_BYTES + 1});
    shoal_request request = {.path = "/dropped"};
    shoal_writer *writer = write_stream(client, request, buffer_bytes(&data));
    shoal_writer_abort(&writer);
    ASSERT_STATUS(attempt(client, get_of("/dropped")), SHOAL_NOT_FOUND, &error);

    ASSERT_OK(attempt(client, put_of("/dropped", buffer_bytes(&data))), &error);
    shoal_reader *reader = NULL;
    ASSERT_OK(shoal_reader_open(client, &request, &reader, &error), &error);
    assert_int_equal(shoal_reader_info(reader)->size, data.size);
    ASSERT_OK(shoal_reader_next(reader, &(const void *){0}, &(size_t){0}, &error), &error);
    shoal_reader_close(&reader);

    ASSERT_OK(shoal_writer_open(client, &request, &writer, &error), &error);
    ASSERT_STATUS(shoal_writer_write(writer, data.data, data.size, &error), SHOAL_EXISTS, &error);
    ASSERT_STATUS(shoal_writer_commit(&writer, NULL, &error), SHOAL_EXISTS, &error);
    ASSERT_OK(shoal_flush(client, &error), &error);
    buffer_free(&data);
}

static void idle_writer_outlasts_the_expiry_of_uploads(void **state)
{
    shoal *client = client_of(state);
    buffer data = content_bytes((content){21, UPLOAD_PART_BYTES + 1});
    shoal_writer *writer =
        write_stream(client, (shoal_request){.path = "/idle"}, buffer_bytes(&data));
    shoal_result *left = call(client, (shoal_request){.op = SHOAL_UPLOAD_BEGIN, .path = "/left"});

    /* Asking about an upload would renew it, so here there is nothing to wait on but time. */
    int64_t expired_us = clock_now_us() + (UPLOAD_EXPIRY_S + 2) * US_PER_S;
    WAIT_UNTIL(clock_now_us() > expired_us);
    shoal_request renew = {.op = SHOAL_UPLOAD_RENEW, .upload = left->upload};
    ASSERT_STATUS(attempt(client, renew), SHOAL_NOT_FOUND, &error);
    ASSERT_OK(shoal_writer_commit(&writer, NULL, &error), &error);
    shoal_result_free(&left);
    buffer_free(&data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(put_keeps_what_it_was_given_and_obeys_its_conditions),
        cmocka_unit_test(links_and_directories_are_listed_but_not_read),
        cmocka_unit_test(range_is_exact_across_chunks_and_clipped_at_the_end),
        cmocka_unit_test(open_reads_a_file_only_if_it_is_within_the_limit),
        cmocka_unit_test(put_too_large_for_one_commit_works_and_its_token_makes_it_repeatable),
        cmocka_unit_test(commit_waits_for_the_parts_submitted_before_it),
        cmocka_unit_test(dependent_requests_need_no_waiting_between_them),
        cmocka_unit_test(stream_gives_back_every_size),
        cmocka_unit_test(streams_can_be_dropped_part_way),
        cmocka_unit_test(idle_writer_outlasts_the_expiry_of_uploads),
    };
    return cmocka_run_group_tests(tests, start_cluster, testbed_teardown);
}
