/* Keys, multiparts and the trash at sizes and in corners that the model does not reach. */
#include "nodes/namenode/names/trash.h"
#include "tests/support/namespace.h"

#include <stdio.h>

static naming part_of(bytes id, uint64_t part)
{
    return (naming){bytes_of("/b/key"), .id = id, .part = part};
}

static bytes begin_multipart(test_names *f)
{
    EXPECT(namespace_mkdir(f, "/b"), SHOAL_OK);
    EXPECT(namespace_change(f, &op_multipart_begin, &(naming_item){.name = part_of((bytes){0}, 0)}),
           SHOAL_OK);
    return f->outcome.result.upload;
}

static shoal_status put_part(test_names *f, bytes id, uint64_t part, uint64_t size)
{
    return namespace_change(
        f, &op_commit,
        &(commit_item){.name = part_of(id, part), .extents = namespace_extents(f, size)});
}

static shoal_status complete(test_names *f, naming name, const chosen_part *chosen, size_t count)
{
    return namespace_change(f, &op_multipart_complete,
                            &(multipart_complete_item){.name = name, .chosen = {chosen, count}});
}

static shoal_status remove_to_trash(test_names *f, const char *path)
{
    return namespace_change(
        f, &op_remove, &(remove_item){.path = bytes_of(path), .recursive = true, .to_trash = true});
}

static shoal_status restore(test_names *f, const char *path, const char *to)
{
    return namespace_change(f, &op_trash_restore,
                            &(restore_item){.path = bytes_of(path), .to = bytes_of(to)});
}

static void listing_passes_a_bounded_number_of_hidden_directories(void **state)
{
    test_names *f = *state;
    for (int i = 0; i < LIST_LIMIT_MAX + 10; i++) {
        char path[32];
        snprintf(path, sizeof path, "/b/%05d/file", i);
        EXPECT(namespace_put(f, path, 0), SHOAL_OK);
        EXPECT(namespace_remove(f, path, false), SHOAL_OK);
    }
    EXPECT(namespace_put(f, "/b/last", 0), SHOAL_OK);

    list_result page;
    EXPECT(namespace_listing(f, &op_list_keys, (list_item){bytes_of("/b")}, &page), SHOAL_OK);
    assert_int_equal(page.entries.count, 0);
    assert_string_equal(page.next.data, "09999/");
    EXPECT(namespace_listing(f, &op_list_keys, (list_item){bytes_of("/b"), page.next}, &page),
           SHOAL_OK);
    assert_int_equal(page.entries.count, 1);
    assert_null(page.next.data);
}

static void any_text_is_a_prefix_or_a_place_to_start(void **state)
{
    test_names *f = *state;
    begin_multipart(f);
    EXPECT(namespace_put(f, "/b/key", 0), SHOAL_OK);
    enum { SIZE = 4 * SHOAL_PATH_MAX };
    bytes low = bytes_at(memset(arena_new(&f->memory, SIZE), 'a', SIZE), SIZE);
    const operation *listings[] = {&op_list_keys, &op_list_multiparts};
    size_t sizes[] = {SHOAL_NAME_MAX + 2, SHOAL_PATH_MAX, SHOAL_PATH_MAX + 1, SIZE};
    for (size_t i = 0; i < COUNT_OF(listings) * COUNT_OF(sizes); i++) {
        const operation *op = listings[i % COUNT_OF(listings)];
        bytes text = bytes_slice(low, 0, sizes[i / COUNT_OF(listings)]);
        list_result page;
        EXPECT(namespace_listing(f, op, (list_item){bytes_of("/b"), text, 0, true}, &page),
               SHOAL_OK);
        assert_int_equal(page.entries.count, 1);
        EXPECT(namespace_listing(f, op, (list_item){bytes_of("/b"), .prefix = text}, &page),
               SHOAL_OK);
        assert_int_equal(page.entries.count, 0);
    }
}

/* A run of empty ones is longer than the stride of the index. */
static uint64_t size_of_part(uint64_t number)
{
    return number > 500 && number < 700 ? 0 : number % NAMESPACE_CHUNK;
}

