#include "broker/zeromq/commands.h"

#include "src/base/text.h"
#include "src/protocol/names.h"

static const wire_field fields[] = {
    [FIELD_OP] = WIRE_FIELD(arguments, op, WIRE_TEXT),
    [FIELD_ID] = WIRE_FIELD(arguments, id, WIRE_ANY),
    [FIELD_TIMEOUT_MS] = WIRE_FIELD(arguments, timeout_ms, WIRE_U64),
    [FIELD_TOKEN] = WIRE_FIELD(arguments, token, WIRE_BINARY),
    [FIELD_PATH] = WIRE_FIELD(arguments, path, WIRE_TEXT),
    [FIELD_TO] = WIRE_FIELD(arguments, to, WIRE_TEXT),
    [FIELD_TARGET] = WIRE_FIELD(arguments, target, WIRE_TEXT),
    [FIELD_OVERWRITE] = WIRE_FIELD(arguments, overwrite, WIRE_BOOL),
    [FIELD_RECURSIVE] = WIRE_FIELD(arguments, recursive, WIRE_BOOL),
    [FIELD_IF_VERSION] = WIRE_FIELD(arguments, if_version, WIRE_TEXT),
    [FIELD_ATTRIBUTES] = WIRE_FIELD(arguments, attributes, WIRE_PAIRS),
    [FIELD_MTIME_NS] = WIRE_FIELD(arguments, mtime_ns, WIRE_I64),
    [FIELD_CRC32C] = WIRE_FIELD(arguments, crc32c, WIRE_U32),
    [FIELD_OFFSET] = WIRE_FIELD(arguments, offset, WIRE_U64),
    [FIELD_LENGTH] = WIRE_FIELD(arguments, length, WIRE_U64),
    [FIELD_AFTER] = WIRE_FIELD(arguments, after, WIRE_TEXT),
    [FIELD_LIMIT] = WIRE_FIELD(arguments, limit, WIRE_U64),
    [FIELD_UPLOAD] = WIRE_FIELD(arguments, upload, WIRE_TEXT),
    [FIELD_PART] = WIRE_FIELD(arguments, part, WIRE_U64),
    [FIELD_PARTS] = WIRE_FIELD(arguments, parts, WIRE_U64),
    [FIELD_FILES] = WIRE_FIELD(arguments, files, WIRE_ANY),
    [FIELD_SIZE] = WIRE_FIELD(arguments, size, WIRE_U64),
};

const wire_schema arguments_schema = WIRE_SCHEMA(arguments, fields);

#define BIT(which) (UINT64_C(1) << (which))

#define ENVELOPE (BIT(FIELD_OP) | BIT(FIELD_ID) | BIT(FIELD_TIMEOUT_MS))
#define PATH BIT(FIELD_PATH)
#define UPLOAD BIT(FIELD_UPLOAD)
#define CONDITIONS (BIT(FIELD_OVERWRITE) | BIT(FIELD_IF_VERSION))
#define METADATA (BIT(FIELD_ATTRIBUTES) | BIT(FIELD_MTIME_NS))
#define NEW_FILE (CONDITIONS | METADATA | BIT(FIELD_CRC32C))
#define RANGE (BIT(FIELD_OFFSET) | BIT(FIELD_LENGTH) | BIT(FIELD_IF_VERSION))

