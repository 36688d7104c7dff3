#include "nodes/namenode/names/tokens.h"

#include "src/base/text.h"

#include <xxhash.h>

typedef struct {
    uint64_t fingerprint;
    change_result result;
} token_use;

static const wire_field token_use_fields[] = {
    WIRE_FIELD(token_use, fingerprint, WIRE_U64),
    WIRE_NESTED(token_use, result, WIRE_STRUCT, &change_result_schema),
};
static const wire_schema token_use_schema = WIRE_SCHEMA(token_use, token_use_fields);

static bytes token_of(const void *item)
{
    return ((const change_stamp *)item)->token;
}

/* Empties the list, and gives the size of its bytes. */
static uint64_t take_extents(extent_list *extents)
{
    uint64_t size = 0;
    for (size_t i = 0; i < extents->count; i++)
        size += extents->items[i].length;
    *extents = (extent_list){0};
    return size;
}

/* Covers what the user asked for. It leaves out how that was carried, since a second attempt writes
 * the same bytes to other slots, or through another upload. */
static uint64_t fingerprint(editor *edit, const operation *op, const void *item)
{
    void *copy = arena_new(view_memory(edit->state), op->item->size);
    memcpy(copy, item, op->item->size);
    *(change_stamp *)copy = (change_stamp){0};

    uint64_t size = 0;
    upload_commit_item *joining = copy;
    if (op == &op_commit)
        size = take_extents(&((commit_item *)copy)->extents);
    else if (op == &op_upload_part)
        size = take_extents(&((upload_part_item *)copy)->extents);
    else if (op == &op_upload_commit && joining->crc32c.present)
        *joining = (upload_commit_item){.name = joining->name, .crc32c = joining->crc32c};

    bytes encoded = editor_encode(edit, op->item, copy);
    return XXH3_64bits_withSeed(encoded.data, encoded.size,
                                XXH3_64bits_withSeed(op->name, strlen(op->name), size));
}

shoal_status token_recall(editor *edit, const operation *op, const void *item, bool *found,
                          change_result *out, shoal_error *error)
{
    *found = false;
    bytes token = token_of(item);
    if (token.size == 0)
        return SHOAL_OK;
    if (token.size > TOKEN_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a token has at most %d bytes, not %zu", TOKEN_MAX,
                         token.size);

    store_key key;
    token_use first;
    if (!record_decode(edit->state, view_read(edit->state, key_for_bytes(&key, KEY_TOKEN, token)),
                       &token_use_schema, &first))
        return SHOAL_OK;
    if (first.fingerprint != fingerprint(edit, op, item))
        return error_set(error, SHOAL_INVALID, "the token %s was used for a different change",
                         text_quote(token).text);
    *found = true;
    *out = first.result;
    return SHOAL_OK;
}

void token_record(editor *edit, const operation *op, const void *item, const change_result *result)
{
    bytes token = token_of(item);
    if (token.size == 0)
        return;
    store_key key;
    token_use use = {fingerprint(edit, op, item), *result};
    editor_put(edit, key_for_bytes(&key, KEY_TOKEN, token), &token_use_schema, &use);
    chore_add(edit, QUEUE_EXPIRY, edit->now_ms + TOKEN_LIFE_MS, (chore){CHORE_TOKEN, .id = token});
}

bool token_expire(editor *edit, chore *self, size_t *budget)
{
    store_key key;
    batch_delete(edit->changes, key_for_bytes(&key, KEY_TOKEN, self->id));
    --*budget;
    return true;
}
