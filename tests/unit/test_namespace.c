/* Names: what each change does, what it refuses, and how listings page. */
#include "tests/support/namespace.h"

#include <stdio.h>

static const char *repeated(test_names *f, const char *piece, size_t times)
{
    size_t size = strlen(piece);
    char *text = arena_new(&f->memory, size * times + 1);
    for (size_t i = 0; i < size * times; i++)
        text[i] = piece[i % size];
    return text;
}

static entry_info info_of(test_names *f, const char *path)
{
    lookup_result found;
    EXPECT(namespace_lookup(f, path, &found), SHOAL_OK);
    return found.info;
}

static void conditions_guard_a_name(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/a", 10), SHOAL_OK);
    bytes first = f->outcome.result.version;
    naming name = {.path = bytes_of("a")};
    EXPECT(namespace_change(f, &op_commit, &(commit_item){.name = name}), SHOAL_EXISTS);
    name.if_version = bytes_of("");
    EXPECT(namespace_change(f, &op_commit, &(commit_item){.name = name}), SHOAL_CHANGED);
    name.if_version = first;
    EXPECT(namespace_change(f, &op_commit, &(commit_item){.name = name}), SHOAL_OK);

    EXPECT(namespace_change(f, &op_set_attributes, &(naming_item){.name = name}), SHOAL_CHANGED);
    EXPECT(namespace_change(f, &op_remove, &(remove_item){.path = name.path, .if_version = first}),
           SHOAL_CHANGED);
    rename_item move = {.path = name.path, .to = bytes_of("/b"), .if_version = first};
    EXPECT(namespace_change(f, &op_rename, &move), SHOAL_CHANGED);
    name.path = bytes_of("/absent");
    EXPECT(namespace_change(f, &op_commit, &(commit_item){.name = name}), SHOAL_CHANGED);
}

