/*
 * A volume file and its index: written as the input says, damaged as it says, and loaded. No read
 * gives wrong bytes, no record is lost to damage elsewhere, and a second load finds the same.
 */
#include "nodes/datanode/volume/replica.h"
#include "src/base/random.h"
#include "tests/fuzz/support.h"

enum { RECORDS_MAX = 8, LENGTH_MAX = RECORD_BLOCK_SIZE + 256, SLOT_SPACING = 37 };

static const replica_id ID = {0x1234, 0xabcd, 0};

typedef struct {
    bytes data;
    size_t start; /* of its record in the file */
    size_t end;
    bool intact;
    bool readable;
} chunk;

typedef struct {
    fake_disk *medium;
    replica copy;
    chunk chunks[RECORDS_MAX];
    size_t count;
} scene;

void fuzz_make_seeds(void)
{
    prng random = {0};
    for (size_t size = 16; size < 96; size++) {
        uint8_t script[96];
        prng_fill(&random, script, size);
        fuzz_seed(bytes_at(script, size));
    }
}

static bytes content(size_t number, size_t length)
{
    static uint8_t noise[LENGTH_MAX + RECORDS_MAX];
    if (!noise[0])
        prng_fill(&(prng){1}, noise, sizeof noise);
    return bytes_at(noise + number, length);
}

static void write_chunk(scene *self, bytes *input)
{
    uint32_t flags = fuzz_take_number(input, 1);
    size_t length = fuzz_take_number(input, 1) + (flags % 64 == 63 ? RECORD_BLOCK_SIZE - 128 : 0);
    size_t number = self->count++;
    size_t start = self->copy.staged_end;
    self->chunks[number] =
        (chunk){content(number, length), start, start + record_size(length), true};
    record made;
    record_init(&made, (uint32_t)number * SLOT_SPACING, self->chunks[number].data);
    REQUIRE(replica_stage(&self->copy, &made, 1, false, NULL) == SHOAL_OK);
    REQUIRE(replica_commit(&self->copy, NULL) == SHOAL_OK);
    if (number == 0 || flags & 128)
        replica_settle(&self->copy);
}

/* Steps with a good checksum and any meaning. An index that lies may hide records. */
static void falsify_index(scene *self, bytes *input)
{
    replica_settle(&self->copy);
    index_file *stored = &self->copy.stored_index;
    *stored = (index_file){.covered = STAMP_SIZE};
    for (size_t i = 0; i < self->count; i++) {
        index_step step = {.slot = fuzz_take_number(input, 3)};
        step.kind = fuzz_take_number(input, 1);
        step.length = fuzz_take_number(input, 4);
        buffer_append(&stored->unsaved_steps, bytes_at(&step, sizeof step));
        self->chunks[i].intact = false;
    }
    REQUIRE(index_file_save(stored, self->copy.disk, ID, NULL) == SHOAL_OK);
}

static void damage(scene *self, bytes *input)
{
    replica_file_kind kind = fuzz_take_number(input, 1) % 2 ? FILE_INDEX : FILE_VOLUME;
    damaged_range range = fuzz_damage(input, self->medium, replica_name(ID, kind).text);
    for (chunk *each = self->chunks; kind == FILE_VOLUME && each < self->chunks + self->count;
         each++)
        each->intact &= each->end <= range.start || each->start >= range.end;
}

static bool is_readable(scene *self, size_t number, uint32_t offset)
{
    static uint8_t room[CHUNK_MAX];
    read_item item = {ID.volume, (uint32_t)number * SLOT_SPACING, offset, UINT32_MAX};
    replica_range range;
    read_result got;
    if (replica_locate(&self->copy, &item, &range, NULL) != SHOAL_OK ||
        replica_read(&self->copy, &range, true, room, &got, NULL) != SHOAL_OK)
        return false;
    bytes expected = self->chunks[number].data;
    fuzz_take(&expected, offset);
    REQUIRE(bytes_equal(got.data, expected));
    return true;
}

static void load_and_check(scene *self, bool again)
{
    replica_init(&self->copy, fake_disk_folder(self->medium), ID, 0);
    REQUIRE(replica_load(&self->copy, NULL) == SHOAL_OK);
    for (size_t i = 0; i < self->count; i++) {
        chunk *each = &self->chunks[i];
        bool readable = is_readable(self, i, 0);
        REQUIRE(again ? readable == each->readable : readable || !each->intact);
        each->readable = readable;
        REQUIRE(is_readable(self, i, (uint32_t)each->data.size * 999 / 1000) || !readable);
    }
    replica_free(&self->copy);
}

void fuzz_one(bytes input)
{
    scene self = {.medium = fake_disk_new("/fake", 1)};
    replica_init(&self.copy, fake_disk_folder(self.medium), ID, 0);
    REQUIRE(replica_create(&self.copy, FILE_VOLUME, NULL) == SHOAL_OK);
    uint32_t plan = fuzz_take_number(&input, 1);
    while (self.count <= plan % RECORDS_MAX)
        write_chunk(&self, &input);
    if (plan >= 192)
        falsify_index(&self, &input);
    replica_free(&self.copy);

    for (unsigned i = 0; i < 8 && input.size > 0; i++)
        damage(&self, &input);
    load_and_check(&self, false);
    load_and_check(&self, true);
    fake_disk_destroy(&self.medium);
}
