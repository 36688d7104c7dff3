#include "nodes/namenode/names/trash.h"

#include "src/base/text.h"
#include "src/protocol/path.h"

typedef struct {
    entry entry;
    int64_t removed_ns;

    bytes key; /* in the store. The next two are parts of it */
    bytes path;
    bytes id;
} trash_item;

static const wire_field trash_item_fields[] = {
    WIRE_NESTED(trash_item, entry, WIRE_STRUCT, &entry_schema),
    WIRE_FIELD(trash_item, removed_ns, WIRE_I64),
};
static const wire_schema trash_item_schema = WIRE_SCHEMA(trash_item, trash_item_fields);

static bytes trash_key(store_key *key, bytes path, bytes id)
{
    key_start(key, KEY_TRASH);
    return key_add_with_id(key, path, id);
}

/* An ID is a time and a count, inverted so that the newest sorts first. */
static uint64_t time_of(bytes key)
{
    return ~key_last_number(key, 1);
}

/* Emptying only notes the time. What is older stays in the store until its chore is done. */
static bool was_emptied(view *state, bytes key)
{
    return time_of(key) <= counters_read(state).trash.emptied_ms;
}

/* `value` lasts as long as `out` is used. */
static bool decode(view *state, bytes key, bytes value, trash_item *out)
{
    if (!record_decode(state, value, &trash_item_schema, out))
        return false;
    out->key = arena_copy(view_memory(state), key);
    out->path = key_split_at_id(out->key, 1, &out->id);
    return true;
}

static shoal_status not_in_trash(bytes path, shoal_error *error)
{
    return path_failure(error, SHOAL_NOT_FOUND, path, "is not in the trash");
}

shoal_status trash_find(view *state, bytes path, bytes id, entry *out, shoal_error *error)
{
    char text[SHOAL_PATH_MAX + 1];
    shoal_status status = path_tidy(path, text, &path, error);
    if (status != SHOAL_OK)
        return status;
    if (id.size != ID_SIZE)
        return not_in_trash(path, error);
    store_key room;
    bytes key = trash_key(&room, path, id);
    trash_item item;
    if (was_emptied(state, key) || !decode(state, key, view_read(state, key), &item))
        return not_in_trash(path, error);
    *out = item.entry;
    return SHOAL_OK;
}

static void count_out(editor *edit, const entry *item)
{
    directory_totals weight = entry_weight(edit->state, item);
    trash_totals *trash = &counters_edit(edit->changes)->trash;
    trash->files -= weight.files;
    trash->bytes -= weight.bytes;
}

shoal_status change_remove_to_trash(editor *edit, const void *item, change_result *result,
                                    shoal_error *error)
{
    place where;
    shoal_status status = removal_check(edit, item, &where, error);
    if (status != SHOAL_OK)
        return status;
    editor_detach(edit, &where);

    directory_totals weight = entry_weight(edit->state, &where.entry);
    counters *all = counters_edit(edit->changes);
    all->trash.files += weight.files;
    all->trash.bytes += weight.bytes;
    /* Whatever the clock does, an item is no older than those before it, and has not been emptied.
     */
    uint64_t time_ms = MAX(edit->now_ms, all->trash.emptied_ms + 1);
    all->trash.latest_ms = time_ms = MAX(time_ms, all->trash.latest_ms);

    uint64_t id[] = {htobe64(~time_ms), htobe64(~all->chores)};
    store_key room;
    bytes key = trash_key(&room, where.path, bytes_at(id, ID_SIZE));
    editor_put(edit, key, &trash_item_schema, &(trash_item){where.entry, edit->now_ns});
    chore_add(edit, QUEUE_TRASH, time_ms,
              (chore){CHORE_TRASH, .id = bytes_slice(key, 1, key.size - 1)});
    *result = (change_result){0};
    return SHOAL_OK;
}

/* ---- Restoring ------------------------------------------------------------------------------- */

