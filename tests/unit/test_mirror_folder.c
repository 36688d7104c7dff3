/* A DataNode's mirror files, on a disk that fails and loses power. */
#include "nodes/datanode/mirror/mirror_folder.h"
#include "src/base/random.h"
#include "tests/support/fake_disk.h"
#include "tests/support/test.h"

#include <errno.h>

enum { FILE_ID = 0xabc, BATCH_SIZE = 3000 };

static const char NAME[] = "0000000000000abc.mirror";

/* Appends the frame that has the file's next batch, and on success brings `file` up to it. */
static shoal_status append(fake_disk *storage, mirror_file *file, size_t batch_size)
{
    buffer encoded = {0};
    buffer frame = {0};
    mirror_state state = {.through.batch = file->state.through.batch + 1};
    memset(buffer_reserve(&encoded, batch_size), (int)state.through.batch, batch_size);
    mirror_frame_begin(&frame);
    mirror_frame_add_batch(&frame, bytes_at(encoded.data, batch_size));
    mirror_frame_finish(&frame, (bytes){0}, &state, FILE_ID, file->size_bytes);
    shoal_status status = mirror_folder_append(fake_disk_folder(storage), FILE_ID, file->size_bytes,
                                               buffer_bytes(&frame), NULL);
    if (status == SHOAL_OK)
        *file = (mirror_file){FILE_ID, file->size_bytes + frame.size, state};
    buffer_free(&frame);
    buffer_free(&encoded);
    return status;
}

static mirror_file examine(fake_disk *storage)
{
    arena memory;
    arena_init(&memory, 256);
    mirror_file found;
    shoal_error error;
    ASSERT_OK(mirror_folder_examine(fake_disk_folder(storage), FILE_ID, &memory, &found, &error),
              &error);
    arena_free(&memory);
    return found;
}

static fake_disk *disk_with(size_t frames, size_t batch_size, uint64_t seed, mirror_file *file)
{
    fake_disk *storage = fake_disk_new("/data", seed);
    *file = (mirror_file){0};
    while (frames--)
        assert_int_equal(append(storage, file, batch_size), SHOAL_OK);
    return storage;
}

static void acknowledged_frame_survives_a_power_cut_whichever_call_fails(void **state)
{
    (void)state;
    prng random = {test_seed()};
    unsigned step = 0;
    for (bool fired = true; fired; step++) {
        mirror_file file;
        fake_disk *storage = disk_with(1, BATCH_SIZE, prng_next(&random), &file);
        fake_disk_fail_at(storage, step, prng_below(&random, 2) ? EIO : ENOSPC, step % 2);
        while (file.state.through.batch < 4 && append(storage, &file, BATCH_SIZE) == SHOAL_OK)
            continue;
        fired = fake_disk_heal(storage);
        fake_disk_cut_power(storage);

        mirror_file found = examine(storage);
        uint64_t acknowledged = file.state.through.batch;
        assert_in_range(found.state.through.batch, acknowledged, acknowledged + 1);
        assert_int_equal(append(storage, &found, BATCH_SIZE), SHOAL_OK);
        assert_int_equal(examine(storage).size_bytes, found.size_bytes);
        fake_disk_destroy(&storage);
    }
    assert_true(step > 6);
}

static void late_or_repeated_frame_is_refused(void **state)
{
    (void)state;
    mirror_file file;
    fake_disk *storage = disk_with(1, BATCH_SIZE, test_seed(), &file);
    mirror_file stale = file;
    assert_int_equal(append(storage, &file, BATCH_SIZE), SHOAL_OK);
    assert_int_equal(append(storage, &stale, 10), SHOAL_CHANGED);
    assert_int_equal(append(storage, &(mirror_file){0}, 10), SHOAL_EXISTS);
    assert_int_equal(examine(storage).size_bytes, file.size_bytes);
    fake_disk_destroy(&storage);
}

static void end_is_found_without_reading_the_whole_file(void **state)
{
    (void)state;
    mirror_file file;
    fake_disk *storage = disk_with(30, 200000, test_seed(), &file);
    uint64_t before = fake_disk_bytes_read(storage);
    assert_int_equal(examine(storage).state.through.batch, 30);
    assert_in_range(fake_disk_bytes_read(storage) - before, 1, file.size_bytes / 3);
    fake_disk_destroy(&storage);
}

static void no_frame_counts_once_any_of_its_bytes_has_changed(void **state)
{
    (void)state;
    mirror_file file;
    fake_disk *storage = disk_with(1, 20, test_seed(), &file);
    uint64_t first_size = file.size_bytes;
    assert_int_equal(append(storage, &file, 20), SHOAL_OK);
    buffer sound = fake_disk_get(storage, NAME);
    for (size_t at = sound.size - (file.size_bytes - first_size); at < sound.size; at++) {
        sound.data[at] ^= 1;
        fake_disk_put(storage, NAME, buffer_bytes(&sound));
        assert_int_equal(examine(storage).size_bytes, first_size);
        sound.data[at] ^= 1;
    }
    buffer_free(&sound);
    fake_disk_destroy(&storage);
}

static void damage_before_the_last_frame_is_reported_and_never_cut_off(void **state)
{
    (void)state;
    mirror_file file;
    fake_disk *storage = disk_with(2, 20, test_seed(), &file);
    uint64_t early_size = file.size_bytes;
    assert_int_equal(append(storage, &file, 20), SHOAL_OK);
    assert_false(examine(storage).damaged);
    buffer sound = fake_disk_get(storage, NAME);
    size_t first = sound.size - file.size_bytes;
    for (size_t at = first; at < first + early_size; at++) {
        sound.data[at] ^= 1;
        fake_disk_put(storage, NAME, buffer_bytes(&sound));
        mirror_file found = examine(storage);
        assert_true(found.damaged);
        assert_int_equal(found.size_bytes, file.size_bytes);
        assert_int_equal(found.state.through.batch, 3);
        sound.data[at] ^= 1;
    }
    buffer_free(&sound);
    fake_disk_destroy(&storage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(acknowledged_frame_survives_a_power_cut_whichever_call_fails),
        cmocka_unit_test(late_or_repeated_frame_is_refused),
        cmocka_unit_test(end_is_found_without_reading_the_whole_file),
        cmocka_unit_test(no_frame_counts_once_any_of_its_bytes_has_changed),
        cmocka_unit_test(damage_before_the_last_frame_is_reported_and_never_cut_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
