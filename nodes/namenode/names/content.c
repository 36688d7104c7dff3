#include "nodes/namenode/names/content.h"

#include "nodes/namenode/live_set.h"
#include "nodes/namenode/names/numbered.h"
#include "nodes/namenode/names/page.h"
#include "src/base/crc32c.h"
#include "src/protocol/chunks.h"

#include <inttypes.h>

enum { PARTS_PER_INDEX_ENTRY = 64 };

/* A whole file's entry has its checksum, so its record stops after the first field. */
static const wire_field content_fields[] = {
    WIRE_NESTED(content, runs, WIRE_LIST, &run_schema),
    WIRE_FIELD(content, crc32c, WIRE_U32),
    WIRE_FIELD(content, size, WIRE_U64),
};
static const wire_schema part_schema = WIRE_SCHEMA(content, content_fields);
static const wire_schema whole_schema = {
    .size = sizeof(content), .fields = content_fields, .field_count = 1};

typedef struct {
    uint64_t offset;
    uint64_t first_part;
} index_entry;

/* Versions count up in their last byte, so that is where a page's differ. */
static unsigned position_of(bytes version)
{
    return version.data[ID_SIZE - 1] % PAGE_RECORDS;
}

static bytes page_key(store_key *key, bytes version)
{
    bytes first = key_for_bytes(key, KEY_RUNS, version);
    key->data[key->size - 1] -= position_of(version);
    return first;
}

static void write_whole(editor *edit, bytes version, bytes record)
{
    store_key key;
    page_write(edit->changes, page_key(&key, version), position_of(version), record, 0);
}

/* ---- Writing --------------------------------------------------------------------------------- */

static shoal_status check_extent(const lease_key *key, const extent *given, run *out,
                                 shoal_error *error)
{
    if (given->chunk_size < 1 || given->chunk_size > CHUNK_MAX)
        return error_set(error, SHOAL_INVALID, "a chunk has 1 to %d bytes, not %" PRIu32, CHUNK_MAX,
                         given->chunk_size);
    *out = (run){.slot = given->slot, .length = given->length, .chunk_size = given->chunk_size};
    uint64_t slots = run_slot_count(out);
    if (slots == 0 || slots > VOLUME_SLOTS_MAX || given->slot + slots > VOLUME_SLOTS_MAX)
        return error_set(error, SHOAL_INVALID, "an extent is empty or goes past its volume's end");

    lease granted;
    shoal_status status =
        lease_verify(given->lease, key, given->slot, (uint32_t)slots, &granted, error);
    if (status != SHOAL_OK)
        return status;
    out->volume = granted.volume;
    return SHOAL_OK;
}

shoal_status content_check(editor *edit, extent_list extents, uint32_t crc32c, content *out,
                           shoal_error *error)
{
    if (extents.count > EXTENTS_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "one change has at most %d extents, not %zu",
                         EXTENTS_MAX, extents.count);
    run *runs = arena_new(view_memory(edit->state), extents.count * sizeof *runs);
    *out = (content){.runs = {runs, extents.count}, .crc32c = crc32c};
    for (size_t i = 0; i < extents.count; i++) {
        shoal_status status = check_extent(edit->lease_key, &extents.items[i], &runs[i], error);
        if (status != SHOAL_OK)
            return status;
        out->size += runs[i].length;
    }
    if (out->size == 0 && crc32c != 0)
        return error_set(error, SHOAL_CORRUPT, "no bytes have the checksum 0, not %08x", crc32c);
    return live_set_check(edit->state, out->runs, edit->settings->volume_size_bytes, error);
}

void content_put(editor *edit, bytes version, const content *whole)
{
    write_whole(edit, version, editor_encode(edit, &whole_schema, whole));
    live_set_claim(edit->changes, whole->runs);
}

bool content_put_part(editor *edit, bytes version, uint64_t number, const content *part)
{
    store_key room;
    bytes key = numbered_key(&room, KEY_PART, version, number);
    content old;
    bool replaces = record_decode(edit->state, view_read(edit->state, key), &part_schema, &old);
    if (replaces)
        chore_add(edit, QUEUE_GARBAGE, edit->now_ms, (chore){CHORE_RUNS, .runs = old.runs});
    editor_put(edit, key, &part_schema, part);
    live_set_claim(edit->changes, part->runs);
    return replaces;
}

/* ---- Joining --------------------------------------------------------------------------------- */

/* The visitor is given a `content`. */
static void scan_parts(view *state, bytes version, uint64_t first, record_visitor *visit,
                       void *context)
{
    numbered_scan_records(state, KEY_PART, version, first, &part_schema, visit, context);
}

