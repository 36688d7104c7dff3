/* Odd names, paged listings and huge trees, through the library and a real NameNode. */
#include "src/base/clock.h"
#include "tests/support/copies.h"
#include "tests/support/healing.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static shoal_result *call(shoal *client, const shoal_request *request)
{
    shoal_result *result = NULL;
    shoal_error error;
    ASSERT_OK(shoal_call(client, request, &result, &error), &error);
    return result;
}

static void put_own_path(testbed *bed, const char *path)
{
    shoal_error error;
    ASSERT_OK(shoal_put(bed->client, path, path, strlen(path), &error), &error);
}

/* ---- Names ----------------------------------------------------------------------------------- */

static void require_round_trip(testbed *bed, const char *folder, const char *name)
{
    char *path = memory_format("%s/%s", folder, name);
    shoal_result *listing = call(bed->client, &(shoal_request){.op = SHOAL_LIST, .path = folder});
    size_t matches = 0;
    for (size_t i = 0; i < listing->entry_count; i++)
        matches += strcmp(listing->entries[i].name, name) == 0;
    assert_int_equal(matches, 1);
    shoal_result *file = call(bed->client, &(shoal_request){.op = SHOAL_GET, .path = path});
    assert_true(bytes_equal(bytes_at(file->data, file->size), bytes_of(path)));
    shoal_result_free(&file);
    shoal_result_free(&listing);
    free(path);
}

static void odd_names_come_back_exactly_after_a_restart(testbed *bed)
{
    char longest[SHOAL_NAME_MAX + 1] = {0};
    memset(longest, 'n', SHOAL_NAME_MAX);
    const char *const names[] = {"# ? % + \\",  "%2F",          "new\nline",        "-dash",
                                 "caf\xc3\xa9", "cafe\xcc\x81", "\xd6\xd0\xce\xc4", longest};
    healing_start(bed, 1, "replicas = 1");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put_own_path(bed, scratch_at("/odd", names[i]).text);
    testbed_restart(bed->namenode);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        require_round_trip(bed, "/odd", names[i]);
}

/* ---- Pages ----------------------------------------------------------------------------------- */

/* Around the '/' that a directory sorts with. A file and a directory cannot both be named "a". */
static const char *const PAGED_FILES[] = {"a.b", "a/a", "a/a.b", "a/a0", "a0",
                                          "b",   "b.b", "b0/a",  "c"};

/* The names of all the pages, each followed by a space. The caller frees it. */
static char *list_by_pages(testbed *bed, shoal_request list, bool remove_cursor)
{
    buffer names = {0};
    shoal_result *page = NULL;
    do {
        shoal_result *before = page;
        list.after = before ? before->next : NULL;
        page = call(bed->client, &list);
        shoal_result_free(&before);
        assert_in_range(page->entry_count, 0, list.limit);
        for (size_t i = 0; i < page->entry_count; i++) {
            buffer_append(&names, bytes_of(page->entries[i].name));
            buffer_append(&names, bytes_of(" "));
        }
        const shoal_info *last = page->entry_count ? &page->entries[page->entry_count - 1] : NULL;
        /* In a recursive listing, a directory's contents are still to come. */
        if (remove_cursor && last && !(list.recursive && last->type == SHOAL_DIRECTORY)) {
            scratch_path path = scratch_at(list.path, last->name);
            shoal_request remove = {.op = SHOAL_REMOVE, .path = path.text, .recursive = true};
            shoal_error error;
            ASSERT_OK(shoal_call(bed->client, &remove, NULL, &error), &error);
        }
    } while (page->next);
    shoal_result_free(&page);
    char *text = memory_text(buffer_bytes(&names));
    buffer_free(&names);
    return text;
}

static void require_pages(testbed *bed, uint32_t limit, bool recursive, const char *expected)
{
    char *folder = memory_format("/%" PRIu32 "-%d", limit, recursive);
    for (size_t i = 0; i < COUNT_OF(PAGED_FILES); i++)
        put_own_path(bed, scratch_at(folder, PAGED_FILES[i]).text);
    shoal_request list = {.op = SHOAL_LIST, .path = folder, .limit = limit, .recursive = recursive};
    for (int remove_cursor = 0; remove_cursor <= 1; remove_cursor++) {
        char *names = list_by_pages(bed, list, remove_cursor);
        assert_string_equal(names, expected);
        free(names);
    }
    char *left = list_by_pages(bed, list, false);
    assert_true(strlen(left) < strlen(expected));
    free(left);
    free(folder);
}

