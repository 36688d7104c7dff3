#include "nodes/namenode/names/pieces.h"

#include "nodes/namenode/names/numbered.h"
#include "src/base/crc32c.h"

#include <inttypes.h>

enum { PIECES_PER_INDEX_ENTRY = 64 };

typedef struct {
    uint64_t offset;
    uint64_t first;  /* the number of the piece that is there */
    uint64_t before; /* how many pieces precede that one */
    uint64_t count;  /* of all the pieces */
} index_entry;

typedef struct {
    uint64_t number;
    uint8_t version[ID_SIZE];
} unused_piece;

/* A record_visitor is given an entry_info. */
static void scan_pieces(view *state, bytes version, uint64_t first, record_visitor *visit,
                        void *context)
{
    numbered_scan_records(state, KEY_PIECE, version, first, &entry_info_schema, visit, context);
}

static void discard(editor *edit, bytes version, uint64_t number, bytes piece, uint64_t time_ms)
{
    store_key key;
    batch_delete(edit->changes, numbered_key(&key, KEY_PIECE, version, number));
    chore_add(edit, QUEUE_GARBAGE, time_ms, (chore){CHORE_FILE, .id = piece});
}

bool pieces_put(editor *edit, bytes version, uint64_t number, const entry_info *piece)
{
    store_key room;
    bytes key = numbered_key(&room, KEY_PIECE, version, number);
    entry_info old;
    bool replaces =
        record_decode(edit->state, view_read(edit->state, key), &entry_info_schema, &old);
    if (replaces)
        discard(edit, version, number, old.version, edit->now_ms);
    editor_put(edit, key, &entry_info_schema, piece);
    return replaces;
}

/* ---- Joining --------------------------------------------------------------------------------- */

typedef struct {
    chosen_parts chosen;
    size_t matched;
    index_entry latest;
    joined_pieces *out;
} joining;

static bool join_piece(void *context, uint64_t number, const void *record)
{
    joining *self = context;
    const entry_info *piece = record;
    if (self->matched == self->chosen.count || number < self->chosen.items[self->matched].part) {
        unused_piece unused = {.number = number};
        memcpy(unused.version, piece->version.data, MIN(piece->version.size, ID_SIZE));
        buffer_append(&self->out->unused, bytes_at(&unused, sizeof unused));
        return true;
    }
    const chosen_part *wanted = &self->chosen.items[self->matched];
    if (number != wanted->part || !bytes_equal(piece->version, wanted->version))
        return false;

    content *whole = &self->out->whole;
    /* Empty pieces must not give two entries the same offset. */
    if (self->matched - self->latest.before >= PIECES_PER_INDEX_ENTRY &&
        whole->size > self->latest.offset) {
        buffer_append(&self->out->index, bytes_at(&self->latest, sizeof self->latest));
        self->latest = (index_entry){whole->size, number, self->matched, self->chosen.count};
    }
    whole->crc32c = crc32c_join(whole->crc32c, piece->crc32c, piece->size);
    whole->size += piece->size;
    self->matched++;
    return true;
}

shoal_status pieces_join(editor *edit, bytes version, chosen_parts chosen, joined_pieces *out,
                         shoal_error *error)
{
    *out = (joined_pieces){0};
    if (chosen.count == 0)
        return error_set(error, SHOAL_INVALID, "at least one part must be chosen");
    for (size_t i = 1; i < chosen.count; i++)
        if (chosen.items[i].part <= chosen.items[i - 1].part)
            return error_set(error, SHOAL_INVALID, "part %" PRIu64 " is chosen out of order",
                             chosen.items[i].part);

    joining self = {.chosen = chosen, .latest.count = chosen.count, .out = out};
    scan_pieces(edit->state, version, 0, join_piece, &self);
    if (self.matched < chosen.count)
        return error_set(error, SHOAL_INVALID, "part %" PRIu64 " is missing or has been replaced",
                         chosen.items[self.matched].part);
    buffer_append(&out->index, bytes_at(&self.latest, sizeof self.latest));
    return SHOAL_OK;
}

void pieces_put_joined(editor *edit, bytes version, const joined_pieces *joined)
{
    index_put(edit->changes, KEY_PIECE_INDEX, version, buffer_bytes(&joined->index),
              sizeof(index_entry));
    const unused_piece *unused = (const void *)joined->unused.data;
    for (size_t i = 0; i < joined->unused.size / sizeof *unused; i++)
        discard(edit, version, unused[i].number, bytes_at(unused[i].version, ID_SIZE),
                edit->now_ms);
}