typedef struct {
    editor *edit;
    bytes path;
    trash_item best; /* its key is absent until there is one */
    size_t misses;   /* items that might have held `path`, and do not */
} search;

/* Finds `path` within a removed directory, as if that were the root. */
static bool locate_inside(editor *edit, const trash_item *item, bytes path, place *out)
{
    tree removed = edit->tree;
    removed.root = item->entry.directory;
    bytes rest = bytes_slice(path, item->path.size, path.size - item->path.size);
    return entry_is_directory(&item->entry) && tree_find(&removed, rest, out, NULL) == SHOAL_OK;
}

/* It is given one path's items, newest first. */
static bool consider(void *context, bytes key, bytes value)
{
    search *self = context;
    view *state = self->edit->state;
    trash_item item;
    if (was_emptied(state, key) ||
        !decode(state, key, arena_copy(view_memory(state), value), &item))
        return false;
    if (self->best.key.data && bytes_compare(item.id, self->best.id) > 0)
        return false;
    place inside;
    if (item.path.size < self->path.size && !locate_inside(self->edit, &item, self->path, &inside))
        return ++self->misses < TRASH_SEARCH_MAX;
    self->best = item;
    return false;
}

/* The newest item that is `path` or holds it. */
static shoal_status find_item(editor *edit, bytes path, bytes id, trash_item *out,
                              shoal_error *error)
{
    search self = {.edit = edit, .path = path};
    bool is_possible = !id.data || id.size == ID_SIZE;
    for (bytes holder = path; is_possible && holder.size > 1; holder = path_parent(holder)) {
        store_key key;
        view_scan(edit->state, trash_key(&key, holder, id), (bytes){0}, consider, &self, NULL);
    }
    /* An ID selects one item at each level, which is never too many. */
    if (self.misses >= TRASH_SEARCH_MAX && !id.data)
        return error_set(error, SHOAL_TOO_LARGE,
                         "%s is in none of the last %d removals of the directories above it: "
                         "give the ID of the one to restore it from",
                         text_quote(path).text, TRASH_SEARCH_MAX);
    *out = self.best;
    return out->key.data ? SHOAL_OK : not_in_trash(path, error);
}

shoal_status change_trash_restore(editor *edit, const void *item, change_result *result,
                                  shoal_error *error)
{
    const restore_item *restore = item;
    char text[SHOAL_PATH_MAX + 1];
    bytes path;
    trash_item found;
    place to;
    shoal_status status = path_tidy(restore->path, text, &path, error);
    if (status == SHOAL_OK)
        status = find_item(edit, path, restore->id, &found, error);
    if (status == SHOAL_OK)
        status = tree_locate(&edit->tree, restore->to.data ? restore->to : path, &to, error);
    if (status != SHOAL_OK)
        return status;
    if (to.found)
        return path_failure(error, SHOAL_EXISTS, to.path, "already exists");

    place inside;
    bool is_inside = found.path.size < path.size && locate_inside(edit, &found, path, &inside);
    const entry *restored = is_inside ? &inside.entry : &found.entry;
    status = move_check_reach(edit, restored, path, to.path, error);
    if (status != SHOAL_OK)
        return status;
    if (is_inside)
        editor_detach(edit, &inside);
    else
        batch_delete(edit->changes, found.key);
    count_out(edit, restored);
    editor_attach(edit, &to, restored);
    /* It is not empty, so an earlier view must not find it as it may a new directory. */
    if (entry_is_directory(restored))
        editor_change_shape(edit);
    *result = change_result_for(restored);
    return SHOAL_OK;
}

/* ---- Discarding ------------------------------------------------------------------------------ */

shoal_status change_trash_empty(editor *edit, const void *item, change_result *result,
                                shoal_error *error)
{
    (void)item, (void)error;
    trash_totals *trash = &counters_edit(edit->changes)->trash;
    *result = (change_result){.size = trash->bytes};
    *trash = (trash_totals){.emptied_ms = trash->latest_ms, .latest_ms = trash->latest_ms};
    return SHOAL_OK;
}

