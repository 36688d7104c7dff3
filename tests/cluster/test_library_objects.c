/* Keys, multiparts and the trash through libshoal, against a real cluster with keys. */
#include "client/lib/write/upload.h"
#include "src/base/crc32c.h"
#include "tests/support/content.h"
#include "tests/support/testbed.h"

static shoal_error error;

static int start_cluster(void **state)
{
    testbed_setup(state);
    testbed_start(*state, &(testbed_plan){
                              .datanodes = 1, .namenode_settings = "replicas = 1", .secure = true});
    return 0;
}

static void free_result(void *result)
{
    shoal_result_free(&(shoal_result *){result});
}

/* The result lasts as long as the cluster. */
static const shoal_result *call(testbed *bed, shoal_request request)
{
    shoal_result *result = NULL;
    ASSERT_OK(shoal_call(bed->client, &request, &result, &error), &error);
    testbed_defer(bed, free_result, result);
    return result;
}

#define REFUSED(bed, status, ...)                                                                 \
    ASSERT_STATUS(shoal_call((bed)->client, &(shoal_request){__VA_ARGS__}, NULL, &error), status, \
                  &error)

static void put_object(testbed *bed, const char *path, const char *text)
{
    call(bed, (shoal_request){SHOAL_PUT, path, .data = text, .size = strlen(text),
                              .overwrite = true, .as_object = true});
}

static void expect_text(testbed *bed, const char *path, const char *text)
{
    const shoal_result *got = call(bed, (shoal_request){SHOAL_GET, path});
    assert_true(bytes_equal(bytes_at(got->data, got->size), bytes_of(text)));
}

static void bucket_holds_keys_and_markers(void **state)
{
    testbed *bed = *state;
    shoal_attribute colour = {"colour", "red"};
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_PUT, "/keys/a/b", .as_object = true);
    call(bed, (shoal_request){SHOAL_MKDIR, "/keys", .as_object = true});
    REFUSED(bed, SHOAL_EXISTS, SHOAL_MKDIR, "/keys", .as_object = true);
    put_object(bed, "/keys/a/b", "1");
    put_object(bed, "/keys/a-", "2");
    assert_false(call(bed, (shoal_request){SHOAL_STAT, "/keys/a"})->info.is_marker);
    call(bed, (shoal_request){SHOAL_MKDIR, "/keys/a", .as_object = true, .attributes = &colour,
                              .attribute_count = 1});

    const shoal_result *page = call(bed, (shoal_request){SHOAL_LIST_KEYS, "/keys", .prefix = "a",
                                                         .after = "a-", .recursive = true});
    assert_int_equal(page->entry_count, 2);
    assert_string_equal(page->entries[0].name, "a/");
    assert_true(page->entries[0].is_marker);
    assert_string_equal(page->entries[0].attributes[0].value, "red");
    assert_string_equal(page->entries[1].name, "a/b");

    call(bed, (shoal_request){SHOAL_REMOVE_MARKER, "/keys/a"});
    expect_text(bed, "/keys/a/b", "1");
    call(bed, (shoal_request){SHOAL_REMOVE, "/keys/a/b", .as_object = true});
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_STAT, "/keys/a");
    REFUSED(bed, SHOAL_NOT_EMPTY, SHOAL_REMOVE_MARKER, "/keys");
    call(bed, (shoal_request){SHOAL_REMOVE, "/keys/a-", .as_object = true});
    call(bed, (shoal_request){SHOAL_REMOVE_MARKER, "/keys"});
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_LIST_KEYS, "/keys");
}

/* Its attribute is known only once the bytes have gone. */
static void stream_part(testbed *bed, shoal_request part, bytes data)
{
    shoal_writer *writer;
    ASSERT_OK(shoal_writer_open(bed->client, &part, &writer, &error), &error);
    ASSERT_OK(shoal_writer_write(writer, data.data, data.size, &error), &error);
    char value[] = "late";
    ASSERT_OK(shoal_writer_set_attributes(writer, &(shoal_attribute){"md5", value}, 1, &error),
              &error);
    value[0] = '?';
    ASSERT_OK(shoal_writer_commit(&writer, NULL, &error), &error);
}

