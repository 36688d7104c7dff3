/*
 * A request's body, freed of aws-chunked framing and checked against every signature, digest and
 * length that came with it. A body that fails gets its error reply here, and `then` never runs.
 */
#pragma once

#include "broker/s3/digest.h"
#include "broker/s3/request.h"

typedef struct {
    uint64_t size_bytes;
    digest md5;
    digest checksum; /* of the kind that was sent or asked for; otherwise DIGEST_NONE */
} s3_body_summary;

/* For XML. `body` lasts as long as the request. x-amz-checksum headers are taken to describe the
 * body, except in a POST with `uploadId`, where they describe the object. */
void s3_read_small_body(s3_request *request, size_t max_bytes,
                        void (*then)(s3_request *request, bytes body));

typedef struct {
    uint64_t max_bytes;
    digest_kind checksum; /* to compute if none is sent. One of another kind is then refused */
    /* Optional, before the first byte: the body's length, or HTTP_SIZE_UNKNOWN. */
    void (*begin)(void *context, uint64_t size_bytes);
    /* As in http_body_reader. These bytes are not verified yet. */
    size_t (*take)(void *context, bytes data);
    void (*then)(void *context, const s3_body_summary *body);
    void *context;
} s3_body_sink;

void s3_read_body(s3_request *request, const s3_body_sink *sink);