uint64_t trash_due_ms(view *state, const names_settings *settings, uint64_t now_ms)
{
    return MAX(now_ms - MIN(now_ms, settings->trash_expiry_ms),
               counters_read(state).trash.emptied_ms);
}

bool trash_expire(editor *edit, chore *self, size_t *budget)
{
    --*budget;
    store_key room;
    bytes key = key_for_bytes(&room, KEY_TRASH, self->id);
    trash_item item;
    if (!decode(edit->state, key, view_read(edit->state, key), &item))
        return true; /* it has been restored */
    if (!was_emptied(edit->state, key))
        count_out(edit, &item.entry);
    batch_delete(edit->changes, key);
    removal_abandon(edit, item.path, &item.entry);
    return true;
}

/* ---- Listing --------------------------------------------------------------------------------- */

typedef struct {
    view *state;
    uint64_t emptied_ms;
    list_page page;
    bytes last; /* the key */
} trash_listing;

static bool list_trash_item(void *context, bytes key, bytes value)
{
    trash_listing *self = context;
    trash_item item;
    if (!decode(self->state, key, value, &item))
        return false;
    list_entry listed = {item.path, entry_describe(self->state, &item.entry), item.id,
                         item.removed_ns};
    if (time_of(key) <= self->emptied_ms ? !list_page_pass(&self->page)
                                         : !list_page_add(&self->page, &listed))
        return false;
    self->last = item.key;
    return true;
}

/* A cursor is an item's ID as text, and then its path. */
static bytes cursor_for(arena *memory, bytes key)
{
    if (!key.data)
        return key;
    bytes id;
    bytes path = key_split_at_id(key, 1, &id);
    char *text = arena_new(memory, SHOAL_ID_TEXT_SIZE + path.size);
    id_to_text(id, text);
    memcpy(text + SHOAL_ID_TEXT_SIZE - 1, path.data, path.size);
    return bytes_of(text);
}

static shoal_status key_after(bytes cursor, store_key *key, bytes *out, shoal_error *error)
{
    enum { PATH_START = SHOAL_ID_TEXT_SIZE - 1 };
    char text[SHOAL_ID_TEXT_SIZE] = "";
    uint8_t id[ID_SIZE];
    if (cursor.size > PATH_START && cursor.size <= PATH_START + SHOAL_PATH_MAX)
        memcpy(text, cursor.data, PATH_START);
    if (!id_from_text(text, id))
        return error_set(error, SHOAL_INVALID, "`after` is not from a listing of the trash");
    trash_key(key, bytes_slice(cursor, PATH_START, cursor.size - PATH_START),
              bytes_at(id, ID_SIZE));
    *out = key_add(key, bytes_at("", 1));
    return SHOAL_OK;
}

shoal_status trash_list(const tree *names, const list_item *item, reply_size *room,
                        list_result *out, shoal_error *error)
{
    char text[SHOAL_PATH_MAX + 1];
    bytes path;
    store_key start;
    bytes from = {0};
    shoal_status status = path_tidy(item->path, text, &path, error);
    if (status == SHOAL_OK && item->after.size)
        status = key_after(item->after, &start, &from, error);
    if (status != SHOAL_OK)
        return status;

    view *state = names->state;
    trash_totals trash = counters_read(state).trash;
    trash_listing self = {state, trash.emptied_ms, list_page_begin(state, item->limit, room)};
    store_key prefix;
    /* Those at the path, and then those below it. Names such as "a.txt" lie between, for "a". */
    view_scan(state, trash_key(&prefix, path, (bytes){0}), from, list_trash_item, &self, NULL);
    key_for_bytes(&prefix, KEY_TRASH, path.size > 1 ? path : (bytes){0});
    view_scan(state, key_add(&prefix, bytes_of("/")), from, list_trash_item, &self, NULL);

    status = list_page_end(&self.page, cursor_for(view_memory(state), self.last), out, error);
    out->whole = (entry_info){.files = trash.files, .size = trash.bytes};
    return status;
}