/* Every command also takes ENVELOPE, and every change takes a token. */
const command broker_commands[] = {
    {"get", SHOAL_OPEN, ACCESS_READER, GIVES_BYTES, PATH, .optional = RANGE},
    {"put", SHOAL_PUT, ACCESS_WRITER, GIVES_WRITTEN, PATH, NEW_FILE, .takes_data = true},
    {"stat", SHOAL_STAT, ACCESS_READER, GIVES_INFO, .required = PATH},
    {"list", SHOAL_LIST, ACCESS_READER, GIVES_ENTRIES, PATH,
     .optional = BIT(FIELD_AFTER) | BIT(FIELD_LIMIT) | BIT(FIELD_RECURSIVE)},
    {"mkdir", SHOAL_MKDIR, ACCESS_WRITER, GIVES_NOTHING, PATH, .optional = METADATA},
    {"symlink", SHOAL_SYMLINK, ACCESS_WRITER, GIVES_NOTHING, PATH | BIT(FIELD_TARGET),
     .optional = CONDITIONS | METADATA},
    {"set_attributes", SHOAL_SET_ATTRIBUTES, ACCESS_WRITER, GIVES_NOTHING,
     PATH | BIT(FIELD_ATTRIBUTES), .optional = BIT(FIELD_MTIME_NS) | BIT(FIELD_IF_VERSION)},
    {"rename", SHOAL_RENAME, ACCESS_WRITER, GIVES_NOTHING, PATH | BIT(FIELD_TO),
     .optional = CONDITIONS},
    {"remove", SHOAL_REMOVE, ACCESS_WRITER, GIVES_NOTHING, PATH,
     .optional = BIT(FIELD_RECURSIVE) | BIT(FIELD_IF_VERSION)},
    {"get_many", SHOAL_OPEN, ACCESS_READER, GIVES_BYTES, PATH, RANGE, .batch = true},
    {"put_many", SHOAL_PUT, ACCESS_WRITER, GIVES_WRITTEN, PATH | BIT(FIELD_SIZE), NEW_FILE,
     .takes_data = true, .batch = true},
    {"upload_begin", SHOAL_UPLOAD_BEGIN, ACCESS_WRITER, GIVES_UPLOAD, PATH, .optional = CONDITIONS},
    {"upload_part", SHOAL_UPLOAD_PART, ACCESS_WRITER, GIVES_PART, UPLOAD | BIT(FIELD_PART),
     BIT(FIELD_CRC32C), .takes_data = true},
    {"upload_commit", SHOAL_UPLOAD_COMMIT, ACCESS_WRITER, GIVES_WRITTEN,
     UPLOAD | BIT(FIELD_PARTS) | PATH, .optional = NEW_FILE},
    {"upload_abort", SHOAL_UPLOAD_ABORT, ACCESS_WRITER, GIVES_NOTHING, .required = UPLOAD},
    {"upload_renew", SHOAL_UPLOAD_RENEW, ACCESS_WRITER, GIVES_NOTHING, .required = UPLOAD},
    {"status", .access = ACCESS_READER, .gives = GIVES_STATUS},
};
const size_t broker_command_count = COUNT_OF(broker_commands);

/* ---- Decoding -------------------------------------------------------------------------------- */

static bytes text_of(const msgpack_object *value)
{
    if (value->type == MSGPACK_OBJECT_STR)
        return bytes_at(value->via.str.ptr, value->via.str.size);
    if (value->type == MSGPACK_OBJECT_BIN)
        return bytes_at(value->via.bin.ptr, value->via.bin.size);
    return bytes_at(NULL, 0);
}

const msgpack_object *header_member(const msgpack_object *map, const char *name)
{
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        if (bytes_equal(text_of(&map->via.map.ptr[i].key), bytes_of(name)))
            return &map->via.map.ptr[i].val;
    }
    return NULL;
}

/* Before the other fields, so that a command from a later version is not blamed on one of them. */
static shoal_status find_command(const msgpack_object *header, const command **found,
                                 shoal_error *error)
{
    const msgpack_object *op = header_member(header, "op");
    bytes name = op ? text_of(op) : bytes_at(NULL, 0);
    if (!name.data)
        return error_set(error, SHOAL_INVALID, "a request needs 'op', a string such as 'get'");
    for (size_t i = 0; i < broker_command_count; i++) {
        if (bytes_equal(name, bytes_of(broker_commands[i].name))) {
            *found = &broker_commands[i];
            return SHOAL_OK;
        }
    }
    return error_set(error, SHOAL_INVALID, "unknown op %s", text_quote(name).text);
}

static shoal_status check_fields(const command *self, uint64_t present, uint64_t required,
                                 uint64_t optional, shoal_error *error)
{
    if (self->access == ACCESS_WRITER)
        optional |= BIT(FIELD_TOKEN);
    uint64_t extra = present & ~(required | optional);
    if (extra)
        return error_set(error, SHOAL_INVALID, "%s does not take '%s'", self->name,
                         fields[__builtin_ctzll(extra)].name);
    uint64_t missing = required & ~present;
    if (missing)
        return error_set(error, SHOAL_INVALID, "%s needs '%s'", self->name,
                         fields[__builtin_ctzll(missing)].name);
    return SHOAL_OK;
}

static shoal_status decode_map(const msgpack_object *map, arena *memory, arguments *out,
                               shoal_error *error)
{
    uint64_t present = 0;
    shoal_status status =
        wire_get_named(map, NULL, &arguments_schema, memory, out, &present, error);
    out->present = present;
    return status;
}

/* libshoal takes zero in these for "the default", which is not what the sender said. */
static shoal_status check_values(const arguments *given, shoal_error *error)
{
    if (arguments_have(given, FIELD_TIMEOUT_MS) && given->timeout_ms == 0)
        return error_set(error, SHOAL_INVALID, "'timeout_ms' must be at least 1");
    if (arguments_have(given, FIELD_LIMIT) && given->limit == 0)
        return error_set(error, SHOAL_INVALID, "'limit' must be at least 1");
    if (arguments_have(given, FIELD_TOKEN) &&
        (given->token.size == 0 || given->token.size > TOKEN_MAX))
        return error_set(error, SHOAL_INVALID, "'token' must have from 1 to %d bytes", TOKEN_MAX);
    return SHOAL_OK;
}

