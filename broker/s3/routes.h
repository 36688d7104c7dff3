/* Which handler a request goes to, and what it needs to get there. */
#pragma once

#include "broker/s3/request.h"

typedef enum { S3_ON_SERVICE, S3_ON_BUCKET, S3_ON_OBJECT } s3_level;

/* The first row that fits is taken, so one with a `selector` or `header` goes before one without.
 * A request with a subresource that its row does not name gets NotImplemented. */
typedef struct {
    const char *method; /* NULL ends a table */
    s3_level level;
    const char *selector; /* a query parameter that must be there, such as "uploads" */
    s3_handler *handle;
    s3_rights needs;
    const char *header; /* a header that must be there, such as "x-amz-copy-source" */
    bool conditional;   /* a change that follows If-Match and its kin */
    bool public;        /* anyone may do this in a public bucket */
} s3_route;

/* Multipart uploads, buckets, listings and deleting many. Searched before the plain objects. */
extern const s3_route s3_bucket_routes[];

/* NULL, with `error` filled, for what is not supported. */
const s3_route *s3_route_find(const http_exchange *exchange, s3_level level, s3_error *error);

/* Refuses a header that asks for something that is not supported. */
bool s3_check_headers(const s3_route *route, const http_exchange *exchange, s3_error *error);

/* Refuses any version but "null", which is what an object in a bucket without versions has. */
bool s3_check_version(const char *version_id, s3_error *error);
