#include "broker/s3/metadata.h"

#include "broker/http/syntax.h"
#include "src/base/text.h"
#include "src/protocol/names.h"

#include <stdio.h>

#define USER_PREFIX "x-amz-meta-"
#define ETAG_ATTRIBUTE "s3-etag"
#define CHECKSUM_ATTRIBUTE "s3-checksum"
#define EMPTY_MD5 "d41d8cd98f00b204e9800998ecf8427e"

enum { USER_BYTES_MAX = 2048, ALL_BYTES_MAX = 8192, SPARE_ATTRIBUTES = 4 };

const s3_stored_header s3_stored_headers[] = {
    {"content-type", "Content-Type", "response-content-type"},
    {"cache-control", "Cache-Control", "response-cache-control"},
    {"content-disposition", "Content-Disposition", "response-content-disposition"},
    {"content-encoding", "Content-Encoding", "response-content-encoding"},
    {"content-language", "Content-Language", "response-content-language"},
    {"expires", "Expires", "response-expires"},
    {0},
};

bool s3_is_user_metadata(const char *name)
{
    return strncmp(name, USER_PREFIX, strlen(USER_PREFIX)) == 0;
}

static bool is_stored_header(const char *name)
{
    for (const s3_stored_header *each = s3_stored_headers; each->attribute; each++)
        if (strcmp(name, each->attribute) == 0)
            return true;
    return s3_is_user_metadata(name);
}

static s3_metadata metadata_new(s3_request *request, size_t count)
{
    size_t room = count + SPARE_ATTRIBUTES;
    return (s3_metadata){s3_new(request, room * sizeof(shoal_attribute)), 0, room};
}

/* aws-chunked describes the request, not the object. NULL if there is no other coding. */
static const char *object_codings(http_exchange *http, const char *header)
{
    if (!http_list_has(bytes_of(header), ',', bytes_of("aws-chunked")))
        return header;
    const char *kept = NULL;
    unsigned count = 0;
    for (bytes rest = bytes_of(header), item; http_list_next(&rest, ',', &item) && count++ < 16;)
        if (!bytes_equal(item, bytes_of("aws-chunked")))
            kept = http_format(http, "%s%s%s", kept ? kept : "", kept ? ", " : "",
                               http_keep(http, item));
    return kept;
}

bool s3_metadata_from_headers(s3_request *request, s3_metadata *out, s3_error *error)
{
    http_fields headers = request->http->headers;
    *out = metadata_new(request, headers.count);
    size_t user_bytes = 0;
    size_t all_bytes = 0;
    for (size_t i = 0; i < headers.count; i++) {
        const char *name = headers.items[i].name;
        const char *value = headers.items[i].value;
        if (strcmp(name, "content-encoding") == 0)
            value = object_codings(request->http, value);
        if (!value || !is_stored_header(name) || (!*value && !s3_is_user_metadata(name)))
            continue;
        size_t size = strlen(name) + strlen(value);
        all_bytes += size;
        user_bytes += s3_is_user_metadata(name) ? size - strlen(USER_PREFIX) : 0;
        out->items[out->count++] = (shoal_attribute){name, value};
    }
    if (user_bytes > USER_BYTES_MAX || all_bytes > ALL_BYTES_MAX ||
        out->count > ATTRIBUTES_MAX - SPARE_ATTRIBUTES)
        return s3_refuse(error, S3_METADATA_TOO_LARGE,
                         "An object can have %d bytes of user metadata, and %d bytes in %d headers "
                         "in all.",
                         USER_BYTES_MAX, ALL_BYTES_MAX, ATTRIBUTES_MAX - SPARE_ATTRIBUTES);
    return true;
}

s3_metadata s3_metadata_from_info(s3_request *request, const shoal_info *info)
{
    s3_metadata out = metadata_new(request, info->attribute_count);
    if (info->target)
        s3_metadata_add(request, &out, S3_LINK_HEADER, info->target);
    for (size_t i = 0; i < info->attribute_count; i++) {
        const shoal_attribute *each = &info->attributes[i];
        bool is_stale = info->target && strcmp(each->name, S3_LINK_HEADER) == 0;
        if (is_stored_header(each->name) && !is_stale)
            s3_metadata_add(request, &out, each->name, each->value);
    }
    return out;
}