typedef struct {
    joined_parts joined;
    run *runs;
    size_t run_count;
    index_entry latest;
    size_t parts_since_latest;
} joining;

static bool join_part(void *context, uint64_t number, const void *record)
{
    joining *self = context;
    const content *part = record;
    content *whole = &self->joined.whole;
    /* Empty parts must not give two entries the same offset. */
    if (self->parts_since_latest >= PARTS_PER_INDEX_ENTRY && whole->size > self->latest.offset) {
        buffer_append(&self->joined.index, bytes_at(&self->latest, sizeof self->latest));
        self->latest = (index_entry){whole->size, number};
        self->parts_since_latest = 0;
    }
    self->parts_since_latest++;
    whole->crc32c = crc32c_join(whole->crc32c, part->crc32c, part->size);
    whole->size += part->size;
    for (size_t i = 0; i < part->runs.count; i++, self->run_count++)
        if (self->run_count < ENTRY_RUNS_MAX)
            self->runs[self->run_count] = part->runs.items[i];
    return true;
}

joined_parts content_join(editor *edit, bytes version)
{
    joining self = {.runs = arena_new(view_memory(edit->state), ENTRY_RUNS_MAX * sizeof(run))};
    scan_parts(edit->state, version, 0, join_part, &self);
    buffer_append(&self.joined.index, bytes_at(&self.latest, sizeof self.latest));
    if (self.run_count <= ENTRY_RUNS_MAX)
        self.joined.whole.runs = (run_list){self.runs, self.run_count};
    return self.joined;
}

void content_put_index(editor *edit, bytes version, const joined_parts *joined)
{
    index_put(edit->changes, KEY_PART_INDEX, version, buffer_bytes(&joined->index),
              sizeof(index_entry));
}

/* ---- Layouts --------------------------------------------------------------------------------- */

static bool read_whole(view *state, bytes version, content *out)
{
    store_key key;
    return record_decode(state, page_read(state, page_key(&key, version), position_of(version)),
                         &whole_schema, out);
}

static bool lay_out_part(void *context, uint64_t number, const void *record)
{
    (void)number;
    layout *self = context;
    const content *part = record;
    for (size_t i = 0; i < part->runs.count && self->count < LAYOUT_RUNS_MAX; i++) {
        const run *next = &part->runs.items[i];
        if (self->count == 0 && self->offset + next->length <= self->wanted)
            self->offset += next->length;
        else
            self->runs[self->count++] = *next;
    }
    return self->count < LAYOUT_RUNS_MAX;
}

bool content_lay_out(bytes version, layout *self)
{
    content whole;
    if (read_whole(self->state, version, &whole)) {
        lay_out_part(self, 0, &whole);
        return true;
    }
    index_entry start;
    uint64_t within = self->count ? 0 : self->wanted - self->offset;
    if (!index_find(self->state, KEY_PART_INDEX, version, within, &start, sizeof start))
        return false;
    self->offset += start.offset;
    scan_parts(self->state, version, start.first_part, lay_out_part, self);
    return true;
}

/* ---- Reclaiming ------------------------------------------------------------------------------ */

bool content_reclaim_whole(editor *edit, bytes version)
{
    content whole;
    if (!read_whole(edit->state, version, &whole))
        return false;
    write_whole(edit, version, (bytes){0});
    live_set_release(edit->changes, whole.runs);
    return true;
}

typedef struct {
    editor *edit;
    chore *work;
    size_t budget;
} reclaiming;

static bool reclaim_part(void *context, uint64_t number, const void *record)
{
    reclaiming *self = context;
    const content *part = record;
    store_key key;
    batch_delete(self->edit->changes, numbered_key(&key, KEY_PART, self->work->id, number));
    live_set_release(self->edit->changes, part->runs);
    self->work->number = number;
    return --self->budget > 0;
}

bool content_reclaim_parts(editor *edit, chore *self, size_t *budget)
{
    /* The index goes first, so that no layout is ever made from some of the parts. */
    if (self->number == 0)
        index_delete(edit->changes, KEY_PART_INDEX, self->id);
    reclaiming parts = {edit, self, *budget};
    scan_parts(edit->state, self->id, self->number, reclaim_part, &parts);
    *budget = parts.budget;
    return *budget > 0;
}

bool content_reclaim_runs(editor *edit, chore *self, size_t *budget)
{
    live_set_release(edit->changes, self->runs);
    --*budget;
    return true;
}
