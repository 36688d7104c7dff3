/* Signature Version 4: in the Authorization header, in a presigned URL, and along a chunked body.
 */
#pragma once

#include "broker/http/exchange.h"
#include "broker/s3/digest.h"
#include "broker/s3/errors.h"

#include <pthread.h>
#include <sodium.h>

/* An HMAC that has been keyed with the day's signing key. */
typedef crypto_auth_hmacsha256_state signing_key;

typedef struct signature {
    bytes access_key;
    bytes scope; /* "20130524/us-east-1/s3/aws4_request" */
    bytes region;
    bytes signed_headers;
    char time[sizeof "20130524T000000Z"];
    const char *payload; /* what stands for the body: its SHA-256, or a word */
    bool presigned;
    digest value; /* the latest in the chain: the request's, then each chunk's */
    signing_key key;
} signature;

/* Whether the request claims to be signed, in any way. */
bool signature_is_present(const http_exchange *request);

/* Reads the claim, and checks all that needs no secret, such as its age. */
bool signature_parse(const http_exchange *request, int64_t now_s, signature *out, s3_error *error);

/* The signing keys that were used lately. Any thread may use it. */
typedef struct {
    pthread_mutex_t lock;
    struct {
        digest source; /* of the secret and the scope */
        signing_key key;
    } slots[64];
} signing_key_cache;

bool signature_verify(signature *self, const http_exchange *request, const char *secret,
                      signing_key_cache *cache, s3_error *error);

/*
 * Version 2, only for presigned URLs, which boto3 still makes that way by default. `host_bucket` is
 * the bucket that the Host header names, or NULL.
 */
bool signature_is_v2(const http_exchange *request);
bool signature_v2_parse(const http_exchange *request, int64_t now_s, signature *out,
                        s3_error *error);
bool signature_v2_verify(const signature *self, const http_exchange *request,
                         const char *host_bucket, const char *secret, s3_error *error);

/* Whether a query parameter belongs to such a signature, and not to the operation. */
bool signature_v2_has_parameter(const char *name);

/* Whether `claimed` is the next in the chain, for a chunk or a trailer whose SHA-256 is `content`.
 */
bool signature_verify_chunk(signature *self, const digest *content, bytes claimed);
bool signature_verify_trailer(signature *self, const digest *content, bytes claimed);
