/* One replica's files, on a disk that fails, loses power and is damaged. */
#include "nodes/datanode/volume/replica.h"
#include "src/base/crc32c.h"
#include "src/base/random.h"
#include "tests/support/fake_disk.h"
#include "tests/support/test.h"

#include <errno.h>
#include <stdlib.h>

static const replica_id ID = {0x1234, 0xabcd, 0};

typedef struct {
    prng random;
    fake_disk *disk;
    replica copy;
    uint8_t *noise; /* slot n holds the bytes from noise + n */
    uint8_t *room;
    shoal_error error;
} fixture;

enum { NOISE_BYTES = CHUNK_MAX + VOLUME_SLOTS_MAX };

static void reset(fixture *f)
{
    if (f->disk)
        replica_free(&f->copy);
    fake_disk_destroy(&f->disk);
    f->disk = fake_disk_new("/fake", prng_next(&f->random));
    replica_init(&f->copy, fake_disk_folder(f->disk), ID, 0);
    ASSERT_OK(replica_create(&f->copy, FILE_VOLUME, &f->error), &f->error);
}

static int set_up(void **state)
{
    fixture *f = *state = memory_new(sizeof *f);
    f->random.state = test_seed();
    f->noise = memory_new(NOISE_BYTES);
    f->room = memory_new(CHUNK_MAX);
    prng_fill(&f->random, f->noise, NOISE_BYTES);
    reset(f);
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    replica_free(&f->copy);
    fake_disk_destroy(&f->disk);
    free(f->noise);
    free(f->room);
    free(f);
    return 0;
}

static void kill_process(fixture *f)
{
    replica_free(&f->copy);
    replica_init(&f->copy, fake_disk_folder(f->disk), ID, 0);
}

static void restart(fixture *f, bool power_cut)
{
    kill_process(f);
    if (power_cut)
        fake_disk_cut_power(f->disk);
    ASSERT_OK(replica_load(&f->copy, &f->error), &f->error);
}

static shoal_status stage(fixture *f, uint32_t first, uint32_t count, size_t size)
{
    record *records = memory_new(count * sizeof *records);
    for (uint32_t i = 0; i < count; i++)
        record_init(&records[i], first + i, bytes_at(f->noise + first + i, size));
    shoal_status status = replica_stage(&f->copy, records, count, first % 2, &f->error);
    free(records);
    return status;
}

static shoal_status append(fixture *f, uint32_t first, uint32_t count, size_t size)
{
    shoal_status status = stage(f, first, count, size);
    return status == SHOAL_OK ? replica_commit(&f->copy, &f->error) : status;
}

/* A read that succeeds must give the right bytes. */
static shoal_status read_range(fixture *f, uint32_t slot, size_t size, size_t offset, size_t length)
{
    replica_range range;
    read_result got;
    read_item item = {ID.volume, slot, (uint32_t)offset, (uint32_t)length};
    shoal_status status = replica_locate(&f->copy, &item, &range, &f->error);
    if (status == SHOAL_OK)
        status = replica_read(&f->copy, &range, true, f->room, &got, &f->error);
    if (status != SHOAL_OK)
        return status;
    offset = MIN(offset, size);
    bytes expected = bytes_at(f->noise + slot + offset, MIN(length, size - offset));
    assert_true(bytes_equal(got.data, expected));
    assert_int_equal(got.crc32c, crc32c_extend(0, expected));
    return SHOAL_OK;
}

static size_t count_readable(fixture *f, uint32_t first, uint32_t count, size_t size)
{
    size_t readable = 0;
    for (uint32_t slot = first; slot < first + count; slot++)
        readable += read_range(f, slot, size, 0, UINT32_MAX) == SHOAL_OK;
    return readable;
}

static buffer file_of(fixture *f, replica_file_kind kind)
{
    return fake_disk_get(f->disk, replica_name(ID, kind).text);
}

static void replace_file(fixture *f, replica_file_kind kind, buffer *content)
{
    fake_disk_put(f->disk, replica_name(ID, kind).text, buffer_bytes(content));
    buffer_free(content);
}

static void flip(fixture *f, replica_file_kind kind, size_t offset)
{
    buffer content = file_of(f, kind);
    content.data[offset] ^= 0x10;
    replace_file(f, kind, &content);
}

static void every_size_and_range_at_a_boundary_comes_back(void **state)
{
    fixture *f = *state;
    enum { B = RECORD_BLOCK_SIZE };
    const size_t edges[] = {0, 1, B - 1, B, B + 1, 2 * B, 2 * B + 1, CHUNK_MAX - 1, CHUNK_MAX};
    const uint32_t first = VOLUME_SLOTS_MAX - COUNT_OF(edges);
    for (uint32_t i = 0; i < COUNT_OF(edges); i++)
        ASSERT_OK(append(f, first + i, 1, edges[i]), &f->error);
    for (int pass = 0; pass < 3; pass++) { /* as written, as scanned, and from the stored index */
        for (uint32_t i = 0; i < COUNT_OF(edges); i++)
            for (size_t at = 0; at < COUNT_OF(edges); at++)
                for (size_t length = 0; length < COUNT_OF(edges); length++)
                    ASSERT_OK(read_range(f, first + i, edges[i], edges[at], edges[length]),
                              &f->error);
        restart(f, false);
    }
}

