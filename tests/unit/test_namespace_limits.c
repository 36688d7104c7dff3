/* The limits that only the NameNode can keep, whatever client is asking. */
#include "nodes/namenode/names/sessions.h"
#include "nodes/namenode/names/uploads.h"
#include "tests/support/namespace.h"

#include <stdlib.h>

static void commit_takes_only_so_many_extents(void **state)
{
    test_names *f = *state;
    extent extents[EXTENTS_MAX + 1];
    for (size_t i = 0; i < COUNT_OF(extents); i++)
        extents[i] = namespace_extents(f, NAMESPACE_CHUNK).items[0];
    commit_item item = {.name = {bytes_of("/a")}, .extents = {extents, EXTENTS_MAX + 1}};
    EXPECT(namespace_change(f, &op_commit, &item), SHOAL_TOO_LARGE);
    item = (commit_item){.name = {bytes_of("/a")}, .extents = {extents, EXTENTS_MAX}};
    EXPECT(namespace_change(f, &op_commit, &item), SHOAL_OK);
}

static void session_past_the_limit_is_told_to_wait(void **state)
{
    test_names *f = *state;
    session_result opened;
    counters_edit(namespace_editor(f)->changes)->sessions = SESSIONS_MAX - 1;
    EXPECT(session_open(namespace_editor(f), &opened, &f->error), SHOAL_OK);
    EXPECT(session_open(namespace_editor(f), &opened, &f->error), SHOAL_BUSY);
    ASSERT_CONTAINS(f->error.message, "4194304 sessions");
}

static shoal_status send_part(test_names *f, bytes upload, uint64_t number)
{
    upload_part_item item = {.upload = upload, .part = number, .extents = namespace_extents(f, 1)};
    return namespace_change(f, &op_upload_part, &item);
}

static void full_upload_takes_no_more_parts(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_change(f, &op_upload_begin, &(naming_item){.name = {bytes_of("/a")}}),
           SHOAL_OK);
    bytes id = arena_copy(&f->memory, f->outcome.result.upload);
    /* Its record is a version, a time and the count of parts. */
    store_key key;
    uint64_t *record = batch_edit(namespace_editor(f)->changes, key_for_bytes(&key, KEY_UPLOAD, id),
                                  ID_SIZE + 2 * sizeof *record);
    record[ID_SIZE / sizeof *record + 1] = UPLOAD_PARTS_MAX - 1;
    EXPECT(send_part(f, id, 1), SHOAL_OK);
    EXPECT(send_part(f, id, 2), SHOAL_TOO_LARGE);
}

static void page_is_cut_at_its_limit_and_says_where_to_go_on(void **state)
{
    test_names *f = *state;
    for (unsigned i = 0; i <= LIST_LIMIT_MAX; i++) {
        char *path = memory_format("/%u", i);
        EXPECT(namespace_mkdir(f, path), SHOAL_OK);
        free(path);
    }
    list_result page;
    EXPECT(namespace_list(f, (list_item){bytes_of("/"), .limit = UINT32_MAX}, &page), SHOAL_OK);
    assert_int_equal(page.entries.count, LIST_LIMIT_MAX);
    EXPECT(namespace_list(f, (list_item){bytes_of("/"), page.next}, &page), SHOAL_OK);
    assert_int_equal(page.entries.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NAMESPACE_TEST(commit_takes_only_so_many_extents),
        NAMESPACE_TEST(session_past_the_limit_is_told_to_wait),
        NAMESPACE_TEST(full_upload_takes_no_more_parts),
        NAMESPACE_TEST(page_is_cut_at_its_limit_and_says_where_to_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
