#include "client/lib/request_args.h"

#include "src/base/text.h"
#include "src/protocol/path.h"

enum {
    READS_PATH = 1 << 0,
    READS_NEW_PATH = 1 << 1,
    READS_TARGET = 1 << 2,
    READS_DATA = 1 << 3,
    READS_ATTRIBUTES = 1 << 4,
    READS_RANGE = 1 << 5,
    READS_FILE = 1 << 6,
    READS_UPLOAD = 1 << 7,
    READS_CURSOR = 1 << 8,
    READS_TOKEN = 1 << 9,
    READS_ID = 1 << 10,
    READS_CHOSEN = 1 << 11,
    READS_OWNER_OF_PARTS = 1 << 12,
    READS_EVERY_PATH = 1 << 13,
};

static const unsigned fields_read[] = {
    [SHOAL_PUT] = READS_PATH | READS_ID | READS_DATA | READS_ATTRIBUTES | READS_TOKEN,
    [SHOAL_GET] = READS_PATH | READS_RANGE,
    [SHOAL_STAT] = READS_PATH,
    [SHOAL_LIST] = READS_PATH | READS_CURSOR,
    [SHOAL_MKDIR] = READS_PATH | READS_ATTRIBUTES | READS_TOKEN,
    [SHOAL_SYMLINK] = READS_PATH | READS_TARGET | READS_ATTRIBUTES | READS_TOKEN,
    [SHOAL_SET_ATTRIBUTES] = READS_PATH | READS_ATTRIBUTES | READS_TOKEN,
    [SHOAL_RENAME] = READS_PATH | READS_NEW_PATH | READS_TOKEN,
    [SHOAL_REMOVE] = READS_PATH | READS_TOKEN,
    [SHOAL_OPEN] = READS_PATH,
    [SHOAL_READ] = READS_FILE | READS_RANGE,
    [SHOAL_UPLOAD_BEGIN] = READS_PATH | READS_ID | READS_TOKEN,
    [SHOAL_UPLOAD_PART] = READS_UPLOAD | READS_DATA | READS_TOKEN,
    [SHOAL_UPLOAD_COMMIT] = READS_UPLOAD | READS_PATH | READS_ID | READS_ATTRIBUTES | READS_TOKEN,
    [SHOAL_UPLOAD_ABORT] = READS_UPLOAD | READS_TOKEN,
    [SHOAL_UPLOAD_RENEW] = READS_UPLOAD | READS_TOKEN,
    [SHOAL_TRASH_LIST] = READS_PATH | READS_ID | READS_CURSOR,
    [SHOAL_TRASH_RESTORE] = READS_PATH | READS_NEW_PATH | READS_ID | READS_TOKEN,
    [SHOAL_TRASH_EMPTY] = READS_EVERY_PATH | READS_TOKEN,
    [SHOAL_LIST_KEYS] = READS_PATH | READS_CURSOR,
    [SHOAL_REMOVE_MARKER] = READS_PATH | READS_TOKEN,
    [SHOAL_MULTIPART_BEGIN] = READS_PATH | READS_ATTRIBUTES | READS_TOKEN,
    [SHOAL_MULTIPART_COMPLETE] =
        READS_PATH | READS_ID | READS_CHOSEN | READS_ATTRIBUTES | READS_TOKEN,
    [SHOAL_MULTIPART_ABORT] = READS_PATH | READS_ID | READS_TOKEN,
    [SHOAL_LIST_MULTIPARTS] = READS_PATH | READS_ID | READS_CURSOR,
    [SHOAL_LIST_PARTS] = READS_OWNER_OF_PARTS | READS_ID | READS_CURSOR,
};

/* More than any `next` that a listing gives. */
enum { CURSOR_MAX = 4 * SHOAL_PATH_MAX };

shoal_status reserved_check(const uint64_t *words, size_t count, shoal_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] != 0)
            return error_set(error, SHOAL_INVALID, "`reserved` must be zero");
    return SHOAL_OK;
}

typedef struct {
    const shoal_request *in;
    request_args_scratch *scratch;
    request_args *out;
} parser;

static shoal_status missing(const char *field, shoal_error *error)
{
    return error_set(error, SHOAL_INVALID, "the request needs `%s`", field);
}

static shoal_status too_long(const char *field, int limit, shoal_error *error)
{
    return error_set(error, SHOAL_TOO_LARGE, "`%s` is longer than %d bytes", field, limit);
}

