#include "broker/http/download.h"

#include "broker/http/read_ahead.h"
#include "broker/http/syntax.h"
#include "src/base/log.h"

/* In a download this large, the bytes in hand are not worth splitting a chunk for: only a whole
 * one can be read from a DataNode's file. */
enum { START_AFRESH_BYTES = 16 << 20 };

typedef struct {
    http_exchange *exchange;
    unsigned status;
    http_download what;
    read_ahead *rest;
    bool broken;
} download;

static ssize_t pull(void *context, uint8_t *out, size_t room)
{
    download *self = context;
    bytes *start = &self->what.start;
    bytes ready = start->size > 0 ? *start : read_ahead_peek(self->rest);
    if (ready.size == 0)
        return self->broken ? HTTP_SOURCE_FAILED : HTTP_SOURCE_WAITING;
    size_t size = MIN(ready.size, room);
    memcpy(out, ready.data, size);
    if (start->size > 0)
        *start = bytes_slice(*start, size, start->size - size);
    else
        read_ahead_consume(self->rest, size);
    return (ssize_t)size;
}

/* The head waits for the first read, so that a file that cannot be read gets a proper error. */
static void on_read(void *context, const shoal_result *result)
{
    download *self = context;
    self->broken = result->status != SHOAL_OK;
    if (http_has_replied(self->exchange)) {
        if (self->broken && !http_is_abandoned(self->exchange))
            log_warning("a download was cut short: %s", result->message);
        http_resume_reply(self->exchange);
    } else if (self->broken) {
        self->what.failed(self->what.context, result);
    } else if (read_ahead_peek(self->rest).size > 0) {
        http_reply_stream(self->exchange, self->status, self->what.size_bytes, pull, self);
    }
}

void http_reply_file(http_exchange *exchange, unsigned status, const http_download *what)
{
    bool head_only = http_is_head(exchange);
    if (head_only || what->start.size == what->size_bytes) {
        shoal_file_close(&(shoal_file *){what->file});
        if (head_only)
            http_reply_stream(exchange, status, what->size_bytes, NULL, NULL);
        else
            http_reply(exchange, status, NULL, what->start);
        return;
    }
    download *self = arena_new(&exchange->memory, sizeof *self);
    *self = (download){exchange, status, *what};
    bytes start = what->size_bytes < START_AFRESH_BYTES ? what->start : (bytes){0};
    self->what.start = arena_copy(&exchange->memory, start);
    self->rest = read_ahead_start(exchange, what->file, what->offset + start.size,
                                  what->size_bytes - start.size, on_read, self);
}

/* Browsers go by the last type of a list, and take any that ends in "+xml" for a document. */
static bool is_recording(const char *content_type)
{
    bytes type = bytes_of(content_type);
    return (http_skip(&type, "audio/") || http_skip(&type, "video/")) &&
           !strpbrk(content_type, ",+");
}

/* NULL for none. A sandboxed document has an origin of its own and no scripts. */
static const char *policy_for(const char *content_type)
{
    /* Browsers will not show one in a sandbox, and their viewers give it no access to the origin.
     */
    if (strcmp(content_type, "application/pdf") == 0)
        return NULL;
    /* Chromium's player fetches the file again, which it may not do from another origin. */
    return is_recording(content_type) ? "sandbox allow-same-origin" : "sandbox";
}

void http_set_untrusted_type(http_exchange *exchange, const char *content_type)
{
    http_set_header(exchange, "Content-Type", content_type);
    http_set_header(exchange, "X-Content-Type-Options", "nosniff");
    const char *policy = policy_for(content_type);
    if (policy)
        http_set_header(exchange, "Content-Security-Policy", policy);
}