static void pages_give_each_entry_once_though_the_cursor_is_removed(testbed *bed)
{
    static const uint32_t LIMITS[] = {1, 2, 7};
    healing_start(bed, 1, "replicas = 1");
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        require_pages(bed, LIMITS[i], false, "a.b a a0 b b.b b0 c ");
        require_pages(bed, LIMITS[i], true, "a.b a a/a a/a.b a/a0 a0 b b.b b0 b0/a c ");
    }
}

/* ---- Huge trees ------------------------------------------------------------------------------ */

enum { TREE_FOLDERS = 100 };

static void make_tree(testbed *bed, const char *root, size_t files)
{
    shoal_error error;
    for (size_t i = 0; i < files; i++) {
        char *path = memory_format("%s/%zu/%zu", root, i % TREE_FOLDERS, i);
        shoal_request put = {.op = SHOAL_PUT, .path = path, .data = "x", .size = 1};
        ASSERT_OK(shoal_wait_for_room(bed->client, put.size, TEST_PATIENCE_MS, &error), &error);
        ASSERT_OK(shoal_submit(bed->client, &put, NULL, &error), &error);
        free(path);
    }
    ASSERT_OK(shoal_flush(bed->client, &error), &error);
}

/* What `du` says, or 0 if there is no such directory. */
static uint64_t files_below(testbed *bed, const char *path)
{
    shoal_result *found = NULL;
    shoal_error error;
    shoal_status status = shoal_stat(bed->client, path, &found, &error);
    if (status == SHOAL_NOT_FOUND)
        return 0;
    ASSERT_OK(status, &error);
    uint64_t files = found->info.files;
    shoal_result_free(&found);
    return files;
}

static uint64_t count_by_listing(testbed *bed, const char *path)
{
    shoal_request list = {.op = SHOAL_LIST, .path = path, .recursive = true, .limit = 10000};
    uint64_t count = 0;
    shoal_result *page = NULL;
    do {
        shoal_result *before = page;
        list.after = before ? before->next : NULL;
        page = call(bed->client, &list);
        shoal_result_free(&before);
        count += page->entry_count;
    } while (page->next);
    shoal_result_free(&page);
    return count;
}

/* Renames a tree back and forth, each rename starting from the callback of the one before. */
typedef struct {
    shoal *client;
    atomic_uint renames;
    atomic_bool stopping;
    atomic_bool stopped;
} shuttle;

static const char *const SHUTTLE_ENDS[] = {"/here", "/there"};

static void shuttle_next(shuttle *self);

static void on_renamed(void *context, const shoal_result *result)
{
    shuttle *self = context;
    self->renames += result->status == SHOAL_OK;
    if (result->status == SHOAL_OK && !self->stopping)
        shuttle_next(self);
    else
        self->stopped = true;
}

static void shuttle_next(shuttle *self)
{
    shoal_request rename = {.op = SHOAL_RENAME,
                            .path = SHUTTLE_ENDS[self->renames % 2],
                            .to = SHUTTLE_ENDS[(self->renames + 1) % 2],
                            .callback = on_renamed,
                            .context = self};
    if (shoal_submit(self->client, &rename, NULL, NULL) != SHOAL_OK)
        self->stopped = true;
}

/* A rename that was lost or applied twice makes the next one fail, which stops the shuttle. */
static void shuttle_advance(shuttle *self, unsigned renames)
{
    unsigned goal = self->renames + renames;
    WAIT_UNTIL(self->renames >= goal || self->stopped);
    assert_false(self->stopped);
}

