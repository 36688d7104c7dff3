/*
 * Presigned URLs of Signature Version 2. Amazon signs only the parameters that it lists. Here every
 * one counts, so that none can be added to make a URL do something else.
 */
#include "broker/http/syntax.h"
#include "broker/s3/signature/signature.h"

#include <openssl/hmac.h>
#include <strings.h>

static bool refuse(s3_error *error)
{
    return s3_refuse(error, S3_SIGNATURE_DOES_NOT_MATCH,
                     "The signature does not match. It is of version 2, which can presign only a "
                     "request for an object: in boto3, set Config(signature_version='s3v4').");
}

bool signature_v2_parse(const http_exchange *request, int64_t now_s, signature *out,
                        s3_error *error)
{
    *out = (signature){bytes_of(http_parameter(request, "AWSAccessKeyId")),
                       .payload = "UNSIGNED-PAYLOAD", .presigned = true};
    const char *value = http_parameter(request, "Signature");
    uint64_t expires_s;
    if (!value || !http_number_parse(bytes_of(http_parameter(request, "Expires")), &expires_s))
        return s3_refuse(error, S3_ACCESS_DENIED,
                         "Query-string authentication requires the Signature, Expires and "
                         "AWSAccessKeyId parameters");
    if (now_s > (int64_t)expires_s)
        return s3_refuse(error, S3_ACCESS_DENIED, "Request has expired");
    return digest_from_base64(DIGEST_SHA1, bytes_of(value), &out->value) || refuse(error);
}

static bool is_amazon_header(const char *name)
{
    return strncasecmp(name, "x-amz-", 6) == 0;
}

/* boto3 repeats the headers that it has signed as parameters. */
bool signature_v2_has_parameter(const char *name)
{
    static const char names[] = "AWSAccessKeyId Expires Signature content-md5 content-type";
    return http_list_has(bytes_of(names), ' ', bytes_of(name));
}

static bool is_resource_parameter(const char *name)
{
    return !is_amazon_header(name) && !signature_v2_has_parameter(name);
}

static void select_fields(http_fields from, bool (*wanted)(const char *name), http_fields *out)
{
    for (size_t i = 0; i < from.count; i++)
        if (wanted(from.items[i].name))
            out->items[out->count++] = from.items[i];
    http_fields_sort(*out);
}

static void add_amazon_headers(buffer *out, const http_exchange *request, http_fields room)
{
    select_fields(request->headers, is_amazon_header, &room);
    select_fields(request->query, is_amazon_header, &room);
    for (size_t i = 0; i < room.count; i++) {
        const http_field *each = &room.items[i];
        if (i == 0 || strcmp(each->name, each[-1].name) != 0 ||
            strcmp(each->value, each[-1].value) != 0)
            buffer_print(out, "%s:%s\n", each->name, each->value);
    }
}

static void add_resource(buffer *out, const http_exchange *request, const char *host_bucket,
                         http_fields room)
{
    if (host_bucket)
        buffer_print(out, "/%s", host_bucket);
    buffer_append(out, bytes_at(request->target, strcspn(request->target, "?")));
    select_fields(request->query, is_resource_parameter, &room);
    for (size_t i = 0; i < room.count; i++) {
        const http_field *each = &room.items[i];
        buffer_print(out, "%c%s%s%s", i ? '&' : '?', each->name, *each->value ? "=" : "",
                     each->value);
    }
}

/* Nothing is escaped in what is signed, so a separator inside a field could pass for two fields. */
static bool is_ambiguous(http_fields query)
{
    for (size_t i = 0; i < query.count; i++) {
        const http_field *each = &query.items[i];
        bool is_response = strncmp(each->name, "response-", 9) == 0;
        if (strpbrk(each->name, "\n&=:") || strchr(each->value, '\n') ||
            (is_resource_parameter(each->name) && !is_response && strchr(each->value, '&')))
            return true;
    }
    return false;
}

bool signature_v2_verify(const signature *self, const http_exchange *request,
                         const char *host_bucket, const char *secret, s3_error *error)
{
    if (is_ambiguous(request->query) || (host_bucket && strpbrk(host_bucket, "/%")))
        return refuse(error);
    const char *md5 = http_header(request, "content-md5");
    const char *type = http_header(request, "content-type");
    buffer text = {0};
    buffer_print(&text, "%s\n%s\n%s\n%s\n", request->method, md5 ? md5 : "", type ? type : "",
                 http_parameter(request, "Expires"));
    http_fields room = {
        memory_new((request->headers.count + request->query.count) * sizeof *room.items)};
    add_amazon_headers(&text, request, room);
    add_resource(&text, request, host_bucket, room);

    digest wanted = {DIGEST_SHA1};
    bool matches =
        HMAC(EVP_sha1(), secret, (int)strlen(secret), text.data, text.size, wanted.data, NULL) &&
        digest_equal(&wanted, &self->value);
    free(room.items);
    buffer_free(&text);
    return matches || refuse(error);
}