void joined_pieces_free(joined_pieces *self)
{
    buffer_free(&self->index);
    buffer_free(&self->unused);
}

/* ---- Listing --------------------------------------------------------------------------------- */

static bool list_piece(void *page, uint64_t number, const void *record)
{
    return list_page_add(page, &(list_entry){.info = *(const entry_info *)record, .part = number});
}

void pieces_list(view *state, bytes version, uint64_t after, list_page *page)
{
    if (after < SHOAL_MULTIPART_MAX)
        scan_pieces(state, version, after + 1, list_piece, page);
}

typedef struct {
    uint64_t after;
    index_entry at;
    list_page *page;
} joined_listing;

static bool approach(void *context, bytes key, bytes value)
{
    (void)key;
    joined_listing *self = context;
    index_entry next = {0};
    memcpy(&next, value.data, MIN(value.size, sizeof next));
    if (next.before > self->after)
        return false;
    self->at = next;
    return true;
}

static bool list_joined_piece(void *context, uint64_t number, const void *record)
{
    (void)number;
    joined_listing *self = context;
    list_entry listed = {
        .info = *(const entry_info *)record, .part = ++self->at.before, .offset = self->at.offset};
    self->at.offset += listed.info.size;
    return listed.part <= self->after || list_page_add(self->page, &listed);
}

uint64_t pieces_list_joined(view *state, bytes version, uint64_t after, list_page *page)
{
    joined_listing self = {.after = after, .page = page};
    numbered_scan(state, KEY_PIECE_INDEX, version, 0, approach, &self);
    if (after < self.at.count)
        scan_pieces(state, version, self.at.first, list_joined_piece, &self);
    return self.at.count;
}

/* ---- Layouts --------------------------------------------------------------------------------- */

static bool lay_out_piece(void *context, uint64_t number, const void *record)
{
    layout *self = context;
    const entry_info *piece = record;
    if (self->count == 0 && self->offset + piece->size <= self->wanted) {
        self->offset += piece->size;
        return true;
    }
    if (piece->version.size == ID_SIZE && content_lay_out(piece->version, self))
        return self->count < LAYOUT_RUNS_MAX;
    shoal_error failure;
    error_format(&failure, SHOAL_CORRUPT, "the NameNode has no record of part %" PRIu64, number);
    view_fail(self->state, &failure);
    return false;
}

static bool lay_out_pieces(bytes version, layout *self)
{
    index_entry start;
    if (!index_find(self->state, KEY_PIECE_INDEX, version, self->wanted, &start, sizeof start))
        return false;
    self->offset = start.offset;
    scan_pieces(self->state, version, start.first, lay_out_piece, self);
    return true;
}

shoal_status version_layout(view *state, const layout_item *item, layout_result *out,
                            shoal_error *error)
{
    layout self = {.state = state,
                   .wanted = item->offset,
                   .runs = arena_new(view_memory(state), LAYOUT_RUNS_MAX * sizeof(run))};
    if (item->version.size != ID_SIZE ||
        !(content_lay_out(item->version, &self) || lay_out_pieces(item->version, &self)))
        return error_set(error, SHOAL_CHANGED,
                         "the file was removed or replaced, and its bytes have been reclaimed");
    *out = (layout_result){self.offset, {self.runs, self.count}};
    return SHOAL_OK;
}

/* ---- Reclaiming ------------------------------------------------------------------------------ */

typedef struct {
    editor *edit;
    chore *work;
    size_t budget;
} reclaiming;

/* It becomes a chore of its own, as old as this one and so due as well. */
static bool reclaim_piece(void *context, uint64_t number, const void *record)
{
    reclaiming *self = context;
    discard(self->edit, self->work->id, number, ((const entry_info *)record)->version,
            self->work->position.time_ms);
    self->work->number = number;
    return --self->budget > 0;
}

bool version_reclaim(editor *edit, chore *self, size_t *budget)
{
    if (content_reclaim_whole(edit, self->id))
        return true;
    /* The index goes first, so that no layout is ever made from some of the pieces. */
    if (self->number == 0)
        index_delete(edit->changes, KEY_PIECE_INDEX, self->id);
    reclaiming pieces = {edit, self, *budget};
    scan_pieces(edit->state, self->id, self->number, reclaim_piece, &pieces);
    if (pieces.budget == *budget)
        return content_reclaim_parts(edit, self, budget);
    *budget = pieces.budget;
    return *budget > 0;
}
