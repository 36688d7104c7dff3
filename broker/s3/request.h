/*
 * An S3 request, as its handler gets it: routed, authenticated, allowed, and with a key that the
 * tree can hold. It lives in its exchange, whose rules apply: reply exactly once, and never block.
 */
#pragma once

#include "broker/http/exchange.h"
#include "broker/s3/errors.h"
#include "broker/s3/keys.h"
#include "src/protocol/buckets.h"

enum { S3_KEY_MAX = 1024 };

typedef struct {
    const char *bucket; /* NULL for the service itself */
    const char *key;    /* NULL for a bucket */
    const char *path;   /* "/bucket/key", without a folder's last '/' */
    bool is_folder;     /* the key ends in '/', and so names a directory */
} s3_name;

typedef struct {
    http_exchange *http;
    s3_name name;
    s3_key caller; /* zero if anonymous */
    const char *region;
    const char *id;
    void *state; /* the handler's own */

    struct signature *signature; /* for reading the body; NULL if anonymous */
} s3_request;

typedef void s3_handler(s3_request *request);

/* What S3 asks of a key beyond the tree's own rules. One that came through another interface need
 * not pass, and can still be read and removed. */
bool s3_check_new_key(const char *key, s3_error *error);

/* Fills `out`, or says why the tree cannot hold that name. `key` may be NULL. */
bool s3_name_make(arena *memory, const char *bucket, const char *key, s3_name *out,
                  s3_error *error);

/* Zeroed memory that lasts as long as the request. */
static inline void *s3_new(s3_request *self, size_t size)
{
    return arena_new(&self->http->memory, size);
}

/* An empty buffer that is freed when the request ends. */
buffer *s3_buffer(s3_request *request);

/* http_call(), for the usual case where the request is all the context there is. */
typedef void s3_continuation(s3_request *request, const shoal_result *result);
void s3_call(s3_request *self, const shoal_request *call, s3_continuation *then);

/* Goes on if the bucket exists, with the result of a stat of it, and otherwise replies. */
void s3_find_bucket(s3_request *self, s3_continuation *then);

/* ---- Replies --------------------------------------------------------------------------------- */

void s3_reply_empty(s3_request *self, unsigned status);

/* Status 200. `document` is copied. */
void s3_reply_xml(s3_request *self, bytes document);

/* Each drops the headers that the handler had set. */
void s3_reply_error(s3_request *self, const s3_error *error);
PRINTF_LIKE(3) void s3_fail(s3_request *self, s3_code code, const char *format, ...);

/* This one keeps them. */
void s3_reply_error_with_headers(s3_request *self, const s3_error *error);

/* For a failed call on the request's own name. For "not found" it looks at the bucket, to choose
 * between NoSuchBucket and NoSuchKey. */
void s3_fail_call(s3_request *self, const shoal_result *result);

void s3_fail_precondition(s3_request *self);

/* For an object that changed between two steps of a request that set no condition on it. */
void s3_fail_replaced(s3_request *self);

/* NoSuchKey, or NoSuchBucket if that is why. */
void s3_fail_absent(s3_request *self);

/* Whether a lookup that failed so has shown that there is no such object. */
bool s3_means_absent(shoal_status status);
