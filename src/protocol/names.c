#include "src/protocol/names.h"

#include "src/base/text.h"

#include <sodium/utils.h>

static const wire_field run_fields[] = {
    WIRE_FIELD(run, volume, WIRE_U64),
    WIRE_FIELD(run, slot, WIRE_U32),
    WIRE_FIELD(run, length, WIRE_U64),
    WIRE_FIELD(run, chunk_size, WIRE_U32),
};
const wire_schema run_schema = WIRE_SCHEMA(run, run_fields);

static const wire_field entry_info_fields[] = {
    WIRE_FIELD(entry_info, type, WIRE_U32),       WIRE_FIELD(entry_info, size, WIRE_U64),
    WIRE_FIELD(entry_info, mtime_ns, WIRE_I64),   WIRE_FIELD(entry_info, version, WIRE_BINARY),
    WIRE_FIELD(entry_info, crc32c, WIRE_U32),     WIRE_FIELD(entry_info, attributes, WIRE_PAIRS),
    WIRE_FIELD(entry_info, files, WIRE_U64),      WIRE_FIELD(entry_info, target, WIRE_TEXT),
    WIRE_FIELD(entry_info, is_marker, WIRE_BOOL),
};
const wire_schema entry_info_schema = WIRE_SCHEMA(entry_info, entry_info_fields);

static const wire_field lookup_item_fields[] = {
    WIRE_FIELD(lookup_item, path, WIRE_TEXT),
};
static const wire_schema lookup_item_schema = WIRE_SCHEMA(lookup_item, lookup_item_fields);

static const wire_field lookup_result_fields[] = {
    WIRE_NESTED(lookup_result, info, WIRE_STRUCT, &entry_info_schema),
    WIRE_NESTED(lookup_result, runs, WIRE_LIST, &run_schema),
};
static const wire_schema lookup_result_schema = WIRE_SCHEMA(lookup_result, lookup_result_fields);

static const wire_field layout_item_fields[] = {
    WIRE_FIELD(layout_item, version, WIRE_BINARY),
    WIRE_FIELD(layout_item, offset, WIRE_U64),
};
static const wire_schema layout_item_schema = WIRE_SCHEMA(layout_item, layout_item_fields);

static const wire_field layout_result_fields[] = {
    WIRE_FIELD(layout_result, offset, WIRE_U64),
    WIRE_NESTED(layout_result, runs, WIRE_LIST, &run_schema),
};
static const wire_schema layout_result_schema = WIRE_SCHEMA(layout_result, layout_result_fields);

static const wire_field list_item_fields[] = {
    WIRE_FIELD(list_item, path, WIRE_TEXT),     WIRE_FIELD(list_item, after, WIRE_BINARY),
    WIRE_FIELD(list_item, limit, WIRE_U32),     WIRE_FIELD(list_item, recursive, WIRE_BOOL),
    WIRE_FIELD(list_item, prefix, WIRE_BINARY), WIRE_FIELD(list_item, id, WIRE_BINARY),
    WIRE_FIELD(list_item, part, WIRE_U64),      WIRE_FIELD(list_item, version, WIRE_BINARY),
};
static const wire_schema list_item_schema = WIRE_SCHEMA(list_item, list_item_fields);

static const wire_field list_entry_fields[] = {
    WIRE_FIELD(list_entry, name, WIRE_TEXT),
    WIRE_NESTED(list_entry, info, WIRE_STRUCT, &entry_info_schema),
    WIRE_FIELD(list_entry, id, WIRE_BINARY),
    WIRE_FIELD(list_entry, removed_ns, WIRE_I64),
    WIRE_FIELD(list_entry, part, WIRE_U64),
    WIRE_FIELD(list_entry, offset, WIRE_U64),
};
const wire_schema list_entry_schema = WIRE_SCHEMA(list_entry, list_entry_fields);

