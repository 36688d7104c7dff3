#include "broker/s3/routes.h"

#include "broker/http/syntax.h"
#include "broker/s3/conditions.h"
#include "broker/s3/digest.h"
#include "broker/s3/objects/objects.h"
#include "broker/s3/signature/signature.h"
#include "src/base/text.h"

#include <strings.h>

static const s3_route object_routes[] = {
    {"GET", S3_ON_OBJECT, "attributes", s3_get_object_attributes, .needs = S3_READ_ONLY},
    {"GET", S3_ON_OBJECT, "tagging", s3_get_object_tagging, .needs = S3_READ_ONLY},
    {"GET", S3_ON_OBJECT, NULL, s3_get_object, S3_READ_ONLY, .public = true},
    {"HEAD", S3_ON_OBJECT, NULL, s3_get_object, S3_READ_ONLY, .public = true},
    {"PUT", S3_ON_OBJECT, NULL, s3_copy_object, S3_READ_WRITE, .header = "x-amz-copy-source",
     .conditional = true},
    {"PUT", S3_ON_OBJECT, NULL, s3_put_object, S3_READ_WRITE, .conditional = true},
    {"DELETE", S3_ON_OBJECT, NULL, s3_delete_object, S3_READ_WRITE, .conditional = true},
    {0},
};

/* ---- Parameters ------------------------------------------------------------------------------ */

/* Each makes a request a different operation. */
static const char subresources[] =
    "abac accelerate acl analytics attributes cors delete encryption intelligent-tiering inventory "
    "legal-hold lifecycle location logging metadataConfiguration metadataTable metrics "
    "notification object-lock ownershipControls policy policyStatus publicAccessBlock renameObject "
    "replication requestPayment restore retention select session tagging torrent uploadId uploads "
    "versioning versions website";

static bool is_in(const char *words, const char *word)
{
    return http_list_has(bytes_of(words), ' ', bytes_of(word));
}

/* A read ignores what it does not know, as pages add parameters to get past caches. A change must
 * not, or the next subresource that Amazon invents would overwrite or delete an object. */
static bool understands(const s3_route *route, bool is_read, const char *name)
{
    if (route->selector && strcmp(name, route->selector) == 0)
        return true;
    if (strcmp(name, "partNumber") == 0)
        return is_read || (route->selector && strcmp(route->selector, "uploadId") == 0);
    if (is_read)
        return !is_in(subresources, name);
    return strncasecmp(name, "x-", 2) == 0 || strcmp(name, "versionId") == 0 ||
           signature_v2_has_parameter(name);
}

bool s3_check_version(const char *version_id, s3_error *error)
{
    return !version_id || strcmp(version_id, "null") == 0 ||
           s3_refuse(error, S3_INVALID_ARGUMENT, "Invalid version id specified");
}

static bool check_parameters(const s3_route *route, const http_exchange *exchange, s3_error *error)
{
    http_fields query = exchange->query;
    for (size_t i = 0; i < query.count; i++)
        if (!understands(route, http_is_read(exchange), query.items[i].name))
            return s3_refuse(error, S3_NOT_IMPLEMENTED, "%s with %s is not supported.",
                             route->method, text_quote(bytes_of(query.items[i].name)).text);
    return s3_check_version(http_field_value(query, "versionId"), error);
}

static const s3_route *search(const s3_route *table, const http_exchange *exchange, s3_level level)
{
    for (const s3_route *row = table; row->method; row++)
        if (row->level == level && strcmp(row->method, exchange->method) == 0 &&
            (!row->selector || http_parameter(exchange, row->selector)) &&
            (!row->header || http_header(exchange, row->header)))
            return row;
    return NULL;
}

const s3_route *s3_route_find(const http_exchange *exchange, s3_level level, s3_error *error)
{
    const s3_route *found = search(s3_bucket_routes, exchange, level);
    if (!found)
        found = search(object_routes, exchange, level);
    if (found)
        return check_parameters(found, exchange, error) ? found : NULL;
    if (strcmp(exchange->method, "POST") == 0 && level != S3_ON_SERVICE)
        s3_error_format(error, S3_NOT_IMPLEMENTED,
                        "POST is supported only for multipart uploads and for deleting objects.");
    else
        s3_error_format(error, S3_METHOD_NOT_ALLOWED,
                        "The specified method is not allowed against this resource.");
    return NULL;
}

/* ---- Headers --------------------------------------------------------------------------------- */

static const struct {
    const char *prefix;   /* after "x-amz-" */
    const char *harmless; /* values that ask for no more than happens anyway */
} unsupported_headers[] = {
    {"acl", "private bucket-owner-read bucket-owner-full-control"},
    {"bucket-object-lock-enabled", "false False"},
    {"copy-source-server-side-encryption"},
    {"expected-bucket-owner", "shoal"},
    {"grant-"},
    {"if-match-initiated-time"},
    {"if-match-last-modified-time"},
    {"if-match-size"},
    {"mfa"},
    {"object-lock-"},
    {"object-ownership", "BucketOwnerEnforced BucketOwnerPreferred ObjectWriter"},
    {"rename-source"},
    {"security-token"},
    {"server-side-encryption"},
    {"source-expected-bucket-owner", "shoal"},
    {"storage-class", "STANDARD"},
    {"tagging-directive", "COPY REPLACE"},
    {"tagging"},
    {"website-redirect-location"},
    {"write-offset-bytes"},
};

static bool is_supported(const http_field *header)
{
    bytes name = bytes_of(header->name);
    if (!http_skip(&name, "x-amz-") || !*header->value)
        return true;
    if (http_skip(&name, "checksum-"))
        return checksum_in_header(header->name) != DIGEST_NONE ||
               is_in("algorithm mode type", (const char *)name.data);
    for (size_t i = 0; i < COUNT_OF(unsupported_headers); i++)
        if (bytes_starts_with(name, bytes_of(unsupported_headers[i].prefix)))
            return is_in(unsupported_headers[i].harmless, header->value);
    return true;
}

static bool check_change(const s3_route *route, const http_exchange *exchange, s3_error *error)
{
    /* A resumed upload, whose end would replace the whole object. */
    if (http_header(exchange, "content-range"))
        return s3_refuse(error, S3_NOT_IMPLEMENTED,
                         "An object is written whole or in a multipart upload, and not by "
                         "Content-Range.");
    /* It would make the bucket and succeed, and a tool that is moving would remove the source. */
    if (route->level != S3_ON_OBJECT && http_header(exchange, "x-amz-copy-source"))
        return s3_refuse(error, S3_INVALID_REQUEST, "A copy needs a key to go to.");
    return route->conditional || !s3_has_condition(exchange) ||
           s3_refuse(
               error, S3_NOT_IMPLEMENTED,
               "Only putting, copying, completing or deleting one object can be conditional.");
}

bool s3_check_headers(const s3_route *route, const http_exchange *exchange, s3_error *error)
{
    if (!http_is_read(exchange) && !check_change(route, exchange, error))
        return false;
    for (size_t i = 0; i < exchange->headers.count; i++)
        if (!is_supported(&exchange->headers.items[i]))
            return s3_refuse(error, S3_NOT_IMPLEMENTED,
                             "The header %s asks for something that is not supported.",
                             text_quote(bytes_of(exchange->headers.items[i].name)).text);
    return true;
}
