/* A file's bytes as the body of a reply, read a little ahead of the client. */
#pragma once

#include "broker/http/exchange.h"

typedef struct {
    shoal_file *file; /* from SHOAL_OPEN. The download closes it */
    uint64_t offset;
    uint64_t size_bytes;
    bytes start; /* optional: the first of those bytes, if they are in hand. Copied */
    /* Replies, if the first read fails. After that a failure can only close the connection. */
    shoal_callback *failed;
    void *context;
} http_download;

/* Replies with `status` and the headers that have been set. */
void http_reply_file(http_exchange *exchange, unsigned status, const http_download *what);

/* Sets Content-Type, with the headers that keep a browser from running the body as script on this
 * origin. Every reply that carries stored bytes needs it. */
void http_set_untrusted_type(http_exchange *exchange, const char *content_type);