static const wire_field list_result_fields[] = {
    WIRE_NESTED(list_result, entries, WIRE_LIST, &list_entry_schema),
    WIRE_FIELD(list_result, next, WIRE_BINARY),
    WIRE_NESTED(list_result, whole, WIRE_STRUCT, &entry_info_schema),
};
static const wire_schema list_result_schema = WIRE_SCHEMA(list_result, list_result_fields);

static const wire_field session_result_fields[] = {
    WIRE_FIELD(session_result, session, WIRE_U64),
    WIRE_FIELD(session_result, idle_ms, WIRE_U64),
};
static const wire_schema session_result_schema = WIRE_SCHEMA(session_result, session_result_fields);

static const wire_field change_stamp_fields[] = {
    WIRE_FIELD(change_stamp, session, WIRE_U64),
    WIRE_FIELD(change_stamp, number, WIRE_U64),
    WIRE_FIELD(change_stamp, floor, WIRE_U64),
    WIRE_FIELD(change_stamp, token, WIRE_BINARY),
};
static const wire_schema change_stamp_schema = WIRE_SCHEMA(change_stamp, change_stamp_fields);

static const wire_field change_result_fields[] = {
    WIRE_FIELD(change_result, version, WIRE_BINARY), WIRE_FIELD(change_result, size, WIRE_U64),
    WIRE_FIELD(change_result, crc32c, WIRE_U32),     WIRE_FIELD(change_result, upload, WIRE_BINARY),
    WIRE_FIELD(change_result, idle_ms, WIRE_U64),
};
const wire_schema change_result_schema = WIRE_SCHEMA(change_result, change_result_fields);

static const wire_field extent_fields[] = {
    WIRE_FIELD(extent, lease, WIRE_BINARY),
    WIRE_FIELD(extent, slot, WIRE_U32),
    WIRE_FIELD(extent, length, WIRE_U64),
    WIRE_FIELD(extent, chunk_size, WIRE_U32),
};
static const wire_schema extent_schema = WIRE_SCHEMA(extent, extent_fields);

static const wire_field naming_fields[] = {
    WIRE_FIELD(naming, path, WIRE_TEXT),
    WIRE_FIELD(naming, overwrite, WIRE_BOOL),
    WIRE_FIELD(naming, if_version, WIRE_BINARY),
    WIRE_FIELD(naming, attributes, WIRE_PAIRS),
    WIRE_FIELD(naming, mtime_ns, WIRE_OPTIONAL_INT),
    WIRE_FIELD(naming, as_object, WIRE_BOOL),
    WIRE_FIELD(naming, id, WIRE_BINARY),
    WIRE_FIELD(naming, part, WIRE_U64),
};
static const wire_schema naming_schema = WIRE_SCHEMA(naming, naming_fields);