void s3_metadata_keep_others(s3_request *request, s3_metadata *self, const shoal_info *info)
{
    for (size_t i = 0; i < info->attribute_count; i++)
        if (!is_stored_header(info->attributes[i].name))
            s3_metadata_add(request, self, info->attributes[i].name, info->attributes[i].value);
}

void s3_metadata_add(s3_request *request, s3_metadata *self, const char *name, const char *value)
{
    if (self->count >= self->room) {
        s3_metadata larger = metadata_new(request, 2 * self->count);
        for (; larger.count < self->count; larger.count++)
            larger.items[larger.count] = self->items[larger.count];
        *self = larger;
    }
    self->items[self->count++] = (shoal_attribute){http_keep(request->http, bytes_of(name)),
                                                   http_keep(request->http, bytes_of(value))};
}

void s3_metadata_add_etag(s3_request *request, s3_metadata *self, const char *unquoted)
{
    s3_metadata_add(request, self, ETAG_ATTRIBUTE, unquoted);
}

void s3_metadata_add_checksum(s3_request *request, s3_metadata *self, digest_kind kind,
                              const char *value)
{
    s3_metadata_add(request, self, CHECKSUM_ATTRIBUTE,
                    http_format(request->http, "%s:%s", checksum_name(kind), value));
}

const char *s3_attribute(const shoal_info *info, const char *name)
{
    for (size_t i = 0; i < info->attribute_count; i++)
        if (strcmp(info->attributes[i].name, name) == 0)
            return info->attributes[i].value;
    return NULL;
}

s3_etag s3_etag_of(const shoal_info *info)
{
    s3_etag out;
    const char *stored =
        info->type == SHOAL_DIRECTORY ? EMPTY_MD5 : s3_attribute(info, ETAG_ATTRIBUTE);
    /* Any client can set any attribute. */
    size_t size = stored ? strspn(stored, "0123456789abcdef-") : 0;
    if (size > 0 && !stored[size] && size + sizeof "\"\"" <= sizeof out.text)
        snprintf(out.text, sizeof out.text, "\"%.*s\"", (int)size, stored);
    else
        snprintf(out.text, sizeof out.text, "\"%s-1\"", info->version);
    return out;
}

s3_checksum s3_checksum_of(const shoal_info *info)
{
    const char *stored = s3_attribute(info, CHECKSUM_ATTRIBUTE);
    for (digest_kind kind = DIGEST_CRC32; stored && kind <= DIGEST_SHA256; kind++) {
        bytes rest = bytes_of(stored);
        if (!http_skip(&rest, checksum_name(kind)) || !http_skip(&rest, ":"))
            continue;
        const char *value = (const char *)rest.data;
        return (s3_checksum){kind, value, strchr(value, '-') ? "COMPOSITE" : "FULL_OBJECT"};
    }
    return (s3_checksum){DIGEST_NONE};
}

bool s3_is_object(const s3_name *name, const shoal_info *info)
{
    bool is_directory = info->type == SHOAL_DIRECTORY;
    return name->is_folder ? is_directory && info->is_marker : !is_directory;
}

bool s3_is_public(const shoal_info *bucket)
{
    const char *flag = s3_attribute(bucket, S3_PUBLIC_ATTRIBUTE);
    return flag && strcmp(flag, "1") == 0;
}

void s3_set_checksum_headers(s3_request *request, s3_checksum checksum)
{
    if (checksum.kind == DIGEST_NONE)
        return;
    http_set_header(request->http, checksum_header(checksum.kind), checksum.value);
    http_set_header(request->http, "x-amz-checksum-type", checksum.type);
}

bool s3_wanted_checksum(const s3_request *request, digest_kind *out, s3_error *error)
{
    const char *name = http_header(request->http, "x-amz-checksum-algorithm");
    *out = checksum_named(name);
    return !name || *out != DIGEST_NONE ||
           s3_refuse(error, S3_INVALID_REQUEST, "The checksum algorithm %s is not supported.",
                     text_quote(bytes_of(name)).text);
}
