/* ListObjects, ListObjectsV2 and ListObjectVersions: three ways to write one page of keys. */
#include "broker/s3/buckets/buckets.h"
#include "broker/s3/buckets/page.h"
#include "src/base/text.h"

static const char *parameter(const s3_page *page, const char *name)
{
    return http_parameter(page->request->http, name);
}

static void write_object(const s3_page *page, buffer *out, const shoal_info *entry, bool with_owner)
{
    s3_page_write_key(page, out, "Key", bytes_of(entry->name));
    xml_time(out, "LastModified", entry->mtime_ns);
    xml_text(out, "ETag", s3_etag_of(entry).text);
    s3_checksum checksum = s3_checksum_of(entry);
    if (checksum.kind != DIGEST_NONE) {
        xml_text(out, "ChecksumAlgorithm", checksum_name(checksum.kind));
        xml_text(out, "ChecksumType", checksum.type);
    }
    xml_number(out, "Size", entry->type == SHOAL_FILE ? entry->size : 0);
    if (with_owner)
        s3_write_owner(out, "Owner");
    xml_text(out, "StorageClass", "STANDARD");
}

static void write_contents(const s3_page *page, buffer *out, const shoal_info *entry)
{
    const char *fetch_owner = parameter(page, "fetch-owner");
    xml_open(out, "Contents");
    write_object(page, out, entry,
                 !parameter(page, "list-type") ||
                     (fetch_owner && strcasecmp(fetch_owner, "true") == 0));
    xml_close(out, "Contents");
}

static void write_version(const s3_page *page, buffer *out, const shoal_info *entry)
{
    xml_open(out, "Version");
    write_object(page, out, entry, true);
    xml_text(out, "VersionId", "null");
    xml_flag(out, "IsLatest", true);
    xml_close(out, "Version");
}

/* Some clients decode this listing's Prefix, and boto3 does not. Left plain where that decodes to
 * itself and is good XML, it is right for both. */
static void write_first_prefix(const s3_page *page, buffer *out)
{
    bool is_plain = true;
    for (const char *at = page->prefix; *at; at++)
        is_plain &= *at != '%' && *at != '+' && ((unsigned char)*at >= ' ' || *at == '\n');
    if (is_plain && text_is_utf8(bytes_of(page->prefix)))
        xml_text(out, "Prefix", page->prefix);
    else
        s3_page_echo(page, out, "Prefix", "prefix");
}

static void write_first_head(const s3_page *page, buffer *out)
{
    xml_text(out, "Name", page->request->name.bucket);
    write_first_prefix(page, out);
    s3_page_echo(page, out, "Marker", "marker");
    if (page->truncated && page->delimiter)
        s3_page_write_key(page, out, "NextMarker", buffer_bytes(page->last));
    xml_number(out, "MaxKeys", page->asked);
}

static void write_second_head(const s3_page *page, buffer *out)
{
    xml_text(out, "Name", page->request->name.bucket);
    s3_page_echo(page, out, "Prefix", "prefix");
    s3_page_write_key(page, out, "StartAfter", bytes_of(parameter(page, "start-after")));
    xml_text(out, "ContinuationToken", parameter(page, "continuation-token"));
    if (page->truncated)
        s3_token_write(out, "NextContinuationToken", buffer_bytes(page->last));
    xml_number(out, "KeyCount", page->count);
    xml_number(out, "MaxKeys", page->asked);
}

static void write_versions_head(const s3_page *page, buffer *out)
{
    const char *version = parameter(page, "version-id-marker");
    xml_text(out, "Name", page->request->name.bucket);
    s3_page_echo(page, out, "Prefix", "prefix");
    s3_page_echo(page, out, "KeyMarker", "key-marker");
    xml_text(out, "VersionIdMarker", version ? version : "");
    if (page->truncated) {
        s3_page_write_key(page, out, "NextKeyMarker", buffer_bytes(page->last));
        xml_text(out, "NextVersionIdMarker", "null");
    }
    xml_number(out, "MaxKeys", page->asked);
}

void s3_list_objects(s3_request *request)
{
    static const s3_page_kind first = {SHOAL_LIST_KEYS, "ListBucketResult", "max-keys",
                                       write_contents, write_first_head};
    static const s3_page_kind second = {SHOAL_LIST_KEYS, "ListBucketResult", "max-keys",
                                        write_contents, write_second_head};
    const char *type = http_parameter(request->http, "list-type");
    const char *after = http_parameter(request->http, type ? "start-after" : "marker");
    s3_error error;
    if (type && strcmp(type, "2") != 0)
        s3_fail(request, S3_INVALID_ARGUMENT, "list-type can only be 2.");
    else if (type && !s3_token_read(request, &after, &error))
        s3_reply_error(request, &error);
    else
        s3_page_send(request, type ? &second : &first, after, NULL);
}

void s3_list_object_versions(s3_request *request)
{
    static const s3_page_kind kind = {SHOAL_LIST_KEYS, "ListVersionsResult", "max-keys",
                                      write_version, write_versions_head};
    const char *after = http_parameter(request->http, "key-marker");
    const char *version = http_parameter(request->http, "version-id-marker");
    if (version && *version && !(after && *after))
        s3_fail(request, S3_INVALID_ARGUMENT, "version-id-marker needs a key-marker.");
    else if (version && *version && strcmp(version, "null") != 0)
        s3_fail(request, S3_INVALID_ARGUMENT, "version-id-marker can only be 'null'.");
    else
        s3_page_send(request, &kind, after, NULL);
}
