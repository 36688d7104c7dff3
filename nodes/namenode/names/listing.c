#include "nodes/namenode/names/listing.h"

#include "nodes/namenode/names/bucket.h"
#include "nodes/namenode/names/multipart.h"
#include "nodes/namenode/names/trash.h"

enum { ENTRY_PREFIX_SIZE = 1 + sizeof(uint64_t) };

/* A directory that the listing is inside of. */
typedef struct {
    uint64_t directory;
    size_t start; /* of its entries' names in the cursor */
} level;

typedef struct {
    const tree *names;
    bool recursive;
    bool keys_only;
    bytes stem; /* that the names in the first level must start with */
    list_page page;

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

static void set_cursor(lister *self, bytes text)
{
    /* No path is this long, so what follows cannot change a comparison with one. */
    self->cursor_size = MIN(text.size, sizeof self->cursor);
    if (text.size)
        memcpy(self->cursor, text.data, self->cursor_size);
}

/* Enters as many of the cursor's directories as exist. */
static void follow_cursor(lister *self)
{
    for (;;) {
        level here = self->levels[self->depth - 1];
        const uint8_t *start = self->cursor + here.start;
        const uint8_t *slash = memchr(start, '/', self->cursor_size - here.start);
        if (!slash || slash - start > SHOAL_NAME_MAX)
            return;
        bytes name = bytes_at(start, (size_t)(slash - start));
        uint64_t child = tree_child(self->names, here.directory, name);
        if (!child)
            return;
        descend(self, child, here.start + name.size + 1);
    }
}

/* Lists the entry or passes it. False, leaving the cursor as it was, if the page is full. */
static bool take_entry(lister *self, bytes stored_name, const entry *item, bool is_listed)
{
    size_t start = self->levels[self->depth - 1].start;
    uint8_t path[sizeof self->cursor];
    /* Renames keep every path within the limit. */
    assert(stored_name.data && start + stored_name.size <= sizeof path);
    memcpy(path, self->cursor, start);
    memcpy(path + start, stored_name.data, stored_name.size);
    bytes cursor = bytes_at(path, start + stored_name.size);

    list_entry listed = {.name = cursor, .info = entry_describe(self->names->state, item)};
    listed.name.size -= entry_is_directory(item) && !self->keys_only;
    if (is_listed && !list_page_add(&self->page, &listed))
        return false;
    set_cursor(self, cursor);
    return true;
}

static bool visit_entry(void *context, bytes key, bytes value)
{
    lister *self = context;
    view *state = self->names->state;
    entry item;
    if (!entry_decode(state, value, &item))
        return false;
    bool enters = self->recursive && entry_is_directory(&item);
    bool is_listed = true;
    if (self->keys_only && entry_is_directory(&item)) {
        bool has_keys = directory_has_keys(state, item.directory);
        enters &= has_keys;
        is_listed = item.info.is_marker || (has_keys && !self->recursive);
    }
    if (!is_listed && !enters && !list_page_pass(&self->page))
        return false;
    bytes name = bytes_slice(key, ENTRY_PREFIX_SIZE, key.size - ENTRY_PREFIX_SIZE);
    if (!take_entry(self, name, &item, is_listed))
        return false;
    self->descended = enters;
    if (enters)
        descend(self, item.directory, self->cursor_size);
    return !enters;
}

/* Goes on from the cursor in the deepest directory, until it ends or another is entered. */
static void scan_level(lister *self)
{
    view *state = self->names->state;
    const level *here = &self->levels[self->depth - 1];
    self->descended = false;
    /* An emptied directory may be a long row of deleted keys. */
    if (totals_read(state, here->directory).children > 0) {
        store_key prefix;
        store_key from;
        key_for_number(&prefix, KEY_ENTRY, here->directory);
        key_for_number(&from, KEY_ENTRY, here->directory);
        key_add(&from, bytes_at(self->cursor + here->start, self->cursor_size - here->start));
        view_scan(state, key_add(&prefix, self->depth == 1 ? self->stem : (bytes){0}),
                  key_add(&from, bytes_at("", 1)), visit_entry, self, NULL);
    }
    if (!self->descended)
        self->depth--;
}

static shoal_status fill_page(lister *self, list_result *out, shoal_error *error)
{
    if (self->recursive && self->depth > 0)
        follow_cursor(self);
    while (self->depth > 0 && !self->page.full && !view_failure(self->names->state))
        scan_level(self);
    return list_page_end(&self->page, bytes_at(self->cursor, self->cursor_size), out, error);
}

static shoal_status list_directory(const tree *names, const entry *top, const list_item *item,
                                   reply_size *room, list_result *out, shoal_error *error)
{
    if (item->after.size > SHOAL_PATH_MAX)
        return error_set(error, SHOAL_INVALID, "`after` is longer than any that a listing gives");
    if (!entry_is_directory(top))
        return path_failure(error, SHOAL_NOT_A_DIRECTORY, item->path, "is not a directory");

    lister self = {.names = names,
                   .recursive = item->recursive,
                   .page = list_page_begin(names->state, item->limit, room)};
    set_cursor(&self, item->after);
    descend(&self, top->directory, 0);
    return fill_page(&self, out, error);
}

shoal_status listing_page(const tree *names, const list_item *item, reply_size *room,
                          list_result *out, shoal_error *error)
{
    place where;
    shoal_status status = tree_find(names, item->path, &where, error);
    return status == SHOAL_OK ? list_directory(names, &where.entry, item, room, out, error)
                              : status;
}

/* The items, or what one of them holds. */
static shoal_status listing_trash(const tree *names, const list_item *item, reply_size *room,
                                  list_result *out, shoal_error *error)
{
    if (!item->id.data)
        return trash_list(names, item, room, out, error);
    entry removed;
    shoal_status status = trash_find(names->state, item->path, item->id, &removed, error);
    return status == SHOAL_OK ? list_directory(names, &removed, item, room, out, error) : status;
}

/* ---- Keys ------------------------------------------------------------------------------------ */

/* The marker whose key is the whole prefix, which has been followed. */
static void list_own_marker(lister *self, bytes prefix)
{
    view *state = self->names->state;
    level parent = self->levels[self->depth - 2];
    bytes name = bytes_slice(prefix, parent.start, prefix.size - parent.start - 1);
    store_key key;
    entry own;
    if (entry_read(state, entry_key(&key, parent.directory, name, true), &own) &&
        own.info.is_marker)
        list_page_add(&self->page, &(list_entry){prefix, entry_describe(state, &own)});
}

/* Makes the prefix's last directory the first level, or leaves none if no key is to come. */
static void enter_prefix(lister *self, uint64_t bucket, bytes prefix, bytes after)
{
    bool starts_within = after.size > 0 && bytes_starts_with(after, prefix);
    if (prefix.size > SHOAL_PATH_MAX || (!starts_within && bytes_compare(after, prefix) > 0))
        return;
    set_cursor(self, prefix);
    descend(self, bucket, 0);
    follow_cursor(self);
    level first = self->levels[self->depth - 1];
    self->stem = bytes_slice(prefix, first.start, prefix.size - first.start);
    if (self->depth > 1 && self->stem.size == 0 && !starts_within)
        list_own_marker(self, prefix);

    self->depth = 0;
    if (memchr(prefix.data + first.start, '/', self->stem.size))
        return; /* it leads through a directory that does not exist */
    descend(self, first.directory, first.start);
    if (starts_within)
        set_cursor(self, after);
    else
        self->cursor_size = first.start;
}

shoal_status listing_keys(const tree *names, const list_item *item, reply_size *room,
                          list_result *out, shoal_error *error)
{
    bucket_key where;
    shoal_status status = bucket_find(names, item->path, &where, error);
    if (status != SHOAL_OK)
        return status;
    lister self = {.names = names,
                   .recursive = item->recursive,
                   .keys_only = true,
                   .page = list_page_begin(names->state, item->limit, room)};
    enter_prefix(&self, where.bucket, item->prefix.data ? item->prefix : bytes_of(""), item->after);
    return fill_page(&self, out, error);
}

list_function *listing_for(const operation *op)
{
    static const struct {
        const operation *op;
        list_function *list;
    } listings[] = {
        {&op_list, listing_page},
        {&op_list_keys, listing_keys},
        {&op_list_multiparts, multiparts_list},
        {&op_list_parts, multipart_list_parts},
        {&op_trash_list, listing_trash},
    };
    size_t i = 0;
    while (listings[i].op != op) {
        i++;
        assert(i < COUNT_OF(listings));
    }
    return listings[i].list;
}
