/* A damaged record costs the space that it describes, and holds up no other work. */
#include "nodes/namenode/names/reclaim.h"
#include "tests/support/namespace.h"

static void overwrite(test_names *f, bytes key, bytes value)
{
    batch_put(namespace_editor(f)->changes, key, value);
    namespace_commit(f);
}

/* Garbage that is queued behind whatever the test has damaged, and a client's change in the same
 * batch as the step that meets the damage. */
static void expect_other_work_to_go_on(test_names *f, uint64_t bytes_lost)
{
    EXPECT(namespace_put(f, "/later", 5), SHOAL_OK);
    EXPECT(namespace_remove(f, "/later", false), SHOAL_OK);
    f->now_ms += NAMESPACE_RECLAIM_MS;
    EXPECT(namespace_put(f, "/kept", 1), SHOAL_OK);
    reclaim_step(namespace_editor(f), false, 100);
    EXPECT(namespace_lookup(f, "/kept", &(lookup_result){0}), SHOAL_OK);
    assert_int_equal(namespace_live(f).bytes, bytes_lost + 1);
    assert_int_equal(namespace_wait(f, 0, true), 0);
}

static void damaged_chore_at_the_head_of_any_queue_is_dropped(void **state)
{
    test_names *f = *state;
    const chore_queue queues[] = {QUEUE_GARBAGE, QUEUE_EXPIRY, QUEUE_TRASH};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        store_key key;
        key_for_number(&key, (key_letter)queues[i], 1);
        overwrite(f, key_add_number(&key, 1), bytes_of("\xc1"));
        chore_add(namespace_editor(f), queues[i], 3, (chore){CHORE_KINDS + 1});
        chore_add(namespace_editor(f), queues[i], 3, (chore){CHORE_FILE, .id = bytes_of("short")});
    }
    expect_other_work_to_go_on(f, 0);
    assert_int_equal(namespace_count_keys(f, KEY_GARBAGE), 0);
    assert_int_equal(namespace_count_keys(f, KEY_TRASH_QUEUE), 0);
}

static void chore_that_meets_damage_is_undone_and_tried_later(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/tree/a", 10), SHOAL_OK);
    EXPECT(namespace_put(f, "/tree/b", 20), SHOAL_OK);
    editor *edit = namespace_editor(f);
    store_key room;
    bytes key = entry_key(&room, tree_child(&edit->tree, ROOT_DIRECTORY, bytes_of("tree")),
                          bytes_of("b"), false);
    bytes sound = arena_copy(&f->memory, view_read(edit->state, key));
    overwrite(f, key, bytes_of("\xc1"));
    EXPECT(namespace_remove(f, "/tree", true), SHOAL_OK);
    expect_other_work_to_go_on(f, 30);

    overwrite(f, key, sound);
    namespace_wait(f, RECLAIM_RETRY_MS, false);
    assert_int_equal(namespace_live(f).bytes, 1);
}

/* Clearing bits in a page that reads as zeros would free every other file in it. */
static void unreadable_page_of_live_slots_is_left_alone(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/gone", 10), SHOAL_OK);
    EXPECT(namespace_remove(f, "/gone", false), SHOAL_OK);
    store_key room;
    key_for_number(&room, KEY_LIVE_PAGE, NAMESPACE_VOLUME);
    bytes key = key_add_number(&room, 0);
    overwrite(f, key, bytes_of("too short"));
    f->next_slot = 1 << 12; /* on another page */
    expect_other_work_to_go_on(f, 10);
    assert_true(bytes_equal(view_read(namespace_editor(f)->state, key), bytes_of("too short")));
}

static void change_that_meets_damage_fails_alone(void **state)
{
    test_names *f = *state;
    EXPECT(namespace_put(f, "/a/file", 10), SHOAL_OK);
    store_key key;
    uint64_t directory = tree_child(&namespace_editor(f)->tree, ROOT_DIRECTORY, bytes_of("a"));
    overwrite(f, key_for_number(&key, KEY_TOTALS, directory), bytes_of("too short"));
    f->edit.has_met_damage = true;

    EXPECT(namespace_put(f, "/before", 1), SHOAL_OK);
    EXPECT(namespace_put(f, "/a/new/file", 20), SHOAL_CORRUPT);
    EXPECT(namespace_put(f, "/after/file", 1), SHOAL_OK);
    EXPECT(namespace_remove(f, "/a/new/file", false), SHOAL_NOT_FOUND);
    lookup_result root;
    EXPECT(namespace_lookup(f, "/", &root), SHOAL_OK);
    assert_int_equal(root.info.size, 12);
    assert_int_equal(namespace_live(f).bytes, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NAMESPACE_TEST(damaged_chore_at_the_head_of_any_queue_is_dropped),
        NAMESPACE_TEST(chore_that_meets_damage_is_undone_and_tried_later),
        NAMESPACE_TEST(unreadable_page_of_live_slots_is_left_alone),
        NAMESPACE_TEST(change_that_meets_damage_fails_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
