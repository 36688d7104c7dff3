/* What a request says about its signature. */
#include "broker/http/syntax.h"
#include "broker/s3/signature/signature.h"
#include "src/base/text.h"

#include <time.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define TIME_FORMAT "%Y%m%dT%H%M%SZ"

enum { SKEW_MAX_S = 15 * 60, EXPIRES_MAX_S = 7 * 24 * 3600, DAY_SIZE = 8 };

static bool is_presigned(const http_exchange *request)
{
    return http_parameter(request, "X-Amz-Algorithm") ||
           http_parameter(request, "X-Amz-Credential") ||
           http_parameter(request, "X-Amz-Signature");
}

/* A browser that has logged in to the dashboard may send its password to the whole origin. */
static const char *authorization(const http_exchange *request)
{
    const char *header = http_header(request, "authorization");
    return header && *header && strncmp(header, "Basic ", 6) != 0 ? header : NULL;
}

bool signature_is_present(const http_exchange *request)
{
    return authorization(request) || is_presigned(request) || signature_is_v2(request);
}

bool signature_is_v2(const http_exchange *request)
{
    return http_parameter(request, "AWSAccessKeyId") && !authorization(request) &&
           !is_presigned(request);
}

static s3_code malformed(const signature *self)
{
    return self->presigned ? S3_AUTHORIZATION_QUERY_MALFORMED : S3_AUTHORIZATION_HEADER_MALFORMED;
}

static bool refuse_algorithm(s3_error *error)
{
    return s3_refuse(
        error, S3_INVALID_REQUEST,
        "The authorization mechanism you have provided is not supported. Please use " ALGORITHM
        ".");
}

static bool parse_time(signature *self, const char *text, int64_t *time_s)
{
    struct tm parts = {0};
    const char *end = text ? strptime(text, TIME_FORMAT, &parts) : NULL;
    if (end && !*end && strlen(text) == sizeof self->time - 1) {
        memcpy(self->time, text, sizeof self->time);
        *time_s = timegm(&parts);
        return true;
    }
    return !self->presigned && http_date_parse(text, time_s) &&
           gmtime_r(&(time_t){*time_s}, &parts) &&
           strftime(self->time, sizeof self->time, TIME_FORMAT, &parts) == sizeof self->time - 1;
}

/* Any region will do: a cluster has only one, and tools come set to all sorts. */
static bool parse_credential(signature *self, bytes text, s3_error *error)
{
    const uint8_t *slash = text.size ? memchr(text.data, '/', text.size) : NULL;
    if (!slash)
        return s3_refuse(error, malformed(self),
                         "The Credential must be KEY/DATE/REGION/s3/aws4_request.");
    self->access_key = bytes_slice(text, 0, (size_t)(slash - text.data));
    self->scope = bytes_at(slash + 1, text.size - self->access_key.size - 1);

    bytes rest = self->scope;
    if (!bytes_starts_with(rest, bytes_at(self->time, DAY_SIZE)) || rest.size == DAY_SIZE ||
        rest.data[DAY_SIZE] != '/')
        return s3_refuse(error, malformed(self),
                         "The date in the Credential is not that of the request, %.8s.",
                         self->time);
    rest = bytes_slice(rest, DAY_SIZE + 1, rest.size - DAY_SIZE - 1);
    slash = memchr(rest.data, '/', rest.size);
    self->region = bytes_slice(rest, 0, slash ? (size_t)(slash - rest.data) : 0);
    if (!slash ||
        !bytes_equal(bytes_at(slash, rest.size - self->region.size), bytes_of("/s3/aws4_request")))
        return s3_refuse(error, malformed(self),
                         "The Credential must end with REGION/s3/aws4_request.");
    return true;
}

/* A value that is not a signature at all is just one that does not match. */
static void parse_value(signature *self, bytes text)
{
    if (!digest_from_hex(DIGEST_SHA256, text, &self->value))
        self->value.kind = DIGEST_NONE;
}

