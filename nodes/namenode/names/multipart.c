#include "nodes/namenode/names/multipart.h"

#include "nodes/namenode/names/bucket.h"
#include "src/base/random.h"

enum { KEY_START = 1 + sizeof(uint64_t) }; /* of the object's key within the store's */

static const wire_field multipart_fields[] = {
    WIRE_FIELD(multipart, version, WIRE_BINARY), WIRE_FIELD(multipart, attributes, WIRE_PAIRS),
    WIRE_FIELD(multipart, begun_ns, WIRE_I64),   WIRE_FIELD(multipart, touched_ms, WIRE_U64),
    WIRE_FIELD(multipart, pieces, WIRE_U64),
};
static const wire_schema multipart_schema = WIRE_SCHEMA(multipart, multipart_fields);

static bytes multipart_key(store_key *key, uint64_t bucket, bytes object, bytes id)
{
    key_for_number(key, KEY_MULTIPART, bucket);
    return key_add_with_id(key, object, id);
}

/* `value` lasts as long as `out` is used. */
static bool decode(view *state, bytes key, bytes value, multipart *out)
{
    if (!record_decode(state, value, &multipart_schema, out))
        return false;
    out->key = arena_copy(view_memory(state), key);
    return true;
}

static entry_info describe(const multipart *self)
{
    return (entry_info){
        .mtime_ns = self->begun_ns, .attributes = self->attributes, .files = self->pieces};
}

static void touch(editor *edit, multipart *self)
{
    self->touched_ms = edit->now_ms;
    editor_put(edit, self->key, &multipart_schema, self);
}

static uint64_t expiry_ms(const editor *edit, const multipart *self)
{
    return self->touched_ms + edit->settings->multipart_expiry_ms;
}

shoal_status multipart_begin(editor *edit, const naming *name, bytes *id, shoal_error *error)
{
    bucket_key where;
    shoal_status status = bucket_find_key(&edit->tree, name->path, &where, error);
    if (status != SHOAL_OK)
        return status;
    uint64_t fresh[] = {htobe64((uint64_t)edit->now_ns), random_id()};
    *id = arena_copy(view_memory(edit->state), bytes_at(fresh, ID_SIZE));

    store_key key;
    multipart begun = {.version = editor_new_version(edit),
                       .attributes = name->attributes,
                       .begun_ns = edit->now_ns,
                       .key = multipart_key(&key, where.bucket, where.key, *id)};
    touch(edit, &begun);
    chore_add(edit, QUEUE_EXPIRY, expiry_ms(edit, &begun),
              (chore){CHORE_MULTIPART, .id = bytes_slice(begun.key, 1, begun.key.size - 1)});
    return SHOAL_OK;
}

shoal_status multipart_find(const tree *names, bytes path, bytes id, multipart *out,
                            shoal_error *error)
{
    bucket_key where;
    shoal_status status = bucket_find_key(names, path, &where, error);
    if (status != SHOAL_OK)
        return status;
    if (id.size == ID_SIZE) {
        store_key room;
        bytes key = multipart_key(&room, where.bucket, where.key, id);
        if (decode(names->state, key, view_read(names->state, key), out))
            return SHOAL_OK;
    }
    return path_failure(error, SHOAL_NOT_FOUND, path,
                        "has no multipart with that ID: it may have ended, or expired");
}

void multipart_add_piece(editor *edit, multipart *self, uint64_t number, const entry_info *piece)
{
    self->pieces += !pieces_put(edit, self->version, number, piece);
    touch(edit, self);
}

void multipart_forget(editor *edit, const multipart *self)
{
    batch_delete(edit->changes, self->key);
}

void multipart_discard(editor *edit, const multipart *self)
{
    multipart_forget(edit, self);
    chore_add(edit, QUEUE_GARBAGE, edit->now_ms, (chore){CHORE_FILE, .id = self->version});
}

/* ---- Listing --------------------------------------------------------------------------------- */

typedef struct {
    view *state;
    list_page page;
    bytes last; /* the object's key */
} multipart_listing;

static bool list_multipart(void *context, bytes key, bytes value)
{
    multipart_listing *self = context;
    multipart found;
    if (!decode(self->state, key, value, &found))
        return false;
    list_entry listed = {.info = describe(&found)};
    listed.name = key_split_at_id(found.key, KEY_START, &listed.id);
    if (!list_page_add(&self->page, &listed))
        return false;
    self->last = listed.name;
    return true;
}

