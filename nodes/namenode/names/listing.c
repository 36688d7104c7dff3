#include "nodes/namenode/names/listing.h"

enum { PAGE_BYTES_MAX = 2 << 20 };

/* A directory that the listing is inside of. */
typedef struct {
    uint64_t directory;
    size_t start; /* of its entries' names in the cursor */
} level;

typedef struct {
    view *state;
    bool recursive;
    size_t limit;
    reply_size room;
    buffer entries;
    bool full;

    uint8_t cursor[SHOAL_PATH_MAX + 1];
    size_t cursor_size;
    level levels[DEPTH_MAX + 1];
    size_t depth;
    bool descended;
} lister;

static void descend(lister *self, uint64_t directory, size_t start)
{
    self->levels[self->depth++] = (level){directory, start};
}

/* Enters as many of the cursor's directories as still exist. */
static void resume(lister *self, const tree *names)
{
    for (size_t start = 0; self->recursive;) {
        const uint8_t *slash = memchr(self->cursor + start, '/', self->cursor_size - start);
        if (!slash)
            return;
        bytes name = bytes_at(self->cursor + start, (size_t)(slash - self->cursor) - start);
        uint64_t child = name.size <= SHOAL_NAME_MAX
                             ? tree_child(names, self->levels[self->depth - 1].directory, name)
                             : 0;
        if (!child)
            return;
        start += name.size + 1;
        descend(self, child, start);
    }
}

/* False, leaving the cursor as it was, if the page is full. */
static bool add_entry(lister *self, bytes stored_name, const entry *item)
{
    size_t start = self->levels[self->depth - 1].start;
    list_entry listed = {.name.size = start + stored_name.size - entry_is_directory(item),
                         .info = entry_describe(self->state, item)};
    if (self->entries.size / sizeof listed == self->limit ||
        !reply_room_take(&self->room,
                         reply_size_of_entry(listed.name, &listed.info, (run_list){0})))
        return false;

    /* Renames keep every path within the limit. */
    assert(stored_name.data && start + stored_name.size <= sizeof self->cursor);
    memcpy(self->cursor + start, stored_name.data, stored_name.size);
    self->cursor_size = start + stored_name.size;
    listed.name = arena_copy(view_memory(self->state), bytes_at(self->cursor, listed.name.size));
    buffer_append(&self->entries, bytes_at(&listed, sizeof listed));
    return true;
}

static bool visit_entry(void *context, bytes key, bytes value)
{
    lister *self = context;
    size_t prefix_size = 1 + sizeof(uint64_t);
    entry item;
    if (!entry_decode(self->state, arena_copy(view_memory(self->state), value), &item))
        return false;
    self->full = !add_entry(self, bytes_slice(key, prefix_size, key.size - prefix_size), &item);
    self->descended = !self->full && self->recursive && entry_is_directory(&item);
    if (self->descended)
        descend(self, item.directory, self->cursor_size);
    return !self->full && !self->descended;
}

/* Goes on from the cursor in the deepest directory, until it ends or another is entered. */
static void scan_level(lister *self)
{
    const level *here = &self->levels[self->depth - 1];
    self->descended = false;
    /* An emptied directory may be a long row of deleted keys. */
    if (totals_read(self->state, here->directory).children > 0) {
        bytes after = bytes_at(self->cursor + here->start, self->cursor_size - here->start);
        after.size = MIN(after.size, SHOAL_NAME_MAX + 1);
        store_key key;
        bytes prefix = key_for_number(&key, KEY_ENTRY, here->directory);
        key_add(&key, after);
        view_scan(self->state, prefix, key_add(&key, bytes_at("", 1)), visit_entry, self, NULL);
    }
    if (!self->descended)
        self->depth--;
}

static shoal_status find_directory(const tree *names, bytes path, uint64_t *out, shoal_error *error)
{
    place where;
    shoal_status status = tree_find(names, path, &where, error);
    if (status != SHOAL_OK)
        return status;
    *out = where.entry.directory;
    if (!entry_is_directory(&where.entry))
        return path_failure(error, SHOAL_NOT_A_DIRECTORY, where.path, "is not a directory");
    return SHOAL_OK;
}

static list_result take_page(lister *self)
{
    arena *memory = view_memory(self->state);
    list_result page = {.entries.count = self->entries.size / sizeof(list_entry)};
    if (page.entries.count)
        page.entries.items =
            memcpy(arena_new(memory, self->entries.size), self->entries.data, self->entries.size);
    if (self->full)
        page.next = arena_copy(memory, bytes_at(self->cursor, self->cursor_size));
    buffer_free(&self->entries);
    return page;
}

shoal_status listing_page(const tree *names, const list_item *item, reply_size *room,
                          list_result *out, shoal_error *error)
{
    if (item->after.size > SHOAL_PATH_MAX)
        return error_set(error, SHOAL_INVALID, "`after` is longer than any that a listing gives");
    uint64_t directory = 0;
    shoal_status status = find_directory(names, item->path, &directory, error);
    if (status != SHOAL_OK)
        return status;

    reply_size cursor = reply_size_of_runs((run_list){0});
    cursor.bytes += SHOAL_PATH_MAX;
    if (!reply_room_take(room, cursor))
        return reply_is_full(error);
    reply_size allowed = {room->values, MIN(room->bytes, PAGE_BYTES_MAX)};
    lister self = {.state = names->state,
                   .recursive = item->recursive,
                   .limit = item->limit ? MIN(item->limit, LIST_LIMIT_MAX) : LIST_LIMIT_DEFAULT,
                   .room = allowed,
                   .cursor_size = item->after.size};
    if (item->after.size)
        memcpy(self.cursor, item->after.data, item->after.size);
    descend(&self, directory, 0);
    resume(&self, names);
    while (self.depth > 0 && !self.full && !view_failure(self.state))
        scan_level(&self);

    room->values = self.room.values;
    room->bytes -= allowed.bytes - self.room.bytes;
    *out = take_page(&self);
    return self.full && out->entries.count == 0 ? reply_is_full(error) : SHOAL_OK;
}