/* Text that is no ID becomes an empty one, which matches nothing. */
static bytes parse_id_text(const char *text, uint8_t room[ID_SIZE])
{
    return text ? bytes_at(room, id_from_text(text, room) ? ID_SIZE : 0) : (bytes){0};
}

static shoal_status parse_path(parser *self, shoal_error *error)
{
    if (!self->in->path)
        return missing("path", error);
    self->out->name.if_version = parse_id_text(self->in->if_version, self->scratch->version);
    self->out->name.as_object = self->in->as_object;
    self->out->name.overwrite = self->in->overwrite;
    return path_tidy(bytes_of(self->in->path), self->scratch->path, &self->out->name.path, error);
}

/* It has no path, and is ordered with the requests on all of them. */
static shoal_status parse_every_path(parser *self, shoal_error *error)
{
    (void)error;
    self->out->name.path = bytes_of("/");
    return SHOAL_OK;
}

static shoal_status parse_id(parser *self, shoal_error *error)
{
    const shoal_request *in = self->in;
    if (!in->id)
        return in->op == SHOAL_MULTIPART_COMPLETE || in->op == SHOAL_MULTIPART_ABORT
                   ? missing("id", error)
                   : SHOAL_OK;
    self->out->name.id = parse_id_text(in->id, self->scratch->id);
    self->out->name.part = in->part;
    return SHOAL_OK;
}

static shoal_status parse_owner_of_parts(parser *self, shoal_error *error)
{
    self->out->name.part = self->in->part;
    if (self->in->id)
        return parse_path(self, error);
    self->out->name.if_version = parse_id_text(self->in->if_version, self->scratch->version);
    return self->in->if_version ? SHOAL_OK : missing("id` or `if_version", error);
}

static shoal_status parse_chosen(parser *self, shoal_error *error)
{
    if (!self->in->chosen || self->in->chosen_count == 0)
        return missing("chosen", error);
    if (self->in->chosen_count > SHOAL_MULTIPART_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a multipart has at most %d parts",
                         SHOAL_MULTIPART_MAX);
    self->out->chosen.items = self->in->chosen;
    self->out->chosen.count = self->in->chosen_count;
    return SHOAL_OK;
}

static shoal_status parse_new_path(parser *self, shoal_error *error)
{
    if (!self->in->to)
        return self->in->op == SHOAL_RENAME ? missing("to", error) : SHOAL_OK;
    return path_tidy(bytes_of(self->in->to), self->scratch->to, &self->out->to, error);
}

static shoal_status parse_target(parser *self, shoal_error *error)
{
    self->out->to = bytes_of(self->in->to);
    if (self->out->to.size == 0)
        return missing("to", error);
    return self->out->to.size > SHOAL_PATH_MAX ? too_long("to", SHOAL_PATH_MAX, error) : SHOAL_OK;
}

static shoal_status parse_data(parser *self, shoal_error *error)
{
    if (!self->in->data && self->in->size > 0)
        return missing("data", error);
    if (self->in->op == SHOAL_UPLOAD_PART && self->in->size > SHOAL_PART_MAX)
        return too_long("data", SHOAL_PART_MAX, error);
    self->out->data = bytes_at(self->in->data, self->in->size);
    return SHOAL_OK;
}

static shoal_status parse_attributes(parser *self, shoal_error *error)
{
    const shoal_request *in = self->in;
    if (in->mtime_ns)
        self->out->name.mtime_ns = (optional_int){true, *in->mtime_ns};
    if (in->attribute_count == 0)
        return SHOAL_OK;
    if (!in->attributes)
        return missing("attributes", error);
    if (in->attribute_count > ATTRIBUTES_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "there are more than %d attributes",
                         ATTRIBUTES_MAX);
    for (size_t i = 0; i < in->attribute_count; i++) {
        shoal_attribute given = in->attributes[i];
        if (!given.name || !given.value)
            return error_set(error, SHOAL_INVALID, "an attribute's name or value is NULL");
        self->scratch->attributes[i] = (text_pair){bytes_of(given.name), bytes_of(given.value)};
    }
    self->out->name.attributes = (text_pairs){self->scratch->attributes, in->attribute_count};
    return attributes_check(self->out->name.attributes, error);
}

static shoal_status parse_range(parser *self, shoal_error *error)
{
    if (self->in->buffer && self->in->length == 0)
        return error_set(error, SHOAL_INVALID, "a request with `buffer` needs `length`");
    self->out->offset = self->in->offset;
    self->out->length = self->in->length;
    self->out->buffer = self->in->buffer;
    return SHOAL_OK;
}