static bool parse_header(signature *self, const http_exchange *request, int64_t now_s,
                         s3_error *error)
{
    bytes rest = bytes_of(authorization(request));
    if (!http_skip(&rest, ALGORITHM " "))
        return refuse_algorithm(error);
    bytes credential = {0};
    bytes value = {0};
    for (bytes item; http_list_next(&rest, ',', &item);) {
        if (http_skip(&item, "Credential="))
            credential = item;
        else if (http_skip(&item, "SignedHeaders="))
            self->signed_headers = item;
        else if (http_skip(&item, "Signature="))
            value = item;
    }
    if (!credential.data || !self->signed_headers.data || !value.data)
        return s3_refuse(error, malformed(self),
                         "The Authorization header needs Credential, SignedHeaders and Signature.");
    parse_value(self, value);

    const char *date = http_header(request, "x-amz-date");
    int64_t time_s;
    if (!parse_time(self, date ? date : http_header(request, "date"), &time_s) || time_s < 0)
        return s3_refuse(error, S3_ACCESS_DENIED,
                         "AWS authentication requires a valid Date or x-amz-date header");
    if (llabs(time_s - now_s) > SKEW_MAX_S)
        return s3_refuse(error, S3_REQUEST_TIME_TOO_SKEWED,
                         "The request's time is more than 15 minutes from the server's, %s.",
                         http_date_format(now_s).text);
    self->payload = http_header(request, "x-amz-content-sha256");
    if (!self->payload)
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "Missing required header for this request: x-amz-content-sha256");
    return parse_credential(self, credential, error);
}

static bool check_lifetime(signature *self, const http_exchange *request, int64_t now_s,
                           s3_error *error)
{
    int64_t time_s;
    uint64_t lifetime_s;
    if (!parse_time(self, http_parameter(request, "X-Amz-Date"), &time_s))
        return s3_refuse(error, malformed(self), "X-Amz-Date must be like 20130524T000000Z.");
    if (!http_number_parse(bytes_of(http_parameter(request, "X-Amz-Expires")), &lifetime_s) ||
        lifetime_s > EXPIRES_MAX_S)
        return s3_refuse(error, malformed(self),
                         "X-Amz-Expires must be a number of seconds, up to a week (%d).",
                         EXPIRES_MAX_S);
    if (time_s - now_s > SKEW_MAX_S)
        return s3_refuse(error, S3_ACCESS_DENIED, "Request is not valid yet");
    if (lifetime_s == 0 || now_s > time_s + (int64_t)lifetime_s)
        return s3_refuse(error, S3_ACCESS_DENIED, "Request has expired");
    return true;
}

static bool parse_query(signature *self, const http_exchange *request, int64_t now_s,
                        s3_error *error)
{
    if (authorization(request))
        return s3_refuse(error, S3_INVALID_ARGUMENT,
                         "Only one auth mechanism allowed: the X-Amz-Algorithm query parameter or "
                         "the Authorization header.");
    const char *algorithm = http_parameter(request, "X-Amz-Algorithm");
    const char *value = http_parameter(request, "X-Amz-Signature");
    self->signed_headers = bytes_of(http_parameter(request, "X-Amz-SignedHeaders"));
    if (!algorithm || strcmp(algorithm, ALGORITHM) != 0 || !value || !self->signed_headers.data)
        return s3_refuse(error, malformed(self),
                         "A presigned URL needs X-Amz-Algorithm=" ALGORITHM ", X-Amz-Credential, "
                         "X-Amz-Signature, X-Amz-Date, X-Amz-SignedHeaders and X-Amz-Expires.");
    parse_value(self, bytes_of(value));
    if (http_list_has(self->signed_headers, ';', bytes_of("x-amz-content-sha256")))
        self->payload = http_header(request, "x-amz-content-sha256");
    if (!self->payload)
        self->payload = http_parameter(request, "X-Amz-Content-Sha256");
    if (!self->payload)
        self->payload = "UNSIGNED-PAYLOAD";
    return check_lifetime(self, request, now_s, error) &&
           parse_credential(self, bytes_of(http_parameter(request, "X-Amz-Credential")), error);
}

/* Otherwise whoever holds a presigned put could turn it into a copy of any object. */
static bool check_coverage(const signature *self, const http_exchange *request, s3_error *error)
{
    for (size_t i = 0; i < request->headers.count; i++) {
        const char *name = request->headers.items[i].name;
        bool matters = strcmp(name, "host") == 0 || (strncmp(name, "x-amz-", 6) == 0 &&
                                                     strcmp(name, "x-amz-content-sha256") != 0);
        if (matters && !http_list_has(self->signed_headers, ';', bytes_of(name)))
            return s3_refuse(error, S3_ACCESS_DENIED,
                             "There were headers present in the request which were not signed: %s",
                             text_quote(bytes_of(name)).text);
    }
    return true;
}

bool signature_parse(const http_exchange *request, int64_t now_s, signature *out, s3_error *error)
{
    *out = (signature){.presigned = is_presigned(request)};
    return (out->presigned ? parse_query : parse_header)(out, request, now_s, error) &&
           check_coverage(out, request, error);
}
