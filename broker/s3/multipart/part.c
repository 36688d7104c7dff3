/* UploadPart and UploadPartCopy. */
#include "broker/s3/document.h"
#include "broker/s3/multipart/multipart.h"
#include "broker/s3/objects/objects.h"
#include "broker/s3/parts.h"
#include "broker/s3/spool.h"
#include "src/base/clock.h"

#include <inttypes.h>

typedef struct {
    bool is_copy;
    uint64_t number;
    digest_kind algorithm; /* the upload's */
    int64_t mtime_ns;
    shoal_info stored; /* only its attributes */
} part;

static void reply_copied(s3_request *request, const part *self)
{
    s3_document document = s3_document_begin(request, "CopyPartResult");
    xml_time(document.out, "LastModified", self->mtime_ns);
    xml_text(document.out, "ETag", s3_etag_of(&self->stored).text);
    s3_write_checksum(document.out, s3_checksum_of(&self->stored));
    s3_document_send(request, document);
}

static void reply_uploaded(s3_request *request, const part *self)
{
    s3_checksum checksum = s3_checksum_of(&self->stored);
    http_set_header(request->http, "ETag", s3_etag_of(&self->stored).text);
    if (checksum.kind != DIGEST_NONE)
        http_set_header(request->http, checksum_header(checksum.kind), checksum.value);
    s3_reply_empty(request, 200);
}

static void on_stored(s3_request *request, const shoal_result *result)
{
    const part *self = request->state;
    if (result->status != SHOAL_OK)
        s3_fail_on_multipart(request, result);
    else if (self->is_copy)
        reply_copied(request, self);
    else
        reply_uploaded(request, self);
}

static void store(s3_request *request, s3_spool *spool, const s3_body_summary *body)
{
    part *self = request->state;
    s3_metadata metadata = s3_metadata_from_info(request, &(shoal_info){0});
    s3_metadata_add_etag(request, &metadata, digest_hex(&body->md5).text);
    if (body->checksum.kind != DIGEST_NONE)
        s3_metadata_add_checksum(request, &metadata, body->checksum.kind,
                                 digest_base64(&body->checksum).text);
    self->stored = (shoal_info){.attributes = metadata.items, .attribute_count = metadata.count};
    self->mtime_ns = clock_wall_ns();

    shoal_request terms = s3_multipart_call(request, SHOAL_PUT);
    terms.part = self->number;
    terms.attributes = metadata.items;
    terms.attribute_count = metadata.count;
    terms.mtime_ns = &self->mtime_ns;
    s3_spool_commit(spool, &terms, on_stored);
}

/* Stricter than Range: both ends are given, and both lie in the source. */
static bool read_range(const char *text, uint64_t source_bytes, http_range *out, s3_error *error)
{
    *out = (http_range){0, source_bytes};
    if (!text)
        return true;
    bytes rest = bytes_of(text);
    const char *dash = http_skip(&rest, "bytes=") ? strchr(text, '-') : NULL;
    uint64_t last;
    if (!dash || !http_number_parse(bytes_slice(rest, 0, rest.size - strlen(dash)), &out->offset) ||
        !http_number_parse(bytes_of(dash + 1), &last) || last < out->offset)
        return s3_refuse(error, S3_INVALID_ARGUMENT,
                         "x-amz-copy-source-range must have the form bytes=FIRST-LAST.");
    if (last >= source_bytes)
        return s3_refuse(error, S3_INVALID_RANGE, "the source has only %" PRIu64 " bytes",
                         source_bytes);
    out->size_bytes = last - out->offset + 1;
    return true;
}

static bool check_size(http_range range, s3_error *error)
{
    return range.size_bytes <= S3_PUT_MAX ||
           s3_refuse(error, S3_ENTITY_TOO_LARGE, "A part can have at most 5 GiB.");
}

static void on_source(s3_request *request, const shoal_result *opened)
{
    const part *self = request->state;
    const char *text = http_header(request->http, "x-amz-copy-source-range");
    shoal_file *file = opened->file;
    http_range range;
    s3_error error;
    if (read_range(text, file ? opened->info.size : 0, &range, &error) &&
        check_size(range, &error)) {
        s3_spool_file(request, file, range.offset, range.size_bytes, self->algorithm, store);
    } else {
        shoal_file_close(&file);
        s3_reply_error(request, &error);
    }
}

static void on_upload(s3_request *request, const shoal_result *result)
{
    part *self = request->state;
    if (result->status != SHOAL_OK) {
        s3_fail_on_multipart(request, result);
        return;
    }
    self->algorithm = s3_checksum_plan_of(&result->info).kind;
    if (self->is_copy)
        s3_open_copy_source(request, on_source);
    else
        s3_spool_body(request, self->algorithm, store);
}

/* The upload is looked at first, for its algorithm, and so that no body is sent in vain. */
static void begin(s3_request *request, bool is_copy)
{
    part *self = request->state = s3_new(request, sizeof *self);
    self->is_copy = is_copy;
    s3_error error;
    if (!s3_part_number(request, &self->number, &error)) {
        s3_reply_error(request, &error);
        return;
    }
    shoal_request call = s3_multipart_call(request, SHOAL_LIST_PARTS);
    call.part = SHOAL_MULTIPART_MAX;
    s3_call(request, &call, on_upload);
}

void s3_upload_part(s3_request *request)
{
    begin(request, false);
}

void s3_upload_part_copy(s3_request *request)
{
    begin(request, true);
}