static void chunk_is_out_of_sight_until_it_is_synced(void **state)
{
    fixture *f = *state;
    ASSERT_OK(stage(f, 0, 1, 100), &f->error);
    assert_int_equal(read_range(f, 0, 100, 0, 100), SHOAL_NOT_FOUND);
    ASSERT_OK(replica_commit(&f->copy, &f->error), &f->error);
    assert_int_equal(count_readable(f, 0, 1, 100), 1);
}

enum { ROUNDS = 5, ROUND_SLOTS = 7, ROUND_SIZE = 700 };

/* Appends, checkpoints and reloads. A round's entry is set once it has been seen to be there. */
static void run_rounds(fixture *f, bool seen[ROUNDS])
{
    for (uint32_t round = 0; round < ROUNDS; round++) {
        if (replica_load(&f->copy, NULL) != SHOAL_OK)
            continue;
        seen[round] = append(f, round * ROUND_SLOTS, ROUND_SLOTS, ROUND_SIZE) == SHOAL_OK;
        if (round == 1)
            replica_settle(&f->copy);
        if (round == 2)
            kill_process(f);
    }
}

static void sweep(fixture *f, int code, bool for_good, bool restart_first)
{
    for (unsigned step = 0;; step++) {
        bool seen[ROUNDS] = {0};
        reset(f);
        fake_disk_fail_at(f->disk, step, code, for_good);
        run_rounds(f, seen);
        bool fired = fake_disk_heal(f->disk);
        if (restart_first) {
            /* What a restart finds may be counted as a copy, so it must be durable too. */
            restart(f, false);
            for (uint32_t round = 0; round < ROUNDS; round++)
                seen[round] |=
                    count_readable(f, round * ROUND_SLOTS, ROUND_SLOTS, ROUND_SIZE) == ROUND_SLOTS;
        }
        restart(f, true);
        for (uint32_t round = 0; round < ROUNDS; round++) {
            size_t readable = count_readable(f, round * ROUND_SLOTS, ROUND_SLOTS, ROUND_SIZE);
            assert_true(seen[round] || fired);
            assert_true(!seen[round] || readable == ROUND_SLOTS);
        }
        if (!fired) {
            assert_true(step > 20);
            return;
        }
    }
}

static void acknowledged_chunks_survive_any_failed_call_and_a_power_cut(void **state)
{
    for (int i = 0; i < 24; i++)
        sweep(*state, i % 3 ? EIO : ENOSPC, i / 3 % 2, i / 6 % 2);
}

static void damage_to_the_tail_of_either_file_loses_only_what_it_touches(void **state)
{
    fixture *f = *state;
    enum { SLOTS = 20, SIZE = 300, CUT = 0, ZERO, GARBAGE, KINDS };
    for (int trial = 0; trial < 600; trial++) {
        reset(f);
        for (uint32_t first = 0; first < SLOTS; first += 4) {
            ASSERT_OK(append(f, first, 4, SIZE), &f->error);
            replica_settle(&f->copy);
        }
        replica_file_kind kind = trial / KINDS % 2 ? FILE_INDEX : FILE_VOLUME;
        buffer content = file_of(f, kind);
        size_t intact = trial < 2 * KINDS ? 0 : prng_below(&f->random, content.size - 8);
        if (trial % KINDS == CUT)
            content.size = intact;
        else if (trial % KINDS == ZERO)
            memset(content.data + intact, 0, content.size - intact);
        else
            buffer_append(&content, bytes_at(f->noise + SLOTS, intact + 1));
        replace_file(f, kind, &content);

        restart(f, true);
        bool harmless = kind == FILE_INDEX || trial % KINDS == GARBAGE;
        uint32_t kept =
            harmless ? SLOTS : (MAX(intact, STAMP_SIZE) - STAMP_SIZE) / record_size(SIZE);
        /* A check of the index alone must be able to tell. */
        slot_entry last = replica_find(&f->copy, SLOTS - 1);
        assert_true(harmless || f->copy.damaged || last.offset == 0 || last.bad);
        assert_int_equal(count_readable(f, 0, kept, SIZE), kept);

        /* Mending it in another order must not bring stale parts of the index back to life. */
        for (uint32_t slot = SLOTS + 1; slot-- > kept;)
            ASSERT_OK(append(f, slot, 1, SIZE), &f->error);
        restart(f, true);
        assert_int_equal(count_readable(f, 0, SLOTS + 1, SIZE), SLOTS + 1);
    }
}

