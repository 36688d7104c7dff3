#include "broker/s3/errors.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    unsigned status;
} codes[] = {
    [S3_OK] = {"OK", 200},
    [S3_ACCESS_DENIED] = {"AccessDenied", 403},
    [S3_AUTHORIZATION_HEADER_MALFORMED] = {"AuthorizationHeaderMalformed", 400},
    [S3_AUTHORIZATION_QUERY_MALFORMED] = {"AuthorizationQueryParametersError", 400},
    [S3_BAD_DIGEST] = {"BadDigest", 400},
    [S3_BUCKET_ALREADY_EXISTS] = {"BucketAlreadyExists", 409},
    [S3_BUCKET_ALREADY_OWNED_BY_YOU] = {"BucketAlreadyOwnedByYou", 409},
    [S3_BUCKET_NOT_EMPTY] = {"BucketNotEmpty", 409},
    [S3_ENTITY_TOO_LARGE] = {"EntityTooLarge", 400},
    [S3_ENTITY_TOO_SMALL] = {"EntityTooSmall", 400},
    [S3_ILLEGAL_LOCATION_CONSTRAINT] = {"IllegalLocationConstraintException", 400},
    [S3_INCOMPLETE_BODY] = {"IncompleteBody", 400},
    [S3_INSUFFICIENT_STORAGE] = {"InsufficientStorage", 507},
    [S3_INTERNAL_ERROR] = {"InternalError", 500},
    [S3_INVALID_ACCESS_KEY_ID] = {"InvalidAccessKeyId", 403},
    [S3_INVALID_ARGUMENT] = {"InvalidArgument", 400},
    [S3_INVALID_BUCKET_NAME] = {"InvalidBucketName", 400},
    [S3_INVALID_DIGEST] = {"InvalidDigest", 400},
    [S3_INVALID_PART] = {"InvalidPart", 400},
    [S3_INVALID_PART_NUMBER] = {"InvalidPartNumber", 416},
    [S3_INVALID_PART_ORDER] = {"InvalidPartOrder", 400},
    [S3_INVALID_RANGE] = {"InvalidRange", 416},
    [S3_INVALID_REQUEST] = {"InvalidRequest", 400},
    [S3_INVALID_URI] = {"InvalidURI", 400},
    [S3_KEY_CONFLICT] = {"KeyConflict", 409},
    [S3_KEY_TOO_LONG] = {"KeyTooLongError", 400},
    [S3_MALFORMED_TRAILER] = {"MalformedTrailerError", 400},
    [S3_MALFORMED_XML] = {"MalformedXML", 400},
    [S3_METADATA_TOO_LARGE] = {"MetadataTooLarge", 400},
    [S3_METHOD_NOT_ALLOWED] = {"MethodNotAllowed", 405},
    [S3_MISSING_CONTENT_LENGTH] = {"MissingContentLength", 411},
    [S3_NO_SUCH_BUCKET] = {"NoSuchBucket", 404},
    [S3_NO_SUCH_ENCRYPTION] = {"ServerSideEncryptionConfigurationNotFoundError", 404},
    [S3_NO_SUCH_KEY] = {"NoSuchKey", 404},
    [S3_NO_SUCH_LIFECYCLE] = {"NoSuchLifecycleConfiguration", 404},
    [S3_NO_SUCH_TAG_SET] = {"NoSuchTagSet", 404},
    [S3_NO_SUCH_UPLOAD] = {"NoSuchUpload", 404},
    [S3_NO_SUCH_VERSION] = {"NoSuchVersion", 404},
    [S3_NOT_IMPLEMENTED] = {"NotImplemented", 501},
    [S3_PRECONDITION_FAILED] = {"PreconditionFailed", 412},
    [S3_REQUEST_TIME_TOO_SKEWED] = {"RequestTimeTooSkewed", 403},
    [S3_SERVICE_UNAVAILABLE] = {"ServiceUnavailable", 503},
    [S3_SIGNATURE_DOES_NOT_MATCH] = {"SignatureDoesNotMatch", 403},
    [S3_SLOW_DOWN] = {"SlowDown", 503},
    [S3_CONTENT_SHA256_MISMATCH] = {"XAmzContentSHA256Mismatch", 400},
};

const char *s3_code_name(s3_code code)
{
    return codes[code].name;
}

unsigned s3_code_status(s3_code code)
{
    return codes[code].status;
}

s3_code s3_code_of(shoal_status status)
{
    switch (status) {
    case SHOAL_OK:
        return S3_OK;
    case SHOAL_NOT_FOUND:
        return S3_NO_SUCH_KEY;
    case SHOAL_EXISTS:
    case SHOAL_CHANGED:
        return S3_PRECONDITION_FAILED;
    case SHOAL_NOT_A_DIRECTORY:
    case SHOAL_IS_A_DIRECTORY:
    case SHOAL_NOT_EMPTY:
        return S3_KEY_CONFLICT;
    case SHOAL_INVALID:
        return S3_INVALID_ARGUMENT;
    case SHOAL_TOO_LARGE:
        return S3_ENTITY_TOO_LARGE;
    case SHOAL_NO_SPACE:
        return S3_INSUFFICIENT_STORAGE;
    case SHOAL_DENIED:
        return S3_ACCESS_DENIED;
    case SHOAL_BUSY:
        return S3_SLOW_DOWN;
    case SHOAL_UNAVAILABLE:
    case SHOAL_TIMEOUT:
    case SHOAL_CANCELLED:
        return S3_SERVICE_UNAVAILABLE;
    default:
        return S3_INTERNAL_ERROR;
    }
}

void s3_error_format(s3_error *error, s3_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->code = code;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