static const wire_field commit_item_fields[] = {
    WIRE_NESTED(commit_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_NESTED(commit_item, name, WIRE_STRUCT, &naming_schema),
    WIRE_FIELD(commit_item, crc32c, WIRE_U32),
    WIRE_NESTED(commit_item, extents, WIRE_LIST, &extent_schema),
    WIRE_FIELD(commit_item, target, WIRE_TEXT),
};
static const wire_schema commit_item_schema = WIRE_SCHEMA(commit_item, commit_item_fields);

static const wire_field naming_item_fields[] = {
    WIRE_NESTED(naming_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_NESTED(naming_item, name, WIRE_STRUCT, &naming_schema),
};
static const wire_schema naming_item_schema = WIRE_SCHEMA(naming_item, naming_item_fields);

static const wire_field rename_item_fields[] = {
    WIRE_NESTED(rename_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_FIELD(rename_item, path, WIRE_TEXT),
    WIRE_FIELD(rename_item, to, WIRE_TEXT),
    WIRE_FIELD(rename_item, overwrite, WIRE_BOOL),
    WIRE_FIELD(rename_item, if_version, WIRE_BINARY),
};
static const wire_schema rename_item_schema = WIRE_SCHEMA(rename_item, rename_item_fields);

static const wire_field remove_item_fields[] = {
    WIRE_NESTED(remove_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_FIELD(remove_item, path, WIRE_TEXT),
    WIRE_FIELD(remove_item, recursive, WIRE_BOOL),
    WIRE_FIELD(remove_item, if_version, WIRE_BINARY),
    WIRE_FIELD(remove_item, to_trash, WIRE_BOOL),
    WIRE_FIELD(remove_item, as_object, WIRE_BOOL),
};
static const wire_schema remove_item_schema = WIRE_SCHEMA(remove_item, remove_item_fields);

static const wire_field restore_item_fields[] = {
    WIRE_NESTED(restore_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_FIELD(restore_item, path, WIRE_TEXT),
    WIRE_FIELD(restore_item, id, WIRE_BINARY),
    WIRE_FIELD(restore_item, to, WIRE_TEXT),
};
static const wire_schema restore_item_schema = WIRE_SCHEMA(restore_item, restore_item_fields);

static const wire_field stamp_item_fields[] = {
    WIRE_NESTED(stamp_item, stamp, WIRE_STRUCT, &change_stamp_schema),
};
static const wire_schema stamp_item_schema = WIRE_SCHEMA(stamp_item, stamp_item_fields);

static const wire_field upload_item_fields[] = {
    WIRE_NESTED(upload_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_FIELD(upload_item, upload, WIRE_BINARY),
};
static const wire_schema upload_item_schema = WIRE_SCHEMA(upload_item, upload_item_fields);

static const wire_field upload_part_item_fields[] = {
    WIRE_NESTED(upload_part_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_FIELD(upload_part_item, upload, WIRE_BINARY),
    WIRE_FIELD(upload_part_item, part, WIRE_U64),
    WIRE_FIELD(upload_part_item, crc32c, WIRE_U32),
    WIRE_NESTED(upload_part_item, extents, WIRE_LIST, &extent_schema),
};
static const wire_schema upload_part_item_schema =
    WIRE_SCHEMA(upload_part_item, upload_part_item_fields);

static const wire_field upload_commit_item_fields[] = {
    WIRE_NESTED(upload_commit_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_FIELD(upload_commit_item, upload, WIRE_BINARY),
    WIRE_FIELD(upload_commit_item, parts, WIRE_U64),
    WIRE_NESTED(upload_commit_item, name, WIRE_STRUCT, &naming_schema),
    WIRE_FIELD(upload_commit_item, crc32c, WIRE_OPTIONAL_INT),
};
static const wire_schema upload_commit_item_schema =
    WIRE_SCHEMA(upload_commit_item, upload_commit_item_fields);

static const wire_field chosen_part_fields[] = {
    WIRE_FIELD(chosen_part, part, WIRE_U64),
    WIRE_FIELD(chosen_part, version, WIRE_BINARY),
};
static const wire_schema chosen_part_schema = WIRE_SCHEMA(chosen_part, chosen_part_fields);

static const wire_field multipart_complete_item_fields[] = {
    WIRE_NESTED(multipart_complete_item, stamp, WIRE_STRUCT, &change_stamp_schema),
    WIRE_NESTED(multipart_complete_item, name, WIRE_STRUCT, &naming_schema),
    WIRE_NESTED(multipart_complete_item, chosen, WIRE_LIST, &chosen_part_schema),
    WIRE_FIELD(multipart_complete_item, crc32c, WIRE_OPTIONAL_INT),
};
static const wire_schema multipart_complete_item_schema =
    WIRE_SCHEMA(multipart_complete_item, multipart_complete_item_fields);

const operation op_lookup = {"lookup", &lookup_item_schema, &lookup_result_schema,
                             .staggered = true};
const operation op_layout = {"layout", &layout_item_schema, &layout_result_schema, .alone = true};
const operation op_list = {"list", &list_item_schema, &list_result_schema, .alone = true};
const operation op_list_keys = {"list_keys", &list_item_schema, &list_result_schema, .alone = true};
const operation op_list_multiparts = {"list_multiparts", &list_item_schema, &list_result_schema,
                                      .alone = true};
const operation op_list_parts = {"list_parts", &list_item_schema, &list_result_schema,
                                 .alone = true};
const operation op_trash_list = {"trash_list", &list_item_schema, &list_result_schema,
                                 .alone = true};
const operation op_session = {"session", &wire_empty, &session_result_schema, .alone = false};
const operation op_commit = {"commit", &commit_item_schema, &change_result_schema, .alone = false,
                             .staggered = true};
const operation op_mkdir = {"mkdir", &naming_item_schema, &change_result_schema, .alone = false};
const operation op_set_attributes = {"set_attributes", &naming_item_schema, &change_result_schema,
                                     .alone = false};
const operation op_rename = {"rename", &rename_item_schema, &change_result_schema, .alone = false};
const operation op_remove = {"remove", &remove_item_schema, &change_result_schema, .alone = false};
const operation op_upload_begin = {"upload_begin", &naming_item_schema, &change_result_schema,
                                   .alone = false};
const operation op_upload_part = {"upload_part", &upload_part_item_schema, &change_result_schema,
                                  .alone = false};
const operation op_upload_commit = {"upload_commit", &upload_commit_item_schema,
                                    &change_result_schema, .alone = false};
const operation op_upload_abort = {"upload_abort", &upload_item_schema, &change_result_schema,
                                   .alone = false};
const operation op_upload_renew = {"upload_renew", &upload_item_schema, &change_result_schema,
                                   .alone = false};
const operation op_remove_marker = {"remove_marker", &naming_item_schema, &change_result_schema,
                                    .alone = false};
const operation op_trash_restore = {"trash_restore", &restore_item_schema, &change_result_schema,
                                    .alone = false};
const operation op_trash_empty = {"trash_empty", &stamp_item_schema, &change_result_schema,
                                  .alone = false};
const operation op_multipart_begin = {"multipart_begin", &naming_item_schema, &change_result_schema,
                                      .alone = false};
const operation op_multipart_complete = {"multipart_complete", &multipart_complete_item_schema,
                                         &change_result_schema, .alone = false};
const operation op_multipart_abort = {"multipart_abort", &naming_item_schema, &change_result_schema,
                                      .alone = false};

void id_to_text(bytes id, char text[SHOAL_ID_TEXT_SIZE])
{
    text[0] = '\0';
    if (id.size == ID_SIZE)
        sodium_bin2hex(text, SHOAL_ID_TEXT_SIZE, id.data, id.size);
}

bool id_from_text(const char *text, uint8_t id[ID_SIZE])
{
    size_t size = strnlen(text, SHOAL_ID_TEXT_SIZE);
    return size == SHOAL_ID_TEXT_SIZE - 1 &&
           sodium_hex2bin(id, ID_SIZE, text, size, NULL, NULL, NULL) == 0;
}

shoal_status attributes_check(text_pairs attributes, shoal_error *error)
{
    if (attributes.count > ATTRIBUTES_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "%zu attributes are over the limit of %d",
                         attributes.count, ATTRIBUTES_MAX);
    size_t size = 0;
    for (size_t i = 0; i < attributes.count; i++) {
        text_pair pair = attributes.items[i];
        size += pair.name.size + pair.value.size;
        if (size > ATTRIBUTE_BYTES_MAX)
            return error_set(error, SHOAL_TOO_LARGE,
                             "the attributes are over the limit of %d bytes", ATTRIBUTE_BYTES_MAX);
        if (pair.name.size == 0 || !pair.value.data)
            return error_set(error, SHOAL_INVALID, "an attribute needs a name and a value");
        if (memchr(pair.name.data, 0, pair.name.size) ||
            memchr(pair.value.data, 0, pair.value.size))
            return error_set(error, SHOAL_INVALID, "attribute %s holds a NUL byte",
                             text_quote(pair.name).text);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (bytes_equal(attributes.items[earlier].name, pair.name))
                return error_set(error, SHOAL_INVALID, "attribute %s is given twice",
                                 text_quote(pair.name).text);
    }
    return SHOAL_OK;
}
