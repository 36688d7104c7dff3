#include "nodes/namenode/names/uploads.h"

#include "nodes/namenode/names/multipart.h"
#include "src/base/random.h"
#include "src/base/text.h"

#include <inttypes.h>

typedef struct {
    uint8_t version[ID_SIZE];
    uint64_t touched_ms;
    uint64_t parts;
} upload;

static bool read_upload(editor *edit, bytes id, upload *out)
{
    store_key key;
    return id.size == ID_SIZE &&
           view_read_fixed(edit->state, key_for_bytes(&key, KEY_UPLOAD, id), out, sizeof *out);
}

static shoal_status find_upload(editor *edit, bytes id, upload *out, shoal_error *error)
{
    if (read_upload(edit, id, out))
        return SHOAL_OK;
    return error_set(error, SHOAL_NOT_FOUND,
                     "there is no such upload: it has ended, or was left idle for %s",
                     text_duration(edit->settings->upload_expiry_ms).text);
}

static void touch(editor *edit, bytes id, upload *self)
{
    store_key key;
    self->touched_ms = edit->now_ms;
    batch_put(edit->changes, key_for_bytes(&key, KEY_UPLOAD, id), bytes_at(self, sizeof *self));
}

static void forget(editor *edit, bytes id)
{
    store_key key;
    batch_delete(edit->changes, key_for_bytes(&key, KEY_UPLOAD, id));
}

static void discard(editor *edit, bytes id, const upload *self)
{
    forget(edit, id);
    chore_add(edit, QUEUE_GARBAGE, edit->now_ms,
              (chore){CHORE_FILE, .id = bytes_at(self->version, ID_SIZE)});
}

static uint64_t expiry_ms(const editor *edit, const upload *self)
{
    return self->touched_ms + edit->settings->upload_expiry_ms;
}

shoal_status change_upload_begin(editor *edit, const void *item, change_result *result,
                                 shoal_error *error)
{
    place where;
    shoal_status status = naming_check(edit, &((const naming_item *)item)->name, &where, error);
    if (status != SHOAL_OK)
        return status;

    void *random = arena_new(view_memory(edit->state), ID_SIZE);
    random_fill(random, ID_SIZE);
    bytes id = bytes_at(random, ID_SIZE);
    upload begun = {0};
    memcpy(begun.version, editor_new_version(edit).data, ID_SIZE);
    touch(edit, id, &begun);
    chore_add(edit, QUEUE_EXPIRY, expiry_ms(edit, &begun), (chore){CHORE_UPLOAD, .id = id});
    *result = (change_result){.upload = id, .idle_ms = edit->settings->upload_expiry_ms};
    return SHOAL_OK;
}

shoal_status change_upload_part(editor *edit, const void *item, change_result *result,
                                shoal_error *error)
{
    const upload_part_item *given = item;
    upload target;
    content part;
    shoal_status status = find_upload(edit, given->upload, &target, error);
    if (status == SHOAL_OK)
        status = content_check(edit, given->extents, given->crc32c, &part, error);
    if (status != SHOAL_OK)
        return status;
    if (target.parts >= UPLOAD_PARTS_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "the upload has %d parts, and can take no more",
                         UPLOAD_PARTS_MAX);

    if (!content_put_part(edit, bytes_at(target.version, ID_SIZE), given->part, &part))
        target.parts++;
    touch(edit, given->upload, &target);
    *result = (change_result){.size = part.size, .crc32c = part.crc32c};
    return SHOAL_OK;
}

shoal_status change_upload_renew(editor *edit, const void *item, change_result *result,
                                 shoal_error *error)
{
    bytes id = ((const upload_item *)item)->upload;
    upload target;
    shoal_status status = find_upload(edit, id, &target, error);
    if (status == SHOAL_OK)
        touch(edit, id, &target);
    *result = (change_result){0};
    return status;
}

shoal_status change_upload_abort(editor *edit, const void *item, change_result *result,
                                 shoal_error *error)
{
    bytes id = ((const upload_item *)item)->upload;
    upload target;
    shoal_status status = find_upload(edit, id, &target, error);
    if (status == SHOAL_OK)
        discard(edit, id, &target);
    *result = (change_result){0};
    return status;
}