static void every_part_of_the_largest_multipart_is_found(void **state)
{
    test_names *f = *state;
    bytes id = begin_multipart(f);
    EXPECT(put_part(f, id, 0, 0), SHOAL_INVALID);
    EXPECT(put_part(f, id, SHOAL_MULTIPART_MAX + 1, 0), SHOAL_INVALID);
    chosen_part *chosen = arena_new(&f->memory, SHOAL_MULTIPART_MAX * sizeof *chosen);
    uint32_t *slots = arena_new(&f->memory, SHOAL_MULTIPART_MAX * sizeof *slots);
    size_t count = 0;
    for (uint64_t number = 1; number <= SHOAL_MULTIPART_MAX; number++) {
        slots[count] = f->next_slot;
        EXPECT(put_part(f, id, number, size_of_part(number)), SHOAL_OK);
        if (number % 7 != 0)
            chosen[count++] = (chosen_part){number, f->outcome.result.version};
    }
    namespace_commit(f);
    EXPECT(complete(f, part_of(id, 0), chosen, count), SHOAL_OK);
    change_result file = f->outcome.result;
    namespace_wait(f, NAMESPACE_RECLAIM_MS, false);
    assert_int_equal(namespace_live(f).bytes, file.size);

    uint64_t offset = 0;
    for (size_t i = 0; i < count; offset += size_of_part(chosen[i++].part)) {
        if (i > 700 && i % 97 != 0 && i + 1 < count)
            continue;
        list_result page;
        list_item item = {.limit = 1, .part = i, .version = file.version};
        EXPECT(namespace_listing(f, &op_list_parts, item, &page), SHOAL_OK);
        assert_int_equal(page.whole.files, count);
        assert_int_equal(page.entries.items[0].part, i + 1);
        assert_int_equal(page.entries.items[0].offset, offset);
        assert_int_equal(page.next.data != NULL, i + 1 < count);
        uint64_t size = page.entries.items[0].info.size;
        if (size == 0 || i % 5 != 0)
            continue;
        layout_result layout;
        EXPECT(namespace_layout(f, file.version, offset + size - 1, &layout), SHOAL_OK);
        assert_int_equal(layout.offset, offset);
        assert_int_equal(layout.runs.items[0].slot, slots[i]);
    }
    assert_int_equal(offset, file.size);

    EXPECT(namespace_remove(f, "/b/key", false), SHOAL_OK);
    namespace_wait(f, NAMESPACE_RECLAIM_MS, false);
    assert_int_equal(namespace_live(f).slots, 0);
    assert_int_equal(namespace_count_keys(f, KEY_PIECE), 0);
    EXPECT(namespace_listing(f, &op_list_parts, (list_item){.version = file.version},
                             &(list_result){0}),
           SHOAL_CHANGED);
}

static void refused_completion_leaves_the_multipart_whole(void **state)
{
    test_names *f = *state;
    bytes id = begin_multipart(f);
    chosen_part chosen[3];
    for (size_t i = 0; i < COUNT_OF(chosen); i++) {
        uint64_t number = i < 2 ? 2 : 1;
        EXPECT(put_part(f, id, number, 10), SHOAL_OK);
        chosen[i] = (chosen_part){number, f->outcome.result.version};
    }
    EXPECT(complete(f, part_of(id, 0), &chosen[0], 1), SHOAL_INVALID);
    ASSERT_CONTAINS(f->error.message, "part 2 is missing or has been replaced");
    EXPECT(complete(f, part_of(id, 0), &chosen[1], 2), SHOAL_INVALID);
    ASSERT_CONTAINS(f->error.message, "out of order");

    EXPECT(namespace_put(f, "/b/key", 1), SHOAL_OK);
    naming name = part_of(id, 0);
    bytes current = f->outcome.result.version;
    EXPECT(complete(f, name, &chosen[1], 1), SHOAL_EXISTS);
    name.if_version = chosen[0].version;
    EXPECT(complete(f, name, &chosen[1], 1), SHOAL_CHANGED);
    name.if_version = current;
    EXPECT(complete(f, name, &chosen[1], 1), SHOAL_OK);
    EXPECT(put_part(f, id, 1, 0), SHOAL_NOT_FOUND);
}

static void multipart_lasts_while_it_gets_parts_and_has_a_bucket(void **state)
{
    test_names *f = *state;
    f->settings.multipart_expiry_ms = 1000;
    bytes idle = begin_multipart(f);
    bytes busy = begin_multipart(f);
    EXPECT(put_part(f, idle, 1, 10), SHOAL_OK);
    for (int i = 0; i < 3; i++) {
        namespace_wait(f, 999, false);
        EXPECT(put_part(f, busy, 1, 10), SHOAL_OK);
    }
    EXPECT(put_part(f, idle, 1, 0), SHOAL_NOT_FOUND);

    EXPECT(namespace_change(f, &op_remove_marker, &(naming_item){.name.path = bytes_of("/b")}),
           SHOAL_OK);
    EXPECT(namespace_mkdir(f, "/b"), SHOAL_OK);
    EXPECT(put_part(f, busy, 1, 0), SHOAL_NOT_FOUND);
    namespace_wait(f, 0, true);
    assert_int_equal(namespace_live(f).slots, 0);
}

