/* The NameNode's store on a real disk that fills up or loses power. */
#include "nodes/namenode/store_private.h"
#include "tests/support/disk_image.h"

#include <stdlib.h>

enum { DISK_BYTES = 160 << 20, VALUE_BYTES = 256 << 10 };

typedef struct {
    disk_image *disk;
    store *store;
    uint64_t durable; /* batches 1 to this were acknowledged */
    shoal_error error;
    uint8_t value[VALUE_BYTES];
} fixture;

static void end_fixture(void *context)
{
    fixture *f = context;
    store_close(&f->store);
    free(f);
}

static void open_store(fixture *f)
{
    ASSERT_OK(store_open(disk_image_folder(f->disk).text, 8 << 20, &f->store, &f->error),
              &f->error);
}

static fixture *fixture_new(testbed *bed)
{
    disk_image *disk = disk_image_new(bed, DISK_BYTES);
    fixture *f = memory_new(sizeof *f);
    testbed_defer(bed, end_fixture, f);
    f->disk = disk;
    prng_fill(&bed->random, f->value, sizeof f->value);
    open_store(f);
    return f;
}

static bytes key_of(uint64_t key[2], uint64_t number)
{
    key[0] = 'K';
    key[1] = number;
    return bytes_at(key, 2 * sizeof *key);
}

static shoal_status commit(fixture *f, size_t size)
{
    uint64_t key[2];
    batch *changes = batch_new(f->store);
    batch_put(changes, key_of(key, f->durable + 1), bytes_at(f->value, size));
    shoal_status status = store_commit(f->store, changes, &f->error);
    batch_destroy(&changes);
    f->durable += status == SHOAL_OK;
    return status;
}

static void assert_holds_just_what_was_acknowledged(fixture *f)
{
    view *state = store_view(f->store);
    for (uint64_t number = 1; number <= f->durable + 1; number++) {
        uint64_t key[2];
        assert_int_equal(view_read(state, key_of(key, number)).data != NULL, number <= f->durable);
        arena_clear(view_memory(state));
    }
    assert_null(view_failure(state));
    view_release(&state);
}

static void fill_until_refused(fixture *f)
{
    disk_image_fill(f->disk, 0);
    assert_true(store_is_short_of_space(f->store));
    while (commit(f, VALUE_BYTES) == SHOAL_OK)
        continue;
    ASSERT_STATUS(f->error.status, SHOAL_NO_SPACE, &f->error);
    assert_holds_just_what_was_acknowledged(f);
}

static void store_reopens_on_a_full_disk(testbed *bed)
{
    fixture *f = fixture_new(bed);
    for (int start = 0; start < 3; start++) {
        fill_until_refused(f);
        store_close(&f->store);
        disk_image_fill(f->disk, 0);
        open_store(f);
        ASSERT_OK(commit(f, 100), &f->error); /* a start records its epoch */
    }
}

static void fill_until_a_table_does_not_fit(fixture *f)
{
    /* Once the journal has grown to its full size, it is a table that first fails to fit. */
    while (f->durable < (40 << 20) / VALUE_BYTES)
        ASSERT_OK(commit(f, VALUE_BYTES), &f->error);
    disk_image_fill(f->disk, 4 << 20);
    while (commit(f, VALUE_BYTES) == SHOAL_OK)
        continue;
    WAIT_UNTIL(commit(f, 100) == SHOAL_NO_SPACE && strstr(f->error.message, "database"));
    assert_holds_just_what_was_acknowledged(f);
}

static bool is_in_tables(fixture *f, uint64_t number)
{
    view tables;
    uint64_t key[2];
    view_init(&tables, f->store, READ_TABLES_ONLY);
    bool found = view_read(&tables, key_of(key, number)).data != NULL;
    view_free(&tables);
    return found;
}

static void store_reopens_with_more_in_its_journal_than_the_disk_has_room_for(testbed *bed)
{
    fixture *f = fixture_new(bed);
    fill_until_a_table_does_not_fit(f);
    store_close(&f->store);
    disk_image_fill(f->disk, 0);
    open_store(f);
    assert_holds_just_what_was_acknowledged(f);
    for (int i = 0; i < 100; i++)
        ASSERT_OK(commit(f, 100), &f->error); /* its epoch, and the DataNodes that register */

    disk_image_unfill(f->disk);
    for (int i = 0; i < 8; i++)
        ASSERT_OK(commit(f, VALUE_BYTES), &f->error);
    WAIT_UNTIL(is_in_tables(f, f->durable - 100));
}

static void writes_resume_after_rocksdb_has_run_out_of_space(testbed *bed)
{
    fixture *f = fixture_new(bed);
    fill_until_a_table_does_not_fit(f);
    disk_image_unfill(f->disk);
    WAIT_UNTIL(commit(f, 100) == SHOAL_OK);
    store_close(&f->store);
    open_store(f);
    assert_holds_just_what_was_acknowledged(f);
}

static void acknowledged_batches_survive_power_cuts(testbed *bed)
{
    fixture *f = fixture_new(bed);
    for (int cut = 0; cut < 4; cut++) {
        for (int i = 0; i < 60; i++)
            ASSERT_OK(commit(f, 1 + prng_below(&bed->random, VALUE_BYTES)), &f->error);
        store_close(&f->store); /* which syncs nothing */
        disk_image_cut_power(f->disk);
        open_store(f);
        assert_holds_just_what_was_acknowledged(f);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(store_reopens_on_a_full_disk),
        TESTBED_TEST(store_reopens_with_more_in_its_journal_than_the_disk_has_room_for),
        TESTBED_TEST(writes_resume_after_rocksdb_has_run_out_of_space),
        TESTBED_TEST(acknowledged_batches_survive_power_cuts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