static shoal_status check_files(const msgpack_object *files, shoal_error *error)
{
    if (files->type != MSGPACK_OBJECT_ARRAY)
        return error_set(error, SHOAL_INVALID, "'files' must be an array");
    if (files->via.array.size > BATCH_FILES_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a batch holds at most %d files, and this has %u",
                         BATCH_FILES_MAX, files->via.array.size);
    return SHOAL_OK;
}

shoal_status command_decode(request *incoming, const msgpack_object *header, const command **found,
                            arguments *out, shoal_error *error)
{
    shoal_status status = find_command(header, found, error);
    if (status != SHOAL_OK)
        return status;
    const command *self = *found;
    status = request_permit(incoming, self->access, self->name, error);
    if (status == SHOAL_OK)
        status = decode_map(header, &incoming->memory, out, error);
    if (status == SHOAL_OK && self->batch)
        status = check_fields(self, out->present, BIT(FIELD_FILES), ENVELOPE, error);
    else if (status == SHOAL_OK)
        status = check_fields(self, out->present, self->required, self->optional | ENVELOPE, error);
    if (status == SHOAL_OK && self->batch)
        status = check_files(&out->files, error);
    return status == SHOAL_OK ? check_values(out, error) : status;
}

shoal_status command_decode_file(const command *self, const msgpack_object *file, arena *memory,
                                 arguments *out, shoal_error *error)
{
    *out = (arguments){.path = text_of(file), .present = PATH};
    shoal_status status = out->path.data ? SHOAL_OK : decode_map(file, memory, out, error);
    if (status == SHOAL_OK)
        status = check_fields(self, out->present, self->required, self->optional, error);
    return status == SHOAL_OK ? check_values(out, error) : status;
}

/* ---- Into libshoal's terms ------------------------------------------------------------------- */

/* Makes C strings, and remembers a field that could not be one. */
typedef struct {
    arena *memory;
    const char *with_nul;
} terminator;

static const char *terminate(terminator *self, bytes text, field which)
{
    if (!text.data)
        return NULL;
    if (memchr(text.data, 0, text.size))
        self->with_nul = fields[which].name;
    return (const char *)arena_copy(self->memory, text).data;
}

static const shoal_attribute *terminate_attributes(terminator *self, text_pairs pairs)
{
    if (pairs.count == 0)
        return NULL;
    shoal_attribute *made = arena_new(self->memory, pairs.count * sizeof *made);
    for (size_t i = 0; i < pairs.count; i++) {
        made[i].name = terminate(self, pairs.items[i].name, FIELD_ATTRIBUTES);
        made[i].value = terminate(self, pairs.items[i].value, FIELD_ATTRIBUTES);
    }
    return made;
}

static const void *keep_if_given(const arguments *given, field which, size_t size, arena *memory)
{
    if (!arguments_have(given, which))
        return NULL;
    return memcpy(arena_new(memory, size), (const char *)given + fields[which].offset, size);
}

shoal_status command_to_call(const command *self, const arguments *given, arena *memory,
                             shoal_request *out, shoal_error *error)
{
    shoal_status status = attributes_check(given->attributes, error);
    if (status != SHOAL_OK)
        return status;
    terminator strings = {.memory = memory};
    *out = (shoal_request){
        .op = self->op,
        .overwrite = given->overwrite,
        .recursive = given->recursive,
        .attribute_count = given->attributes.count,
        .limit = (uint32_t)MIN(given->limit, LIST_LIMIT_MAX),
        .part = given->part,
        .parts = given->parts,
        .token = given->token.data,
        .token_size = given->token.size,
    };
    out->path = terminate(&strings, given->path, FIELD_PATH);
    out->to = given->target.data ? terminate(&strings, given->target, FIELD_TARGET)
                                 : terminate(&strings, given->to, FIELD_TO);
    out->if_version = terminate(&strings, given->if_version, FIELD_IF_VERSION);
    out->after = terminate(&strings, given->after, FIELD_AFTER);
    out->upload = terminate(&strings, given->upload, FIELD_UPLOAD);
    out->attributes = terminate_attributes(&strings, given->attributes);
    out->mtime_ns = keep_if_given(given, FIELD_MTIME_NS, sizeof given->mtime_ns, memory);
    out->crc32c = keep_if_given(given, FIELD_CRC32C, sizeof given->crc32c, memory);
    if (strings.with_nul)
        return error_set(error, SHOAL_INVALID, "'%s' must not hold a NUL byte", strings.with_nul);
    return SHOAL_OK;
}