static void flipped_byte_costs_one_chunk_whether_or_not_there_is_an_index(void **state)
{
    fixture *f = *state;
    enum { SIZE = 40 };
    for (uint32_t at = 0; at < 2 * record_size(SIZE); at++) {
        reset(f);
        ASSERT_OK(append(f, 0, 3, SIZE), &f->error);
        if (at % 2)
            replica_settle(&f->copy);
        flip(f, FILE_VOLUME, STAMP_SIZE + record_size(SIZE) + at / 2);
        restart(f, true);
        assert_int_equal(count_readable(f, 0, 3, SIZE), 2);
        assert_int_equal(count_readable(f, 1, 1, SIZE), 0);
    }
}

static void range_read_verifies_its_own_blocks_and_no_others(void **state)
{
    fixture *f = *state;
    enum { B = RECORD_BLOCK_SIZE, SIZE = 3 * B };
    ASSERT_OK(append(f, 0, 1, SIZE), &f->error);
    flip(f, FILE_VOLUME, STAMP_SIZE + record_head_size(SIZE) + B + 5);
    ASSERT_OK(read_range(f, 0, SIZE, 0, B), &f->error);
    ASSERT_OK(read_range(f, 0, SIZE, 2 * B, B), &f->error);
    assert_false(f->copy.damaged);
    assert_int_equal(read_range(f, 0, SIZE, 2 * B - 1, 1), SHOAL_CORRUPT);
    assert_true(f->copy.damaged);
}

static void volume_stored_as_a_chunk_is_not_taken_for_records(void **state)
{
    fixture *f = *state;
    ASSERT_OK(append(f, 10, 10, 100), &f->error);
    buffer inner = file_of(f, FILE_VOLUME);
    reset(f); /* the same replica ID, which is the hardest case */
    record outer;
    record_init(&outer, 0, buffer_bytes(&inner));
    ASSERT_OK(replica_stage(&f->copy, &outer, 1, false, &f->error), &f->error);
    ASSERT_OK(append(f, 2, 1, 100), &f->error);
    buffer_free(&inner);
    flip(f, FILE_VOLUME, STAMP_SIZE); /* so that the scan has to search through it */
    restart(f, true);
    assert_int_equal(replica_summarize(&f->copy).chunks, 1);
    assert_int_equal(count_readable(f, 2, 1, 100), 1);
}

static void restart_reads_little_of_a_large_volume(void **state)
{
    fixture *f = *state;
    for (uint32_t slot = 0; slot < 34; slot++)
        ASSERT_OK(append(f, slot, 1, CHUNK_MAX), &f->error);
    restart(f, false);
    assert_in_range(fake_disk_bytes_read(f->disk), 2 << 20, 4 << 20);
    assert_int_equal(count_readable(f, 0, 34, CHUNK_MAX), 34);
}

static void small_chunk_costs_under_12_bytes_of_memory_and_32_of_disk(void **state)
{
    fixture *f = *state;
    enum { SLOTS = 50000, SIZE = 10 };
    ASSERT_OK(append(f, 0, SLOTS, SIZE), &f->error);
    restart(f, false);
    assert_in_range(replica_memory_bytes(&f->copy), 8 * SLOTS, 12 * SLOTS - 1);
    assert_in_range(fake_disk_used_bytes(f->disk) - SLOTS * SIZE, 16 * SLOTS, 32 * SLOTS - 1);
    restart(f, false);
    assert_int_equal(count_readable(f, 0, SLOTS, SIZE), SLOTS);
}

static void newer_format_is_refused_by_name_and_left_alone(void **state)
{
    fixture *f = *state;
    buffer content = file_of(f, FILE_VOLUME);
    content.data[8] = STAMP_FORMAT + 1;
    memset(content.data + 12, 0, 4);
    uint32_t check = htole32(crc32c_extend(0, buffer_bytes(&content)));
    memcpy(content.data + 12, &check, 4);
    replace_file(f, FILE_VOLUME, &content);
    for (int twice = 0; twice < 2; twice++) {
        kill_process(f);
        ASSERT_STATUS(replica_load(&f->copy, &f->error), SHOAL_INVALID, &f->error);
        ASSERT_CONTAINS(f->error.message, "has format 2");
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_size_and_range_at_a_boundary_comes_back),
        TEST(chunk_is_out_of_sight_until_it_is_synced),
        TEST(acknowledged_chunks_survive_any_failed_call_and_a_power_cut),
        TEST(damage_to_the_tail_of_either_file_loses_only_what_it_touches),
        TEST(flipped_byte_costs_one_chunk_whether_or_not_there_is_an_index),
        TEST(range_read_verifies_its_own_blocks_and_no_others),
        TEST(volume_stored_as_a_chunk_is_not_taken_for_records),
        TEST(restart_reads_little_of_a_large_volume),
        TEST(small_chunk_costs_under_12_bytes_of_memory_and_32_of_disk),
        TEST(newer_format_is_refused_by_name_and_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
