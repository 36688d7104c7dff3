/* What the namespace keeps for a while: answers to retries, uploads, and removed files. */
#include "nodes/namenode/names/reclaim.h"
#include "tests/support/namespace.h"

#include "nodes/namenode/names/tokens.h"
#include "src/base/crc32c.h"

#include <stdio.h>

static commit_item new_file(test_names *f, const char *path, uint64_t size, const char *token)
{
    return (commit_item){.stamp.token = bytes_of(token),
                         .name.path = bytes_of(path),
                         .extents = namespace_extents(f, size)};
}

static void seal(test_names *f)
{
    namespace_commit(f);
    f->changes = batch_new(f->store);
    EXPECT(live_set_seal(f->changes, NAMESPACE_VOLUME, &f->error), SHOAL_OK);
}

static void retry_gets_its_first_answer_after_a_seal_and_a_restart(void **state)
{
    test_names *f = *state;
    commit_item put = new_file(f, "/a", 10, NULL);
    commit_item refused = new_file(f, "/a", 10, NULL);
    EXPECT(namespace_change(f, &op_commit, &put), SHOAL_OK);
    bytes version = f->outcome.result.version;
    EXPECT(namespace_change(f, &op_commit, &refused), SHOAL_EXISTS);
    EXPECT(namespace_remove(f, "/a", false), SHOAL_OK);
    seal(f);
    namespace_reopen(f);

    EXPECT(namespace_change(f, &op_commit, &put), SHOAL_OK);
    assert_true(bytes_equal(f->outcome.result.version, version));
    EXPECT(namespace_change(f, &op_commit, &refused), SHOAL_EXISTS);
    ASSERT_CONTAINS(f->error.message, "'/a' already exists");
    EXPECT(namespace_lookup(f, "/a", &(lookup_result){0}), SHOAL_NOT_FOUND);
    EXPECT(namespace_put(f, "/a", 10), STATUS_SEALED);
}

static void delayed_change_is_refused_and_old_answers_go(void **state)
{
    test_names *f = *state;
    naming_item delayed = {namespace_stamp(f), .name.path = bytes_of("/late")};
    for (int i = 0; i < 600; i++) {
        f->stamp.number += i % 3 ? 0 : 5000; /* numbers need not be dense */
        EXPECT(namespace_mkdir(f, "/d"), SHOAL_OK);
    }
    EXPECT(namespace_change(f, &op_mkdir, &delayed), SHOAL_INVALID);
    assert_in_range(namespace_count_keys(f, KEY_ANSWERS), 1, 4);
}

static void session_lasts_while_it_is_used(void **state)
{
    test_names *f = *state;
    for (uint64_t i = 1; i < 200; i++) {
        naming_item item = {{f->stamp.session, i * 100, 1, {0}}, .name.path = bytes_of("/d")};
        EXPECT(namespace_change(f, &op_mkdir, &item), SHOAL_OK);
        if (i % 50 == 0)
            namespace_wait(f, NAMESPACE_EXPIRY_MS - 1, false);
    }
    namespace_wait(f, NAMESPACE_EXPIRY_MS, false);
    EXPECT(namespace_mkdir(f, "/d"), STATUS_EXPIRED);
    assert_int_equal(namespace_count_keys(f, KEY_ANSWERS), 0);
    assert_int_equal(namespace_count_keys(f, KEY_SESSION), 0);
    assert_int_equal(namespace_count_keys(f, KEY_EXPIRY), 0);
}

static void token_names_one_change_for_ten_minutes(void **state)
{
    test_names *f = *state;
    commit_item tries[] = {new_file(f, "/a", 10, "t"), new_file(f, "/a", 10, "t"),
                           new_file(f, "/a", 11, "t"), new_file(f, "/b", 10, "t"),
                           new_file(f, "/a", 10, "t")};
    EXPECT(namespace_change(f, &op_commit, &tries[0]), SHOAL_OK);
    bytes version = f->outcome.result.version;
    seal(f);
    namespace_open_session(f);
    namespace_wait(f, TOKEN_LIFE_MS - 1, true);

    EXPECT(namespace_change(f, &op_commit, &tries[1]), SHOAL_OK);
    assert_true(bytes_equal(f->outcome.result.version, version));
    EXPECT(namespace_change(f, &op_commit, &tries[2]), SHOAL_INVALID);
    EXPECT(namespace_change(f, &op_commit, &tries[3]), SHOAL_INVALID);
    assert_int_equal(namespace_live(f).slots, 1);
    namespace_wait(f, 1, false);
    EXPECT(namespace_change(f, &op_commit, &tries[4]), SHOAL_EXISTS);
}