static void multipart_joins_streamed_parts_after_a_restart(void **state)
{
    testbed *bed = *state;
    enum { FIRST = UPLOAD_PART_BYTES + 1000, LAST = 700 };
    const char *path = "/parts/a/file";
    buffer all = content_bytes((content){1, FIRST + LAST});
    call(bed, (shoal_request){SHOAL_MKDIR, "/parts"});
    const char *id = call(bed, (shoal_request){SHOAL_MULTIPART_BEGIN, path})->upload;
    call(bed,
         (shoal_request){SHOAL_PUT, path, .data = all.data + FIRST, LAST, .id = id, .part = 9});
    call(bed, (shoal_request){SHOAL_PUT, path, .data = "old", 3, .id = id, .part = 4});
    stream_part(bed, (shoal_request){.path = path, .id = id, .part = 4}, bytes_at(all.data, FIRST));
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_PUT, "/parts/other", .id = id, .part = 1);
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_PUT, path, .id = "not an ID", .part = 1);
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_STAT, path);
    testbed_restart(bed->namenode);

    const shoal_result *page = call(bed, (shoal_request){SHOAL_LIST_MULTIPARTS, "/parts"});
    assert_int_equal(page->entry_count, 1);
    assert_string_equal(page->entries[0].name, "a/file");
    assert_string_equal(page->entries[0].id, id);
    page = call(bed, (shoal_request){SHOAL_LIST_PARTS, path, .id = id});
    assert_int_equal(page->entry_count, 2);
    assert_string_equal(page->entries[0].attributes[0].value, "late");
    shoal_part chosen[2];
    for (size_t i = 0; i < COUNT_OF(chosen); i++) {
        chosen[i].part = page->entries[i].part;
        memcpy(chosen[i].version, page->entries[i].version, SHOAL_ID_TEXT_SIZE);
    }
    uint32_t crc = crc32c_extend(0, buffer_bytes(&all));
    const char *version = call(bed, (shoal_request){SHOAL_MULTIPART_COMPLETE, path, .crc32c = &crc,
                                                    .id = id, .chosen = chosen, .chosen_count = 2})
                              ->info.version;
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_MULTIPART_ABORT, path, .id = id);

    const shoal_result *got = call(bed, (shoal_request){SHOAL_GET, path});
    assert_true(bytes_equal(bytes_at(got->data, got->size), buffer_bytes(&all)));
    page = call(bed, (shoal_request){SHOAL_LIST_PARTS, .if_version = version, .part = 1});
    assert_int_equal(page->info.files, 2);
    assert_int_equal(page->entry_count, 1);
    assert_int_equal(page->entries[0].part, 2);
    assert_int_equal(page->entries[0].offset, FIRST);
    buffer_free(&all);
}

static void trash_gives_back_any_removal(void **state)
{
    testbed *bed = *state;
    call(bed, (shoal_request){SHOAL_MKDIR, "/bin"});
    put_object(bed, "/bin/a/file", "first");
    call(bed, (shoal_request){SHOAL_REMOVE, "/bin/a/file", .to_trash = true});
    put_object(bed, "/bin/a/file", "second");
    call(bed, (shoal_request){SHOAL_REMOVE, "/bin", .recursive = true, .to_trash = true});

    const shoal_result *page = call(bed, (shoal_request){SHOAL_TRASH_LIST, "/bin"});
    assert_int_equal(page->entry_count, 2);
    assert_string_equal(page->entries[1].name, "/bin/a/file");
    assert_true(page->entries[1].removed_ns >= page->entries[1].mtime_ns);
    cluster_status status = testbed_status(bed);
    assert_int_equal(status.trash_files, 2);
    assert_int_equal(status.trash_bytes, strlen("firstsecond"));

    shoal_request inside = {SHOAL_TRASH_LIST, "/bin", .id = page->entries[0].id, .recursive = true};
    const shoal_result *held = call(bed, inside);
    assert_int_equal(held->entry_count, 2);
    assert_string_equal(held->entries[1].name, "a/file");
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_TRASH_LIST, "/bin", .id = page->entries[1].id);
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_TRASH_LIST, "/bin", .id = "no ID");
    REFUSED(bed, SHOAL_NOT_A_DIRECTORY, SHOAL_TRASH_LIST, "/bin/a/file", .id = page->entries[1].id);

    shoal_request older = {SHOAL_TRASH_RESTORE, "/bin/a/file", "/older", .id = page->entries[1].id};
    call(bed, older);
    expect_text(bed, "/older", "first");
    call(bed, (shoal_request){SHOAL_TRASH_RESTORE, "/bin/a/file", "/bin/a/file"});
    expect_text(bed, "/bin/a/file", "second");
    REFUSED(bed, SHOAL_EXISTS, SHOAL_TRASH_RESTORE, "/bin");

    call(bed, (shoal_request){SHOAL_REMOVE, "/older", .to_trash = true});
    assert_int_equal(call(bed, (shoal_request){SHOAL_TRASH_EMPTY})->info.size, strlen("first"));
    REFUSED(bed, SHOAL_NOT_FOUND, SHOAL_TRASH_RESTORE, "/older");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bucket_holds_keys_and_markers),
        cmocka_unit_test(multipart_joins_streamed_parts_after_a_restart),
        cmocka_unit_test(trash_gives_back_any_removal),
    };
    return cmocka_run_group_tests(tests, start_cluster, testbed_teardown);
}
