/*
 * One HTTP request and its reply, as a handler sees them.
 *
 * An exchange belongs to one of the server's threads, where all of its callbacks run, so nothing
 * here locks and nothing may block. Its handler replies exactly once, at once or from a callback,
 * even if the client has gone meanwhile. The exchange lasts until that reply has been sent and
 * every call made through it has ended.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/buffer.h"
#include "src/base/error.h"
#include "src/net/loop.h"

typedef struct {
    const char *name;
    const char *value;
} http_field;

typedef struct {
    http_field *items;
    size_t count;
} http_fields;

#define HTTP_SIZE_UNKNOWN UINT64_MAX

typedef struct {
    const char *method;
    const char *target;  /* the path and query as they were sent */
    const char *path;    /* decoded. NULL if the target has a bad escape or an escaped NUL */
    http_fields query;   /* decoded, in order. A parameter with no '=' has the value "" */
    http_fields headers; /* names in lower case; the values of a repeated one joined by commas */
    uint64_t body_bytes; /* 0 with no body, and HTTP_SIZE_UNKNOWN for a chunked one */
    bool encrypted;
    bool unmetered; /* set by the handler, to leave it out of the broker's rates */

    arena memory;  /* lasts as long as the exchange */
    loop *events;  /* its thread's. Another thread gets back to it with loop_post() */
    shoal *client; /* its thread's. Use it through http_call() */
} http_exchange;

typedef void http_handler(void *context, http_exchange *exchange);

/* ---- The request ----------------------------------------------------------------------------- */

/* The first value with that name, or NULL. */
const char *http_field_value(http_fields fields, const char *name);

static inline const char *http_header(const http_exchange *self, const char *lower_case_name)
{
    return http_field_value(self->headers, lower_case_name);
}

static inline const char *http_parameter(const http_exchange *self, const char *name)
{
    return http_field_value(self->query, name);
}

static inline bool http_is_head(const http_exchange *self)
{
    return strcmp(self->method, "HEAD") == 0;
}

static inline bool http_is_read(const http_exchange *self)
{
    return strcmp(self->method, "GET") == 0 || http_is_head(self);
}

typedef struct {
    /* Returns how many of the bytes it took. After taking fewer than all, it is offered the rest
     * once it has called http_resume_body(). */
    size_t (*take)(void *context, bytes data);
    /* Runs once, unless there has been a reply. `whole` is false if the client has gone. */
    void (*end)(void *context, bool whole);
} http_body_reader;

/* Asks for the body, which is what sends "100 Continue". A reply may come at any time: the rest of
 * the body is then discarded. */
void http_read_body(http_exchange *self, const http_body_reader *reader, void *context);
void http_resume_body(http_exchange *self);

/* ---- Work ------------------------------------------------------------------------------------ */

/* Submits `request`, ignoring its own callback and scope. `done` always runs, and never before this
 * returns: a refusal is a failed result too. Calls of one exchange are ordered with each other. */
void http_call(http_exchange *self, const shoal_request *request, shoal_callback *done,
               void *context);

/* Has `release(what)` run when the exchange ends, latest first, while its memory is still there. */
void http_on_end(http_exchange *self, void (*release)(void *what), void *what);

/* Whether the client has gone, so that long work can stop. It must still be replied to. */
bool http_is_abandoned(const http_exchange *self);

bool http_has_replied(const http_exchange *self);

/* Text that lasts as long as the exchange. */
PRINTF_LIKE(2) const char *http_format(http_exchange *self, const char *format, ...);
const char *http_keep(http_exchange *self, bytes text);
const char *http_keep_lower_case(http_exchange *self, bytes text);

/* ---- The reply ------------------------------------------------------------------------------- */

/* Both are copied, and replace an earlier header of that name. Control characters in the value
 * become spaces, so stored text cannot add a header. */
void http_set_header(http_exchange *self, const char *name, const char *value);

/* Takes back the headers that were set since http_mark_headers(), as an error must. */
void http_mark_headers(http_exchange *self);
void http_reset_headers(http_exchange *self);

/* `body` is copied, and left out for HEAD. `content_type` may be NULL. */
void http_reply(http_exchange *self, unsigned status, const char *content_type, bytes body);

/* Fills `out` and returns how many bytes, or one of these. */
typedef ssize_t http_body_source(void *context, uint8_t *out, size_t room);
enum {
    HTTP_SOURCE_WAITING = 0, /* it will call http_resume_reply() */
    HTTP_SOURCE_ENDED = -1,  /* only for HTTP_SIZE_UNKNOWN */
    HTTP_SOURCE_FAILED = -2, /* closes the connection, so the client sees that it is cut short */
};

/* A body of `size_bytes` that is made as the client reads it. For HEAD and for status 304, `source`
 * is never called and may be NULL. */
void http_reply_stream(http_exchange *self, unsigned status, uint64_t size_bytes,
                       http_body_source *source, void *context);
void http_resume_reply(http_exchange *self);

/* ---- Memory for bodies ----------------------------------------------------------------------- */

/* What any exchange may hold of a body. The number of connections bounds the sum. */
enum { HTTP_ALLOWANCE_BYTES = 256 << 10 };

/* Asks for more, out of `http_memory`, until the exchange ends. It never waits: a body that is
 * refused moves in smaller steps, so slow clients cannot stop others by holding it all. */
bool http_borrow_memory(http_exchange *self, size_t size_bytes);

/* The same for a document, which is held whole and has grown to `size_bytes`. It cannot move in
 * smaller steps, so some memory is kept for documents alone. */
bool http_may_hold_document(http_exchange *self, size_t size_bytes);