static void versions_do_not_repeat_after_a_rollback(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/a", 0), SHOAL_OK);
    bytes lost = f->outcome.result.version;
    namespace_drop_batch(f);
    namespace_reopen(f);
    for (int i = 0; i < 4; i++) {
        EXPECT(namespace_put(f, "/a", 0), SHOAL_OK);
        assert_false(bytes_equal(f->outcome.result.version, lost));
    }
}

static void removed_version_is_readable_until_it_is_due(void **state)
{
    test_names *f = *state;
    layout_result layout;
    EXPECT(namespace_put(f, "/d/a", 250), SHOAL_OK);
    bytes version = f->outcome.result.version;
    EXPECT(namespace_rename(f, "/d", "/e", false), SHOAL_OK);
    EXPECT(namespace_remove(f, "/e", true), SHOAL_OK);
    namespace_wait(f, NAMESPACE_RECLAIM_MS - 1, false);
    EXPECT(namespace_layout(f, version, 249, &layout), SHOAL_OK);
    assert_int_equal(layout.runs.count, 1);
    assert_int_equal(namespace_live(f).bytes, 250);

    namespace_wait(f, 1, false);
    EXPECT(namespace_layout(f, version, 0, &layout), SHOAL_CHANGED);
    assert_int_equal(namespace_live(f).bytes, 0);
}

static void large_tree_goes_in_steps_and_at_once_when_space_is_short(void **state)
{
    test_names *f = *state;
    for (int i = 0; i < 1500; i++) {
        char path[32];
        snprintf(path, sizeof path, "/big/%d/%d", i % 3, i);
        EXPECT(namespace_put(f, path, 1), SHOAL_OK);
    }
    EXPECT(namespace_remove(f, "/big", true), SHOAL_OK);
    assert_int_equal(namespace_wait(f, 0, false), 0);
    assert_true(namespace_wait(f, 0, true) >= 30);
    assert_int_equal(namespace_live(f).slots, 0);
    assert_int_equal(namespace_count_keys(f, KEY_LIVE_PAGE), 0);
}

static void reclaiming_goes_on_after_a_step_whose_batch_failed(void **state)
{
    test_names *f = *state;
    for (int i = 0; i < 300; i++) {
        char path[32];
        snprintf(path, sizeof path, "/wide/%d/file", i);
        EXPECT(namespace_put(f, path, 1), SHOAL_OK);
    }
    EXPECT(namespace_remove(f, "/wide", true), SHOAL_OK);
    size_t entries = namespace_count_keys(f, KEY_ENTRY);

    /* Each directory becomes a chore, which is counted and then lost with the batch. */
    uint64_t chores_seen = counters_read(namespace_editor(f)->state).chores;
    reclaim_keep_up(namespace_editor(f), true, &chores_seen);
    namespace_drop_batch(f);
    assert_true(chores_seen > counters_read(namespace_editor(f)->state).chores);

    reclaim_keep_up(namespace_editor(f), true, &chores_seen);
    assert_true(namespace_count_keys(f, KEY_ENTRY) < entries);
}

static void garbage_is_found_after_the_clock_is_set_back(void **state)
{
    test_names *f = *state;
    for (int round = 0; round < 2; round++) {
        EXPECT(namespace_put(f, "/a", 1), SHOAL_OK);
        EXPECT(namespace_remove(f, "/a", false), SHOAL_OK);
        namespace_wait(f, NAMESPACE_RECLAIM_MS, false);
        assert_int_equal(namespace_live(f).slots, 0);
        f->now_ms -= 10 * NAMESPACE_RECLAIM_MS;
    }
}

static bytes begin_upload(test_names *f, const char *path)
{
    EXPECT(namespace_change(f, &op_upload_begin, &(naming_item){.name.path = bytes_of(path)}),
           SHOAL_OK);
    return f->outcome.result.upload;
}

static shoal_status send_part(test_names *f, bytes upload, uint64_t number, bytes data)
{
    return namespace_change(f, &op_upload_part,
                            &(upload_part_item){.upload = upload,
                                                .part = number,
                                                .crc32c = crc32c_extend(0, data),
                                                .extents = namespace_extents(f, data.size)});
}

