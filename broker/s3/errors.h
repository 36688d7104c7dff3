/* S3's error codes. */
#pragma once

#include "src/base/error.h"

typedef enum {
    S3_OK,
    S3_ACCESS_DENIED,
    S3_AUTHORIZATION_HEADER_MALFORMED,
    S3_AUTHORIZATION_QUERY_MALFORMED,
    S3_BAD_DIGEST,
    S3_BUCKET_ALREADY_EXISTS,
    S3_BUCKET_ALREADY_OWNED_BY_YOU,
    S3_BUCKET_NOT_EMPTY,
    S3_ENTITY_TOO_LARGE,
    S3_ENTITY_TOO_SMALL,
    S3_ILLEGAL_LOCATION_CONSTRAINT,
    S3_INCOMPLETE_BODY,
    S3_INSUFFICIENT_STORAGE,
    S3_INTERNAL_ERROR,
    S3_INVALID_ACCESS_KEY_ID,
    S3_INVALID_ARGUMENT,
    S3_INVALID_BUCKET_NAME,
    S3_INVALID_DIGEST,
    S3_INVALID_PART,
    S3_INVALID_PART_NUMBER,
    S3_INVALID_PART_ORDER,
    S3_INVALID_RANGE,
    S3_INVALID_REQUEST,
    S3_INVALID_URI,
    S3_KEY_CONFLICT,
    S3_KEY_TOO_LONG,
    S3_MALFORMED_TRAILER,
    S3_MALFORMED_XML,
    S3_METADATA_TOO_LARGE,
    S3_METHOD_NOT_ALLOWED,
    S3_MISSING_CONTENT_LENGTH,
    S3_NO_SUCH_BUCKET,
    S3_NO_SUCH_ENCRYPTION,
    S3_NO_SUCH_KEY,
    S3_NO_SUCH_LIFECYCLE,
    S3_NO_SUCH_TAG_SET,
    S3_NO_SUCH_UPLOAD,
    S3_NO_SUCH_VERSION,
    S3_NOT_IMPLEMENTED,
    S3_PRECONDITION_FAILED,
    S3_REQUEST_TIME_TOO_SKEWED,
    S3_SERVICE_UNAVAILABLE,
    S3_SIGNATURE_DOES_NOT_MATCH,
    S3_SLOW_DOWN,
    S3_CONTENT_SHA256_MISMATCH,
} s3_code;

typedef struct {
    s3_code code;
    char message[SHOAL_MESSAGE_SIZE];
} s3_error;

const char *s3_code_name(s3_code code);
unsigned s3_code_status(s3_code code);

/* The nearest code to a failure of libshoal's, where "not found" means a key. */
s3_code s3_code_of(shoal_status status);

/* Fills `error` and gives false, for a check to return. Put users' text in with text_quote(). */
#define s3_refuse(error, code, ...) (s3_error_format(error, code, __VA_ARGS__), false)
PRINTF_LIKE(3) void s3_error_format(s3_error *error, s3_code code, const char *format, ...);
