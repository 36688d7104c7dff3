#include "broker/http/internal.h"

#include <assert.h>
#include <ctype.h>
#include <strings.h>

/* libmicrohttpd sends one block for each connection in a run, so large ones need fewer runs. */
enum { SMALL_BLOCK_BYTES = 64 << 10, LARGE_BLOCK_BYTES = 1 << 20 };

static bool is_token(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && !strchr("!#$%&'*+.^_`|~", *at))
            return false;
    return *name != 0;
}

void http_set_header(http_exchange *self, const char *name, const char *value)
{
    if (!is_token(name))
        return;
    /* libmicrohttpd refuses an empty value, and the client trims the space. */
    char *clean = (char *)http_keep(self, bytes_of(*value ? value : " "));
    for (char *at = clean; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';
    http_field added = {http_keep(self, bytes_of(name)), clean};
    buffer_append(&live(self)->reply_headers, bytes_at(&added, sizeof added));
}

void http_mark_headers(http_exchange *self)
{
    live(self)->marked_bytes = live(self)->reply_headers.size;
}

void http_reset_headers(http_exchange *self)
{
    live(self)->reply_headers.size = live(self)->marked_bytes;
}

static bool is_replaced(const http_field *field, const http_field *end)
{
    for (const http_field *later = field + 1; later < end; later++)
        if (strcasecmp(later->name, field->name) == 0)
            return true;
    return false;
}

static void hand_over(live_exchange *self, unsigned status, struct MHD_Response *response)
{
    assert(!self->replied);
    self->replied = true;
    self->reader = NULL;
    self->status = status;
    self->response = memory_require(response);
    const http_field *fields = (const void *)self->reply_headers.data;
    size_t count = self->reply_headers.size / sizeof *fields;
    for (size_t i = 0; i < count; i++)
        if (!is_replaced(&fields[i], fields + count))
            MHD_add_response_header(response, fields[i].name, fields[i].value);
    exchange_resume(self);
    exchange_let_go(self);
}

void http_reply(http_exchange *self, unsigned status, const char *content_type, bytes body)
{
    live(self)->moved_bytes += body.size;
    if (content_type)
        http_set_header(self, "Content-Type", content_type);
    hand_over(live(self), status,
              MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY));
}

static ssize_t pull(void *exchange, uint64_t position, char *out, size_t room)
{
    (void)position;
    live_exchange *self = exchange;
    ssize_t size = self->source ? self->source(self->source_context, (uint8_t *)out, room)
                                : HTTP_SOURCE_FAILED;
    switch (size) {
    case HTTP_SOURCE_WAITING:
        exchange_suspend(self);
        return 0;
    case HTTP_SOURCE_ENDED:
        return MHD_CONTENT_READER_END_OF_STREAM;
    case HTTP_SOURCE_FAILED:
        return MHD_CONTENT_READER_END_WITH_ERROR;
    default:
        self->moved_bytes += (size_t)size;
        return size;
    }
}

void http_reply_stream(http_exchange *exchange, unsigned status, uint64_t size_bytes,
                       http_body_source *source, void *context)
{
    live_exchange *self = live(exchange);
    self->source = source;
    self->source_context = context;
    size_t block_bytes = source ? MIN(MAX(size_bytes, 1), LARGE_BLOCK_BYTES) : 1;
    if (block_bytes > SMALL_BLOCK_BYTES && !http_borrow_memory(exchange, block_bytes))
        block_bytes = SMALL_BLOCK_BYTES;
    hand_over(self, status,
              MHD_create_response_from_callback(size_bytes, block_bytes, pull, self, NULL));
}

void http_resume_reply(http_exchange *self)
{
    exchange_resume(live(self));
}
