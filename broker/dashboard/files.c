#include "broker/dashboard/files.h"

#include "broker/dashboard/answer.h"
#include "broker/http/download.h"
#include "broker/http/syntax.h"
#include "broker/s3/metadata.h"
#include "src/base/clock.h"
#include "src/base/text.h"

#include <microhttpd.h>

enum {
    PAGE_ENTRIES = 100,
    PATIENCE_MS = 5000, /* a person is waiting, and the page gives up after 8 s */
};

/* Lives in its exchange's memory. */
typedef struct {
    http_exchange *exchange;
    const char *path; /* once walk_path() has tidied it, the root is "" */
    json_t *found;
} visit;

/* ---- Paths ----------------------------------------------------------------------------------- */

static void release_visit(void *context)
{
    json_decref(((visit *)context)->found);
}

static void begin(http_exchange *exchange, shoal_op op, shoal_callback *done)
{
    const char *given = http_parameter(exchange, "path");
    visit *self = arena_new(&exchange->memory, sizeof *self);
    *self = (visit){.exchange = exchange, .path = given ? given : "/"};
    http_on_end(exchange, release_visit, self);
    http_call(exchange, &(shoal_request){.op = op, .path = self->path, .timeout_ms = PATIENCE_MS},
              done, self);
}

static const char *name_in(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Takes `text`. */
static json_t *string_from(buffer *text)
{
    json_t *string = json_stringn(text->size ? (const char *)text->data : "", text->size);
    buffer_free(text);
    return string;
}

static json_t *readable(bytes text)
{
    buffer escaped = {0};
    text_escape(&escaped, text);
    return string_from(&escaped);
}

static json_t *encoded(bytes text)
{
    buffer escaped = {0};
    http_escape(&escaped, text, true);
    return string_from(&escaped);
}

/* The names on the way, down to the entry's own. It tidies the visit's path as it goes. */
static json_t *walk_path(visit *self)
{
    json_t *trail = json_array();
    char *tidy = arena_new(&self->exchange->memory, strlen(self->path) + sizeof "/");
    char *end = tidy;
    for (const char *at = self->path; *(at += strspn(at, "/"));) {
        size_t size = strcspn(at, "/");
        end = mempcpy(stpcpy(end, "/"), at, size);
        at += size;
        json_array_append_new(trail, readable(bytes_of(name_in(tidy))));
    }
    self->path = tidy;
    return trail;
}

/* ---- Describing ------------------------------------------------------------------------------ */

static const char *content_type_of(const char *path, const shoal_info *info)
{
    /* Many S3 tools store this for a file whose type they were not told. */
    const char *stored = s3_attribute(info, "content-type");
    return stored && !strstr(stored, "/octet-stream") ? stored : http_media_type(path);
}

static json_t *describe(const char *path, const shoal_info *info)
{
    static const char *const types[] = {
        [SHOAL_FILE] = "file", [SHOAL_DIRECTORY] = "dir", [SHOAL_LINK] = "link"};
    json_t *entry =
        json_pack("{so so ss sI sI sI}", "name", readable(bytes_of(name_in(path))), "path",
                  encoded(bytes_of(*path ? path : "/")), "type", types[info->type], "size",
                  (json_int_t)info->size, "files", (json_int_t)info->files, "mtime_ms",
                  (json_int_t)(info->mtime_ns / NS_PER_MS));
    if (info->type == SHOAL_FILE)
        json_object_set_new(entry, "content_type", readable(bytes_of(content_type_of(path, info))));
    if (info->target)
        json_object_set_new(entry, "target", readable(bytes_of(info->target)));
    return entry;
}

static json_t *attributes_of(const shoal_info *info)
{
    json_t *pairs = json_array();
    for (size_t i = 0; i < info->attribute_count; i++)
        json_array_append_new(pairs, json_pack("[oo]", readable(bytes_of(info->attributes[i].name)),
                                               readable(bytes_of(info->attributes[i].value))));
    return pairs;
}

/* Whether it did, and so has been answered. */
static bool has_failed(visit *self, const shoal_result *result)
{
    if (result->status == SHOAL_OK)
        return false;
    http_reset_headers(self->exchange);
    answer_failure(self->exchange, result->status, result->message);
    return true;
}

static void on_page(void *context, const shoal_result *result)
{
    visit *self = context;
    if (has_failed(self, result))
        return;
    json_t *entries = json_array();
    for (size_t i = 0; i < result->entry_count; i++) {
        const shoal_info *entry = &result->entries[i];
        const char *path = http_format(self->exchange, "%s/%s", self->path, entry->name);
        json_array_append_new(entries, describe(path, entry));
    }
    json_object_set_new(self->found, "entries", entries);
    if (result->next)
        json_object_set_new(self->found, "next", encoded(bytes_of(result->next)));
    answer_json(self->exchange, json_incref(self->found));
}

static void on_entry(void *context, const shoal_result *result)
{
    visit *self = context;
    if (has_failed(self, result))
        return;
    const shoal_info *info = &result->info;
    json_t *trail = walk_path(self);
    self->found = describe(self->path, info);
    json_object_update_new(self->found,
                           json_pack("{so ss so}", "trail", trail, "version", info->version,
                                     "attributes", attributes_of(info)));
    if (info->type != SHOAL_DIRECTORY) {
        answer_json(self->exchange, json_incref(self->found));
        return;
    }
    const shoal_request page = {.op = SHOAL_LIST,
                                .path = *self->path ? self->path : "/",
                                .after = http_parameter(self->exchange, "after"),
                                .limit = PAGE_ENTRIES,
                                .timeout_ms = PATIENCE_MS};
    http_call(self->exchange, &page, on_page, self);
}

void files_describe(void *context, http_exchange *exchange)
{
    (void)context;
    begin(exchange, SHOAL_STAT, on_entry);
}

/* ---- Sending --------------------------------------------------------------------------------- */

static void set_type_and_name(visit *self, const shoal_info *info)
{
    const char *content_type = content_type_of(self->path, info);
    bool shown = !http_parameter(self->exchange, "download") &&
                 bytes_starts_with(bytes_of(content_type), bytes_of("image/"));
    http_set_untrusted_type(self->exchange, shown ? content_type : "application/octet-stream");

    /* An image is saved too if it is opened by itself, since SVG is a document. <img> ignores it.
     */
    buffer header = {0};
    buffer_print(&header, "attachment; filename*=UTF-8''");
    http_escape(&header, bytes_of(name_in(self->path)), false);
    http_set_header(self->exchange, "Content-Disposition",
                    http_keep(self->exchange, buffer_bytes(&header)));
    buffer_free(&header);
}

static void on_unreadable(void *context, const shoal_result *result)
{
    has_failed(context, result);
}

static void on_opened(void *context, const shoal_result *result)
{
    visit *self = context;
    if (has_failed(self, result))
        return;
    set_type_and_name(self, &result->info);
    const http_download whole = {.file = result->file,
                                 .size_bytes = result->info.size,
                                 .failed = on_unreadable,
                                 .context = self};
    http_reply_file(self->exchange, MHD_HTTP_OK, &whole);
}

void files_send(void *context, http_exchange *exchange)
{
    (void)context;
    begin(exchange, SHOAL_OPEN, on_opened);
}
