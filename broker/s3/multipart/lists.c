/* ListParts and ListMultipartUploads. */
#include "broker/s3/buckets/page.h"
#include "broker/s3/multipart/multipart.h"

static void describe_upload(buffer *out, const shoal_info *upload)
{
    s3_write_owner(out, "Initiator");
    s3_write_owner(out, "Owner");
    xml_text(out, "StorageClass", "STANDARD");
    s3_checksum_plan plan = s3_checksum_plan_of(upload);
    if (plan.kind != DIGEST_NONE) {
        xml_text(out, "ChecksumAlgorithm", checksum_name(plan.kind));
        xml_text(out, "ChecksumType", s3_checksum_plan_type(plan));
    }
}

/* ---- Parts ----------------------------------------------------------------------------------- */

typedef struct {
    uint64_t after;
    uint64_t most;
} parts_query;

static void write_part(buffer *out, const shoal_info *part)
{
    xml_open(out, "Part");
    xml_number(out, "PartNumber", part->part);
    xml_time(out, "LastModified", part->mtime_ns);
    xml_text(out, "ETag", s3_etag_of(part).text);
    xml_number(out, "Size", part->size);
    s3_write_checksum(out, s3_checksum_of(part));
    xml_close(out, "Part");
}

static void on_parts(s3_request *request, const shoal_result *result)
{
    const parts_query *query = request->state;
    if (result->status != SHOAL_OK) {
        s3_fail_on_multipart(request, result);
        return;
    }
    size_t count = MIN(result->entry_count, query->most);
    s3_document document = s3_document_begin(request, "ListPartsResult");
    buffer *out = document.out;
    xml_text(out, "Bucket", request->name.bucket);
    xml_text(out, "Key", request->name.key);
    xml_text(out, "UploadId", http_parameter(request->http, "uploadId"));
    describe_upload(out, &result->info);
    xml_number(out, "PartNumberMarker", query->after);
    xml_number(out, "NextPartNumberMarker", count ? result->entries[count - 1].part : 0);
    xml_number(out, "MaxParts", query->most);
    xml_flag(out, "IsTruncated", count > 0 && result->next);
    for (size_t i = 0; i < count; i++)
        write_part(out, &result->entries[i]);
    s3_document_send(request, document);
}

void s3_list_parts(s3_request *request)
{
    parts_query *query = request->state = s3_new(request, sizeof *query);
    query->most = S3_PAGE_MAX;
    s3_error error;
    if (!s3_count_parameter(request, "max-parts", &query->most, &error) ||
        !s3_count_parameter(request, "part-number-marker", &query->after, &error)) {
        s3_reply_error(request, &error);
        return;
    }
    query->most = MIN(query->most, S3_PAGE_MAX);
    shoal_request call = s3_multipart_call(request, SHOAL_LIST_PARTS);
    call.part = MIN(query->after, SHOAL_MULTIPART_MAX);
    call.limit = (uint32_t)MAX(query->most, 1);
    s3_call(request, &call, on_parts);
}

/* ---- Uploads --------------------------------------------------------------------------------- */

static void write_upload(const s3_page *page, buffer *out, const shoal_info *upload)
{
    xml_open(out, "Upload");
    s3_page_write_key(page, out, "Key", bytes_of(upload->name));
    xml_text(out, "UploadId", upload->id);
    describe_upload(out, upload);
    xml_time(out, "Initiated", upload->mtime_ns);
    xml_close(out, "Upload");
}

static void write_head(const s3_page *page, buffer *out)
{
    xml_text(out, "Bucket", page->request->name.bucket);
    s3_page_echo(page, out, "KeyMarker", "key-marker");
    s3_page_echo(page, out, "UploadIdMarker", "upload-id-marker");
    s3_page_write_key(page, out, "NextKeyMarker",
                      page->count ? buffer_bytes(page->last) : bytes_of(""));
    xml_text(out, "NextUploadIdMarker", page->last_id);
    s3_page_write_key(page, out, "Prefix", bytes_of(http_parameter(page->request->http, "prefix")));
    xml_number(out, "MaxUploads", MIN(page->asked, S3_PAGE_MAX));
}

void s3_list_multiparts(s3_request *request)
{
    static const s3_page_kind kind = {SHOAL_LIST_MULTIPARTS, "ListMultipartUploadsResult",
                                      "max-uploads", write_upload, write_head};
    const char *after = http_parameter(request->http, "key-marker");
    const char *id = http_parameter(request->http, "upload-id-marker");
    s3_page_send(request, &kind, after, after && *after && id && *id ? id : NULL);
}
