#include "broker/zeromq/reply.h"

#include "src/protocol/names.h"

enum { USUAL_REPLY_BYTES = 192 };

typedef struct {
    bytes type;
    uint64_t size;
    int64_t mtime_ns;
    bytes version;
    uint32_t crc32c;
    text_pairs attributes;
} shown_info;

static const wire_field shown_info_fields[] = {
    WIRE_FIELD(shown_info, type, WIRE_TEXT),    WIRE_FIELD(shown_info, size, WIRE_U64),
    WIRE_FIELD(shown_info, mtime_ns, WIRE_I64), WIRE_FIELD(shown_info, version, WIRE_TEXT),
    WIRE_FIELD(shown_info, crc32c, WIRE_U32),   WIRE_FIELD(shown_info, attributes, WIRE_PAIRS),
};

static const wire_schema shown_info_schema = WIRE_SCHEMA(shown_info, shown_info_fields);

static void put_text(buffer *out, const char *name, const char *value)
{
    wire_put_text(out, bytes_of(name));
    wire_put_text(out, bytes_of(value));
}

static void put_number(buffer *out, const char *name, uint64_t value)
{
    wire_put_text(out, bytes_of(name));
    wire_put_number(out, value);
}

static void begin(buffer *out, const msgpack_object *id, bool ok, size_t members)
{
    out->size = 0;
    buffer_reserve(out, USUAL_REPLY_BYTES);
    wire_put_map(out, members + (id ? 2 : 1));
    if (id) {
        wire_put_text(out, bytes_of("id"));
        wire_put_any(out, id);
    }
    wire_put_text(out, bytes_of("ok"));
    wire_put_bool(out, ok);
}

void reply_begin(buffer *out, const msgpack_object *id, size_t members)
{
    begin(out, id, true, members);
}

/* A directory adds `files`, and a link `target`. */
static size_t info_members(const shoal_info *info)
{
    return COUNT_OF(shown_info_fields) + (info->type != SHOAL_FILE);
}

static void put_info(buffer *out, const shoal_info *info)
{
    static const char *const type_names[] = {
        [SHOAL_FILE] = "file", [SHOAL_DIRECTORY] = "dir", [SHOAL_LINK] = "link"};
    text_pair pairs[ATTRIBUTES_MAX];
    size_t count = MIN(info->attribute_count, COUNT_OF(pairs));
    for (size_t i = 0; i < count; i++)
        pairs[i] =
            (text_pair){bytes_of(info->attributes[i].name), bytes_of(info->attributes[i].value)};
    shown_info shown = {
        .type = bytes_of(type_names[info->type]),
        .size = info->size,
        .mtime_ns = info->mtime_ns,
        .version = bytes_of(info->version),
        .crc32c = info->crc32c,
        .attributes = {pairs, count},
    };
    wire_put_members(out, NULL, &shown_info_schema, &shown);
    if (info->type == SHOAL_DIRECTORY)
        put_number(out, "files", info->files);
    if (info->type == SHOAL_LINK)
        put_text(out, "target", info->target);
}

static void put_page(buffer *out, const shoal_result *page)
{
    wire_put_text(out, bytes_of("entries"));
    wire_put_array(out, page->entry_count);
    for (size_t i = 0; i < page->entry_count; i++) {
        const shoal_info *entry = &page->entries[i];
        wire_put_map(out, 1 + info_members(entry));
        put_text(out, "name", entry->name);
        put_info(out, entry);
    }
    put_text(out, "next", page->next);
}

void reply_success(buffer *out, const msgpack_object *id, reply_kind gives,
                   const shoal_result *result, uint64_t length)
{
    const shoal_info *info = &result->info;
    switch (gives) {
    case GIVES_WRITTEN:
    case GIVES_PART:
        reply_begin(out, id, gives == GIVES_WRITTEN ? 3 : 2);
        put_number(out, "size", info->size);
        put_number(out, "crc32c", info->crc32c);
        if (gives == GIVES_WRITTEN)
            put_text(out, "version", info->version);
        break;
    case GIVES_UPLOAD:
        reply_begin(out, id, 1);
        put_text(out, "upload", result->upload);
        break;
    case GIVES_INFO:
    case GIVES_BYTES:
        reply_begin(out, id, info_members(info) + (gives == GIVES_BYTES));
        put_info(out, info);
        if (gives == GIVES_BYTES)
            put_number(out, "length", length);
        break;
    case GIVES_ENTRIES:
        reply_begin(out, id, 2);
        put_page(out, result);
        break;
    default:
        reply_begin(out, id, 0);
    }
}

void reply_failure(buffer *out, const msgpack_object *id, shoal_status status, const char *message)
{
    begin(out, id, false, 2);
    put_text(out, "error", shoal_status_name(status));
    put_text(out, "message", message);
}

void reply_ask_again(buffer *out)
{
    begin(out, NULL, false, 3);
    put_text(out, "error", shoal_status_name(SHOAL_BUSY));
    put_text(out, "message", "it did not fit in this reply: ask for it again");
    wire_put_text(out, bytes_of("again"));
    wire_put_bool(out, true);
}

void reply_refuse(request *incoming, const msgpack_object *id, const shoal_error *error)
{
    buffer header = {0};
    reply_failure(&header, id, error->status, error->message);
    request_reply(incoming, &header, 0, NULL);
}