static void trash_is_kept_its_whole_time_however_short_space_is(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/a/file", 10), SHOAL_OK);
    EXPECT(remove_to_trash(f, "/a"), SHOAL_OK);
    namespace_wait(f, NAMESPACE_TRASH_MS - 1, true);
    assert_int_equal(namespace_live(f).bytes, 10);
    namespace_wait(f, 1, true);
    assert_int_equal(namespace_live(f).bytes, 0);
}

static void emptying_spares_later_removals_whatever_the_clock_says(void **state)
{
    test_names *f = *state;
    for (uint64_t set_back_ms = 0; set_back_ms <= 5000; set_back_ms += 5000) {
        EXPECT(namespace_put(f, "/before", 1), SHOAL_OK);
        EXPECT(namespace_put(f, "/after", 10), SHOAL_OK);
        EXPECT(remove_to_trash(f, "/before"), SHOAL_OK);
        f->now_ms -= set_back_ms;
        EXPECT(namespace_change(f, &op_trash_empty, &(stamp_item){0}), SHOAL_OK);
        EXPECT(remove_to_trash(f, "/after"), SHOAL_OK);
        EXPECT(restore(f, "/before", NULL), SHOAL_NOT_FOUND);
        namespace_wait(f, 0, true);
        assert_int_equal(namespace_live(f).bytes, 10);
        EXPECT(restore(f, "/after", NULL), SHOAL_OK);
    }
}

static void longest_path_goes_to_the_trash_and_no_restore_lengthens_it(void **state)
{
    test_names *f = *state;
    char path[SHOAL_PATH_MAX + 1] = {0};
    for (size_t i = 0; i < SHOAL_PATH_MAX; i++)
        path[i] = i % 2 ? 'a' : '/';
    EXPECT(namespace_put(f, path, 1), SHOAL_OK);
    for (int i = 0; i < 2; i++) {
        EXPECT(remove_to_trash(f, path), SHOAL_OK);
        EXPECT(namespace_put(f, path, 1), SHOAL_OK);
    }
    list_result page = {0};
    for (int i = 0; i < 2; i++) {
        EXPECT(
            namespace_listing(f, &op_trash_list, (list_item){bytes_of(path), page.next, 1}, &page),
            SHOAL_OK);
        assert_string_equal(page.entries.items[0].name.data, path);
    }
    assert_null(page.next.data);
    EXPECT(remove_to_trash(f, "/a"), SHOAL_OK);
    EXPECT(restore(f, "/a", "/ab"), SHOAL_TOO_LARGE);
    EXPECT(restore(f, path, NULL), SHOAL_OK);
}

static void restore_searches_a_bounded_number_of_removed_trees(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/d/oldest", 1), SHOAL_OK);
    EXPECT(remove_to_trash(f, "/d"), SHOAL_OK);
    list_result page;
    EXPECT(namespace_listing(f, &op_trash_list, (list_item){bytes_of("/d")}, &page), SHOAL_OK);
    for (int i = 0; i < TRASH_SEARCH_MAX; i++) {
        EXPECT(namespace_mkdir(f, "/d"), SHOAL_OK);
        EXPECT(remove_to_trash(f, "/d"), SHOAL_OK);
    }
    EXPECT(restore(f, "/d/oldest", NULL), SHOAL_TOO_LARGE);
    EXPECT(restore(f, "/d", "/newest"), SHOAL_OK);
    restore_item by_id = {.path = bytes_of("/d/oldest"), .id = page.entries.items[0].id};
    EXPECT(namespace_change(f, &op_trash_restore, &by_id), SHOAL_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NAMESPACE_TEST(listing_passes_a_bounded_number_of_hidden_directories),
        NAMESPACE_TEST(any_text_is_a_prefix_or_a_place_to_start),
        NAMESPACE_TEST(every_part_of_the_largest_multipart_is_found),
        NAMESPACE_TEST(refused_completion_leaves_the_multipart_whole),
        NAMESPACE_TEST(multipart_lasts_while_it_gets_parts_and_has_a_bucket),
        NAMESPACE_TEST(trash_is_kept_its_whole_time_however_short_space_is),
        NAMESPACE_TEST(emptying_spares_later_removals_whatever_the_clock_says),
        NAMESPACE_TEST(longest_path_goes_to_the_trash_and_no_restore_lengthens_it),
        NAMESPACE_TEST(restore_searches_a_bounded_number_of_removed_trees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