static shoal_status parse_file(parser *self, shoal_error *error)
{
    self->out->file = self->in->file;
    return self->in->file ? SHOAL_OK : missing("file", error);
}

static shoal_status parse_upload(parser *self, shoal_error *error)
{
    if (!self->in->upload)
        return missing("upload", error);
    if (!id_from_text(self->in->upload, self->out->upload))
        return error_set(error, SHOAL_INVALID, "%s is not an upload ID",
                         text_quote(bytes_of(self->in->upload)).text);
    self->out->part = self->in->part;
    self->out->parts = self->in->parts;
    return SHOAL_OK;
}

static shoal_status parse_cursor(parser *self, shoal_error *error)
{
    self->out->after = bytes_of(self->in->after);
    self->out->limit = self->in->limit ? self->in->limit : LIST_LIMIT_DEFAULT;
    self->out->prefix = bytes_of(self->in->prefix);
    if (self->out->prefix.size > CURSOR_MAX)
        return too_long("prefix", CURSOR_MAX, error);
    return self->out->after.size > CURSOR_MAX ? too_long("after", CURSOR_MAX, error) : SHOAL_OK;
}

static shoal_status parse_token(parser *self, shoal_error *error)
{
    if (self->in->token_size == 0)
        return SHOAL_OK;
    if (!self->in->token)
        return missing("token", error);
    self->out->token = bytes_at(self->in->token, self->in->token_size);
    return self->in->token_size > TOKEN_MAX ? too_long("token", TOKEN_MAX, error) : SHOAL_OK;
}

static const struct {
    unsigned field;
    shoal_status (*parse)(parser *self, shoal_error *error);
} steps[] = {
    {READS_PATH, parse_path},
    {READS_NEW_PATH, parse_new_path},
    {READS_TARGET, parse_target},
    {READS_DATA, parse_data},
    {READS_RANGE, parse_range},
    {READS_ATTRIBUTES, parse_attributes},
    {READS_FILE, parse_file},
    {READS_UPLOAD, parse_upload},
    {READS_CURSOR, parse_cursor},
    {READS_TOKEN, parse_token},
    {READS_ID, parse_id},
    {READS_CHOSEN, parse_chosen},
    {READS_OWNER_OF_PARTS, parse_owner_of_parts},
    {READS_EVERY_PATH, parse_every_path},
};

shoal_status request_args_parse(const shoal_request *request, request_args_scratch *scratch,
                                request_args *out, shoal_error *error)
{
    if (!request)
        return error_set(error, SHOAL_INVALID, "the request is NULL");
    if (request->op < SHOAL_PUT || request->op >= COUNT_OF(fields_read))
        return error_set(error, SHOAL_INVALID, "%d is not an operation", (int)request->op);
    *out = (request_args){
        .op = request->op,
        .recursive = request->recursive,
        .to_trash = request->to_trash,
        .crc32c = {request->crc32c != NULL, request->crc32c ? *request->crc32c : 0},
        .read_up_to = request->op == SHOAL_OPEN ? request->read_up_to : 0,
        .scope = request->scope,
        .timeout_ms = request->timeout_ms,
    };
    parser state = {request, scratch, out};
    shoal_status status = reserved_check(request->reserved, COUNT_OF(request->reserved), error);
    for (size_t i = 0; i < COUNT_OF(steps) && status == SHOAL_OK; i++)
        if (fields_read[request->op] & steps[i].field)
            status = steps[i].parse(&state, error);
    return status;
}

void request_args_keep(request_args *self, arena *memory)
{
    bytes *texts[] = {&self->name.path, &self->name.if_version, &self->to,     &self->token,
                      &self->after,     &self->prefix,          &self->name.id};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i]->data)
            *texts[i] = arena_copy(memory, *texts[i]);

    size_t chosen_bytes = self->chosen.count * sizeof(shoal_part);
    if (chosen_bytes)
        self->chosen.items =
            memcpy(arena_new(memory, chosen_bytes), self->chosen.items, chosen_bytes);

    text_pairs *attributes = &self->name.attributes;
    if (attributes->count == 0)
        return;
    text_pair *kept = arena_new(memory, attributes->count * sizeof *kept);
    for (size_t i = 0; i < attributes->count; i++)
        kept[i] = (text_pair){arena_copy(memory, attributes->items[i].name),
                              arena_copy(memory, attributes->items[i].value)};
    attributes->items = kept;
}