/* No key is longer than this leaves, or holds a NUL, so the rest cannot change a comparison. */
static bytes clip(bytes text)
{
    return bytes_at(text.data,
                    text.size ? strnlen((const char *)text.data, MIN(text.size, SHOAL_PATH_MAX))
                              : 0);
}

shoal_status multiparts_list(const tree *names, const list_item *item, reply_size *room,
                             list_result *out, shoal_error *error)
{
    bucket_key where;
    shoal_status status = bucket_find(names, item->path, &where, error);
    if (status != SHOAL_OK)
        return status;

    store_key prefix;
    store_key from;
    key_for_number(&prefix, KEY_MULTIPART, where.bucket);
    uint8_t last_id[ID_SIZE];
    memset(last_id, UINT8_MAX, ID_SIZE);
    multipart_key(&from, where.bucket, clip(item->after),
                  item->id.size == ID_SIZE ? item->id : bytes_at(last_id, ID_SIZE));

    multipart_listing self = {names->state, list_page_begin(names->state, item->limit, room)};
    if (clip(item->prefix).size == item->prefix.size)
        view_scan(names->state, key_add(&prefix, item->prefix), key_add(&from, bytes_at("", 1)),
                  list_multipart, &self, NULL);
    return list_page_end(&self.page, self.last, out, error);
}

shoal_status multipart_list_parts(const tree *names, const list_item *item, reply_size *room,
                                  list_result *out, shoal_error *error)
{
    multipart found = {0};
    layout_result unused;
    shoal_status status =
        item->id.data ? multipart_find(names, item->path, item->id, &found, error)
                      : version_layout(names->state, &(layout_item){item->version, UINT64_MAX},
                                       &unused, error);
    if (status != SHOAL_OK)
        return status;
    entry_info whole = describe(&found);
    if (!reply_room_take(room, reply_size_of_entry((bytes){0}, &whole, (run_list){0})))
        return reply_is_full(error);

    list_page page = list_page_begin(names->state, item->limit, room);
    if (item->id.data)
        pieces_list(names->state, found.version, item->part, &page);
    else
        whole.files = pieces_list_joined(names->state, item->version, item->part, &page);
    status = list_page_end(&page, bytes_of("more"), out, error);
    out->whole = whole;
    return status;
}

/* ---- In the background ----------------------------------------------------------------------- */

bool multipart_expire(editor *edit, chore *self, size_t *budget)
{
    --*budget;
    store_key room;
    bytes key = key_for_bytes(&room, KEY_MULTIPART, self->id);
    multipart found;
    if (!decode(edit->state, key, view_read(edit->state, key), &found))
        return true;
    if (expiry_ms(edit, &found) > edit->now_ms)
        chore_add(edit, QUEUE_EXPIRY, expiry_ms(edit, &found), *self);
    else
        multipart_discard(edit, &found);
    return true;
}

static bool note_any(void *found, bytes key, bytes value)
{
    (void)key, (void)value;
    *(bool *)found = true;
    return false;
}

void multiparts_abandon(editor *edit, uint64_t bucket)
{
    store_key key;
    bool found = false;
    view_scan(edit->state, key_for_number(&key, KEY_MULTIPART, bucket), (bytes){0}, note_any,
              &found, NULL);
    if (found)
        chore_add(edit, QUEUE_EXPIRY, edit->now_ms, (chore){CHORE_BUCKET, .number = bucket});
}

typedef struct {
    editor *edit;
    size_t budget;
} discarding;

static bool discard_one(void *context, bytes key, bytes value)
{
    discarding *self = context;
    multipart found;
    if (!decode(self->edit->state, key, value, &found))
        return false;
    multipart_discard(self->edit, &found);
    return --self->budget > 0;
}

bool multiparts_discard(editor *edit, chore *self, size_t *budget)
{
    store_key key;
    discarding all = {edit, *budget};
    view_scan(edit->state, key_for_number(&key, KEY_MULTIPART, self->number), (bytes){0},
              discard_one, &all, NULL);
    *budget = all.budget;
    return *budget > 0;
}