static shoal_status check_checksum(optional_int wanted, const content *joined, shoal_error *error)
{
    if (!wanted.present || wanted.value == joined->crc32c)
        return SHOAL_OK;
    return error_set(error, SHOAL_CORRUPT,
                     "the parts have the checksum %08" PRIx32 ", not %08" PRIx64, joined->crc32c,
                     (uint64_t)wanted.value);
}

shoal_status change_upload_commit(editor *edit, const void *item, change_result *result,
                                  shoal_error *error)
{
    const upload_commit_item *commit = item;
    upload target;
    place where;
    shoal_status status = find_upload(edit, commit->upload, &target, error);
    if (status == SHOAL_OK)
        status = naming_check(edit, &commit->name, &where, error);
    if (status != SHOAL_OK)
        return status;
    if (commit->parts != target.parts)
        return error_set(error, SHOAL_INVALID, "the upload has %" PRIu64 " parts, not %" PRIu64,
                         target.parts, commit->parts);

    bytes version = arena_copy(view_memory(edit->state), bytes_at(target.version, ID_SIZE));
    joined_parts joined = content_join(edit, version);
    status = check_checksum(commit->crc32c, &joined.whole, error);
    if (status == SHOAL_OK) {
        forget(edit, commit->upload);
        content_put_index(edit, version, &joined);
        *result = naming_apply(edit, &commit->name, &where, version, &joined.whole);
    }
    buffer_free(&joined.index);
    return status;
}

bool upload_expire(editor *edit, chore *self, size_t *budget)
{
    --*budget;
    upload target;
    if (!read_upload(edit, self->id, &target))
        return true;
    if (expiry_ms(edit, &target) > edit->now_ms)
        chore_add(edit, QUEUE_EXPIRY, expiry_ms(edit, &target), *self);
    else
        discard(edit, self->id, &target);
    return true;
}

/* ---- Multiparts ------------------------------------------------------------------------------ */

/* The name that the finished file would take. */
static naming name_of_whole(const naming *given)
{
    naming name = *given;
    name.as_object = true;
    name.id = (bytes){0};
    return name;
}

shoal_status change_multipart_begin(editor *edit, const void *item, change_result *result,
                                    shoal_error *error)
{
    naming name = name_of_whole(&((const naming_item *)item)->name);
    name.overwrite = true;
    place where;
    shoal_status status = naming_check(edit, &name, &where, error);
    *result = (change_result){.idle_ms = edit->settings->multipart_expiry_ms};
    return status == SHOAL_OK ? multipart_begin(edit, &name, &result->upload, error) : status;
}

shoal_status change_multipart_complete(editor *edit, const void *item, change_result *result,
                                       shoal_error *error)
{
    const multipart_complete_item *complete = item;
    naming name = name_of_whole(&complete->name);
    multipart target;
    place where;
    shoal_status status = multipart_find(&edit->tree, name.path, complete->name.id, &target, error);
    if (status == SHOAL_OK)
        status = naming_check(edit, &name, &where, error);
    if (status != SHOAL_OK)
        return status;

    joined_pieces joined;
    status = pieces_join(edit, target.version, complete->chosen, &joined, error);
    if (status == SHOAL_OK)
        status = check_checksum(complete->crc32c, &joined.whole, error);
    if (status == SHOAL_OK) {
        multipart_forget(edit, &target);
        pieces_put_joined(edit, target.version, &joined);
        *result = naming_apply(edit, &name, &where, target.version, &joined.whole);
    }
    joined_pieces_free(&joined);
    return status;
}

shoal_status change_multipart_abort(editor *edit, const void *item, change_result *result,
                                    shoal_error *error)
{
    const naming *name = &((const naming_item *)item)->name;
    multipart target;
    shoal_status status = multipart_find(&edit->tree, name->path, name->id, &target, error);
    if (status == SHOAL_OK)
        multipart_discard(edit, &target);
    *result = (change_result){0};
    return status;
}