static void huge_rename_is_atomic_while_the_namenode_is_killed(testbed *bed)
{
    enum { FILES = 100000, KILLS = 4 };
    testbed_start(bed, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
    make_tree(bed, SHUTTLE_ENDS[0], FILES);

    shuttle *mover = memory_new(sizeof *mover);
    testbed_defer(bed, free, mover);
    mover->client = bed->client;
    shuttle_next(mover);
    for (unsigned kill = 0; kill < KILLS; kill++) {
        shuttle_advance(mover, 10);
        testbed_restart(bed->namenode);
    }
    shuttle_advance(mover, 10);
    mover->stopping = true;
    WAIT_UNTIL(mover->stopped);

    const char *name = SHUTTLE_ENDS[mover->renames % 2];
    assert_int_equal(files_below(bed, name), FILES);
    assert_int_equal(count_by_listing(bed, "/"), FILES + TREE_FOLDERS + 1);
}

static void rename_into_itself_is_refused_and_onto_itself_loses_nothing(testbed *bed)
{
    healing_start(bed, 1, "replicas = 1");
    put_own_path(bed, "/a/c/file");
    shoal_error error;
    ASSERT_STATUS(shoal_rename(bed->client, "/a", "/a/b", &error), SHOAL_INVALID, &error);
    ASSERT_STATUS(shoal_rename(bed->client, "/a", "/a/c/b", &error), SHOAL_INVALID, &error);
    const char *const paths[] = {"/a", "/a/c/file"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        shoal_request same = {
            .op = SHOAL_RENAME, .path = paths[i], .to = paths[i], .overwrite = true};
        ASSERT_OK(shoal_call(bed->client, &same, NULL, &error), &error);
    }
    assert_int_equal(count_by_listing(bed, "/"), 3);
    require_round_trip(bed, "/a/c", "file");
}

static int by_time(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Stats a file a hundred times, noting how long each took. */
static bool stat_until_reclaimed(testbed *bed, shoal *client, buffer *times_us, uint64_t goal_bytes)
{
    for (unsigned i = 0; i < 100; i++) {
        int64_t began_us = clock_now_us();
        shoal_result *found = call(client, &(shoal_request){.op = SHOAL_STAT, .path = "/other"});
        int64_t took_us = clock_now_us() - began_us;
        buffer_append(times_us, bytes_at(&took_us, sizeof took_us));
        shoal_result_free(&found);
    }
    return copies_disk_bytes(bed->datanodes[0]->data_dir.text) < goal_bytes;
}

static void du_and_removal_of_a_huge_tree_hold_up_no_other_client(testbed *bed)
{
    enum { P99_LIMIT_US = 20000 };
    size_t files = test_at_full_size() ? 1000000 : 30000;
    healing_start(bed, 1, "replicas = 1\nvolume_slots = 4096");
    put_own_path(bed, "/other");
    make_tree(bed, "/tree", files);
    uint64_t full_bytes = copies_disk_bytes(bed->datanodes[0]->data_dir.text);
    assert_int_equal(files_below(bed, "/tree"), files);

    shoal *other = testbed_open_client(bed, NULL);
    shoal_error error;
    shoal_request du = {.op = SHOAL_STAT, .path = "/tree"};
    shoal_request remove = {.op = SHOAL_REMOVE, .path = "/tree", .recursive = true};
    ASSERT_OK(shoal_submit(bed->client, &du, NULL, &error), &error);
    ASSERT_OK(shoal_submit(bed->client, &remove, NULL, &error), &error);
    buffer times_us = {0};
    WAIT_UNTIL(stat_until_reclaimed(bed, other, &times_us, full_bytes / 10));
    ASSERT_OK(shoal_flush(bed->client, &error), &error);
    assert_int_equal(files_below(bed, "/"), 1);

    size_t count = times_us.size / sizeof(int64_t);
    qsort(times_us.data, count, sizeof(int64_t), by_time);
    int64_t p99_us = ((const int64_t *)times_us.data)[count * 99 / 100];
    print_message("the p99 of %zu stats was %" PRId64 " us\n", count, p99_us);
    if (test_at_full_size())
        assert_in_range(p99_us, 0, P99_LIMIT_US);
    buffer_free(&times_us);
    shoal_close(&other, 0, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(odd_names_come_back_exactly_after_a_restart),
        TESTBED_TEST(pages_give_each_entry_once_though_the_cursor_is_removed),
        TESTBED_TEST(huge_rename_is_atomic_while_the_namenode_is_killed),
        TESTBED_TEST(rename_into_itself_is_refused_and_onto_itself_loses_nothing),
        TESTBED_TEST(du_and_removal_of_a_huge_tree_hold_up_no_other_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