static void refused_commit_makes_no_parent_and_claims_no_slot(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/taken", 1), SHOAL_OK);
    extent good = namespace_extents(f, 250).items[0];
    uint8_t forged[LEASE_TOKEN_SIZE];
    uint8_t unknown_volume[LEASE_TOKEN_SIZE];
    lease_sign(&(lease){NAMESPACE_VOLUME, 0, 100, 100}, &(lease_key){{9}}, forged);
    lease_sign(&(lease){NAMESPACE_VOLUME + 1, 0, 100, 100}, &f->key, unknown_volume);
    const struct {
        extent second;
        shoal_status status;
    } cases[] = {
        {{good.lease, 0, 1, 1}, SHOAL_INVALID},
        {{good.lease, good.slot + 2, 1, 1}, SHOAL_INVALID},
        {{good.lease, 50, 1, 0}, SHOAL_INVALID},
        {{good.lease, 50, 1, (1 << 20) + 1}, SHOAL_INVALID},
        {{good.lease, 50, 0, 1}, SHOAL_INVALID},
        {{good.lease, 50, UINT64_MAX, 1}, SHOAL_INVALID},
        {{good.lease, UINT32_MAX, 2, 1}, SHOAL_INVALID},
        {{{forged, sizeof forged}, 50, 1, 1}, SHOAL_DENIED},
        {{{unknown_volume, sizeof unknown_volume}, 50, 1, 1}, STATUS_SEALED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        commit_item item = {.name.path = bytes_of("/new/file"),
                            .extents = {(extent[]){good, cases[i].second}, 2}};
        EXPECT(namespace_change(f, &op_commit, &item), cases[i].status);
    }
    EXPECT(namespace_lookup(f, "/new", &(lookup_result){0}), SHOAL_NOT_FOUND);
    assert_int_equal(namespace_live(f).slots, 1);
}

static void first_mkdir_sets_the_details_of_a_parent(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/d/file", 1), SHOAL_OK);
    text_pair mode = {bytes_of("mode"), bytes_of("750")};
    naming name = {bytes_of("/d"), .attributes = {&mode, 1}, .mtime_ns = {true, -5}};
    EXPECT(namespace_change(f, &op_mkdir, &(naming_item){.name = name}), SHOAL_OK);
    EXPECT(namespace_mkdir(f, "/d"), SHOAL_OK);

    entry_info info = info_of(f, "/d");
    assert_int_equal(info.mtime_ns, -5);
    assert_int_equal(info.attributes.count, 1);
    assert_int_equal(info.files, 1);
    assert_true(info_of(f, "/").mtime_ns > 0);
}

static void rename_keeps_every_path_within_the_limit(void **state)
{
    test_names *f = *state;
    const char *deepest = repeated(f, "/d", DEPTH_MAX);
    EXPECT(namespace_put(f, deepest, 3), SHOAL_OK);
    EXPECT(namespace_rename(f, "/d", "/dd", false), SHOAL_TOO_LARGE);
    EXPECT(namespace_rename(f, "/d", "/e", false), SHOAL_OK);
    EXPECT(namespace_rename(f, "/e/d", "/ddd", false), SHOAL_OK);
    EXPECT(namespace_rename(f, "/ddd", "/e/dd", false), SHOAL_TOO_LARGE);
    EXPECT(namespace_rename(f, "/e", "/now-empty", false), SHOAL_OK);
}

static void deepest_tree_is_listed_and_reclaimed(void **state)
{
    test_names *f = *state;
    const char *deepest = repeated(f, "/d", DEPTH_MAX);
    EXPECT(namespace_put(f, deepest, 3), SHOAL_OK);
    assert_int_equal(info_of(f, deepest).size, 3);

    list_result page = {0};
    size_t count = 0;
    do {
        EXPECT(
            namespace_list(f, (list_item){bytes_of("/"), page.next, LIST_LIMIT_MAX, true}, &page),
            SHOAL_OK);
        for (size_t i = 0; i < page.entries.count; i++)
            assert_int_equal(page.entries.items[i].name.size, 2 * count++ + 1);
    } while (page.next.data);
    assert_int_equal(count, DEPTH_MAX);

    EXPECT(namespace_remove(f, "/d", true), SHOAL_OK);
    namespace_wait(f, NAMESPACE_RECLAIM_MS, false);
    assert_int_equal(namespace_live(f).slots, 0);
    assert_int_equal(namespace_count_keys(f, KEY_ENTRY), 1);
}

/* Lists `directory` by pages, removing each page's last entry if asked, and joins the names. */
static void assert_listing(test_names *f, const char *directory, list_item item, bool removing,
                           const char *expected)
{
    buffer seen = {0};
    list_result page = {0};
    item.path = bytes_of(directory);
    do {
        item.after = page.next;
        EXPECT(namespace_list(f, item, &page), SHOAL_OK);
        assert_in_range(page.entries.count, 1, item.limit);
        for (size_t i = 0; i < page.entries.count; i++) {
            buffer_append(&seen, page.entries.items[i].name);
            buffer_append(&seen, bytes_of(" "));
        }
        char last[64];
        snprintf(last, sizeof last, "%s/%s", directory,
                 (const char *)page.entries.items[page.entries.count - 1].name.data);
        if (removing && info_of(f, last).files == 0)
            EXPECT(namespace_remove(f, last, false), SHOAL_OK);
    } while (page.next.data);
    buffer_append(&seen, bytes_at("", 1));
    assert_string_equal((const char *)seen.data, expected);
    buffer_free(&seen);
}

static void pages_give_each_entry_once_though_the_cursor_is_removed(void **state)
{
    test_names *f = *state;
    static const char *const files[] = {"/t/a.b",  "/t/a/a", "/t/a/a.b/x",
                                        "/t/a/a0", "/t/a0",  "/t/b"};
    static const uint32_t limits[] = {1, 2, 7};
    for (size_t round = 0; round < 4 * COUNT_OF(limits); round++) {
        for (size_t i = 0; i < COUNT_OF(files); i++)
            EXPECT(namespace_put(f, files[i], 1), SHOAL_OK);
        EXPECT(namespace_mkdir(f, "/t/a!"), SHOAL_OK);
        list_item item = {.limit = limits[round / 4], .recursive = round & 1};
        assert_listing(f, "/t", item, round & 2,
                       item.recursive ? "a! a.b a a/a a/a.b a/a.b/x a/a0 a0 b " : "a! a.b a a0 b ");
    }
}

static void listing_goes_on_after_the_cursors_whole_tree_is_removed(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/a/b/c", 1), SHOAL_OK);
    EXPECT(namespace_put(f, "/a/b/d", 1), SHOAL_OK);
    EXPECT(namespace_put(f, "/a0", 1), SHOAL_OK);
    list_result page;
    EXPECT(namespace_list(f, (list_item){bytes_of("/"), {0}, 3, true}, &page), SHOAL_OK);
    EXPECT(namespace_remove(f, "/a", true), SHOAL_OK);
    EXPECT(namespace_list(f, (list_item){bytes_of("/"), page.next, 3, true}, &page), SHOAL_OK);
    assert_int_equal(page.entries.count, 1);
    assert_string_equal((const char *)page.entries.items[0].name.data, "a0");

    bytes odd = bytes_of(repeated(f, "/", SHOAL_PATH_MAX));
    EXPECT(namespace_list(f, (list_item){bytes_of("/"), odd, 3, true}, &page), SHOAL_OK);
    odd = bytes_of(repeated(f, "z", SHOAL_PATH_MAX + 1));
    EXPECT(namespace_list(f, (list_item){bytes_of("/"), odd, 3, true}, &page), SHOAL_INVALID);
}

static void page_of_heavy_entries_can_be_decoded(void **state)
{
    test_names *f = *state;
    enum { FILES = 530 }; /* their attributes alone are more than WIRE_VALUES_MAX values */
    text_pair attributes[ATTRIBUTES_MAX];
    char names[ATTRIBUTES_MAX][16];
    for (int i = 0; i < ATTRIBUTES_MAX; i++) {
        snprintf(names[i], sizeof names[i], "k%d", i);
        attributes[i] = (text_pair){bytes_of(names[i]), bytes_of("")};
    }
    for (int i = 0; i < FILES; i++) {
        char path[16];
        snprintf(path, sizeof path, "/%d", i);
        commit_item item = {.name = {bytes_of(path), .attributes = {attributes, ATTRIBUTES_MAX}}};
        EXPECT(namespace_change(f, &op_commit, &item), SHOAL_OK);
    }
    list_result page = {0};
    size_t count = 0;
    do {
        EXPECT(namespace_list(f, (list_item){bytes_of("/"), page.next, UINT32_MAX, false}, &page),
               SHOAL_OK);
        buffer encoded = {0};
        wire_put(&encoded, NULL, op_list.result, &page);
        EXPECT(wire_decode(buffer_bytes(&encoded), op_list.result, &f->memory, &(list_result){0},
                           &f->error),
               SHOAL_OK);
        buffer_free(&encoded);
        count += page.entries.count;
    } while (page.next.data);
    assert_int_equal(count, FILES);
}

static void snapshots_on_both_sides_of_a_rename_share_the_cache(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/a/file", 1), SHOAL_OK);
    namespace_commit(f);
    tree before = tree_of(store_view(f->store), f->cache);
    EXPECT(namespace_rename(f, "/a", "/b", false), SHOAL_OK);
    EXPECT(namespace_put(f, "/a/file", 2), SHOAL_OK);
    for (int round = 0; round < 2; round++) {
        place where;
        EXPECT(tree_find(&before, bytes_of("/a/file"), &where, &f->error), SHOAL_OK);
        assert_int_equal(where.entry.info.size, 1);
        assert_int_equal(info_of(f, "/a/file").size, 2);
        assert_int_equal(info_of(f, "/b/file").size, 1);
        EXPECT(tree_find(&before, bytes_of("/b/file"), &where, &f->error), SHOAL_NOT_FOUND);
    }
    view_release(&before.state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NAMESPACE_TEST(conditions_guard_a_name),
        NAMESPACE_TEST(refused_commit_makes_no_parent_and_claims_no_slot),
        NAMESPACE_TEST(first_mkdir_sets_the_details_of_a_parent),
        NAMESPACE_TEST(rename_keeps_every_path_within_the_limit),
        NAMESPACE_TEST(deepest_tree_is_listed_and_reclaimed),
        NAMESPACE_TEST(pages_give_each_entry_once_though_the_cursor_is_removed),
        NAMESPACE_TEST(listing_goes_on_after_the_cursors_whole_tree_is_removed),
        NAMESPACE_TEST(page_of_heavy_entries_can_be_decoded),
        NAMESPACE_TEST(snapshots_on_both_sides_of_a_rename_share_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