static void parts_join_by_number_and_lay_out_from_any_offset(void **state)
{
    test_names *f = *state;
    enum { PARTS = 600, EMPTY_FROM = 100, EMPTY_PARTS = 200, SIZE = 3 };
    uint8_t data[(PARTS - EMPTY_PARTS) * SIZE];
    uint32_t slots[PARTS - EMPTY_PARTS];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)(i * 7);
    bytes upload = begin_upload(f, "/big");
    EXPECT(send_part(f, upload, 0, bytes_of("to be replaced")), SHOAL_OK);
    for (size_t part = PARTS, filled = COUNT_OF(slots); part-- > 0;) {
        bool empty = part >= EMPTY_FROM && part < EMPTY_FROM + EMPTY_PARTS;
        if (!empty)
            slots[--filled] = f->next_slot;
        EXPECT(send_part(f, upload, part * 1000, bytes_at(data + filled * SIZE, empty ? 0 : SIZE)),
               SHOAL_OK);
    }

    upload_commit_item join = {.upload = upload, .parts = PARTS + 1, .name.path = bytes_of("/big")};
    EXPECT(namespace_change(f, &op_upload_commit, &join), SHOAL_INVALID);
    join = (upload_commit_item){.upload = upload, PARTS, join.name, {true, 1}};
    EXPECT(namespace_change(f, &op_upload_commit, &join), SHOAL_CORRUPT);
    join.stamp.session = 0;
    join.crc32c.value = crc32c_extend(0, bytes_at(data, sizeof data));
    EXPECT(namespace_change(f, &op_upload_commit, &join), SHOAL_OK);
    EXPECT(send_part(f, upload, 1, bytes_of("late")), SHOAL_NOT_FOUND);

    lookup_result file;
    EXPECT(namespace_lookup(f, "/big", &file), SHOAL_OK);
    assert_int_equal(file.info.size, sizeof data);
    assert_int_equal(file.runs.count, 0);
    layout_result layout;
    for (uint64_t offset = 0; offset < sizeof data; offset += 2) {
        EXPECT(namespace_layout(f, file.info.version, offset, &layout), SHOAL_OK);
        assert_int_equal(layout.offset, offset / SIZE * SIZE);
        assert_true(layout.runs.count > 0);
        for (size_t i = 0; i < layout.runs.count; i++)
            assert_int_equal(layout.runs.items[i].slot, slots[offset / SIZE + i]);
    }
    EXPECT(namespace_layout(f, file.info.version, UINT64_MAX, &layout), SHOAL_OK);
    assert_int_equal(layout.runs.count, 0);

    namespace_wait(f, 0, true);
    assert_int_equal(namespace_live(f).bytes, sizeof data);
    EXPECT(namespace_remove(f, "/big", false), SHOAL_OK);
    namespace_wait(f, 0, true);
    assert_int_equal(namespace_live(f).bytes, 0);
    EXPECT(namespace_layout(f, file.info.version, 0, &layout), SHOAL_CHANGED);
}

static void upload_lasts_while_it_is_renewed(void **state)
{
    test_names *f = *state;
    bytes uploads[3];
    for (size_t i = 0; i < COUNT_OF(uploads); i++) {
        uploads[i] = begin_upload(f, "/a");
        EXPECT(send_part(f, uploads[i], 0, bytes_of("part")), SHOAL_OK);
    }
    EXPECT(namespace_change(f, &op_upload_abort, &(upload_item){.upload = uploads[0]}), SHOAL_OK);
    namespace_wait(f, NAMESPACE_EXPIRY_MS - 1, true);
    assert_int_equal(namespace_live(f).slots, 2);
    EXPECT(namespace_change(f, &op_upload_renew, &(upload_item){.upload = uploads[1]}), SHOAL_OK);
    namespace_wait(f, 1, true);
    assert_int_equal(namespace_live(f).slots, 1);
    EXPECT(send_part(f, uploads[0], 1, bytes_of("x")), SHOAL_NOT_FOUND);
    EXPECT(send_part(f, uploads[1], 1, bytes_of("x")), SHOAL_OK);
    EXPECT(send_part(f, uploads[2], 1, bytes_of("x")), SHOAL_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NAMESPACE_TEST(retry_gets_its_first_answer_after_a_seal_and_a_restart),
        NAMESPACE_TEST(delayed_change_is_refused_and_old_answers_go),
        NAMESPACE_TEST(session_lasts_while_it_is_used),
        NAMESPACE_TEST(token_names_one_change_for_ten_minutes),
        NAMESPACE_TEST(versions_do_not_repeat_after_a_rollback),
        NAMESPACE_TEST(removed_version_is_readable_until_it_is_due),
        NAMESPACE_TEST(large_tree_goes_in_steps_and_at_once_when_space_is_short),
        NAMESPACE_TEST(reclaiming_goes_on_after_a_step_whose_batch_failed),
        NAMESPACE_TEST(garbage_is_found_after_the_clock_is_set_back),
        NAMESPACE_TEST(parts_join_by_number_and_lay_out_from_any_offset),
        NAMESPACE_TEST(upload_lasts_while_it_is_renewed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
