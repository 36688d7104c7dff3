/* What can be asked about an object besides its bytes and headers. */
#include "broker/s3/conditions.h"
#include "broker/s3/document.h"
#include "broker/s3/objects/objects.h"
#include "broker/s3/parts.h"

#define FIELDS_HEADER "x-amz-object-attributes"

bool s3_found_object(s3_request *request, const shoal_result *stat, shoal_info *out)
{
    bool found = stat->status == SHOAL_OK && s3_is_object(&request->name, &stat->info);
    if (found) {
        *out = stat->info;
        out->size = out->type == SHOAL_FILE ? out->size : 0;
    } else if (stat->status == SHOAL_OK || s3_means_absent(stat->status)) {
        s3_fail_absent(request);
    } else {
        s3_fail_call(request, stat);
    }
    return found;
}

static bool wants(const s3_request *request, const char *field)
{
    return http_list_has(bytes_of(http_header(request->http, FIELDS_HEADER)), ',', bytes_of(field));
}

static void send_attributes(s3_request *request)
{
    s3_document_send(request, *(s3_document *)request->state);
}

static void write_attributes(s3_request *request, const shoal_info *info)
{
    s3_document *document = request->state = s3_new(request, sizeof *document);
    *document = s3_document_begin(request, "GetObjectAttributesResponse");
    buffer *out = document->out;
    s3_etag etag = s3_etag_of(info);
    s3_checksum checksum = s3_checksum_of(info);
    if (wants(request, "ETag"))
        xml_bytes(out, "ETag", bytes_at(etag.text + 1, strlen(etag.text) - 2));
    if (wants(request, "Checksum") && checksum.kind != DIGEST_NONE) {
        xml_open(out, "Checksum");
        /* Here alone, a composite checksum comes without its count of parts. */
        xml_bytes(out, checksum_element(checksum.kind),
                  bytes_at(checksum.value, strcspn(checksum.value, "-")));
        xml_text(out, "ChecksumType", checksum.type);
        xml_close(out, "Checksum");
    }
    if (wants(request, "StorageClass"))
        xml_text(out, "StorageClass", "STANDARD");
    if (wants(request, "ObjectSize"))
        xml_number(out, "ObjectSize", info->size);
    if (wants(request, "ObjectParts"))
        s3_write_object_parts(request, info, out, send_attributes);
    else
        send_attributes(request);
}

static void on_object(s3_request *request, const shoal_result *result)
{
    shoal_info info;
    if (!s3_found_object(request, result, &info))
        return;
    http_set_header(request->http, "Last-Modified", http_date_format(s3_modified_s(&info)).text);
    s3_verdict verdict = s3_judge_conditions(request, "", &info);
    if (verdict == CONDITIONS_FAILED)
        s3_fail_precondition(request);
    else if (verdict == CONDITIONS_NOT_MODIFIED)
        s3_reply_empty(request, 304);
    else
        write_attributes(request, &info);
}

void s3_get_object_attributes(s3_request *request)
{
    static const char fields[] = "ETag,Checksum,ObjectParts,StorageClass,ObjectSize";
    bytes rest = bytes_of(http_header(request->http, FIELDS_HEADER));
    bool valid = rest.size > 0;
    for (bytes item; http_list_next(&rest, ',', &item);)
        valid = valid && http_list_has(bytes_of(fields), ',', item);
    if (valid)
        s3_call(request, &(shoal_request){SHOAL_STAT, request->name.path}, on_object);
    else
        s3_fail(request, S3_INVALID_ARGUMENT, FIELDS_HEADER " must list some of %s.", fields);
}

static void send_no_tags(s3_request *request, const shoal_result *result)
{
    if (!s3_found_object(request, result, &(shoal_info){0}))
        return;
    s3_document document = s3_document_begin(request, "Tagging");
    xml_text(document.out, "TagSet", "");
    s3_document_send(request, document);
}

/* No tag can be set, but awscli asks for them before it copies a large object. */
void s3_get_object_tagging(s3_request *request)
{
    s3_call(request, &(shoal_request){SHOAL_STAT, request->name.path}, send_no_tags);
}
