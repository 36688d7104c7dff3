/* Beginning and aborting an upload, and what its operations share. */
#include "broker/s3/multipart/multipart.h"

#include "broker/s3/document.h"
#include "src/base/text.h"

#define ALGORITHM_ATTRIBUTE "s3-checksum-algorithm"
#define TYPE_ATTRIBUTE "s3-checksum-type"
#define COMPOSITE "COMPOSITE"
#define FULL_OBJECT "FULL_OBJECT"

shoal_request s3_multipart_call(const s3_request *request, shoal_op op)
{
    /* To libshoal, an ID of the wrong form is a caller's mistake. Here it is one more that is not
     * known, as is this one. */
    static const char unknown[] = "00000000000000000000000000000000";
    const char *id = http_parameter(request->http, "uploadId");
    size_t size = strlen(id);
    bool is_id = size == strlen(unknown) && strspn(id, "0123456789abcdef") == size &&
                 !request->name.is_folder;
    return (shoal_request){.op = op, .path = request->name.path, .id = is_id ? id : unknown};
}

static void reply_no_upload(s3_request *request, const shoal_result *bucket)
{
    (void)bucket;
    s3_fail(request, S3_NO_SUCH_UPLOAD,
            "This key has no such upload: it may have been completed or aborted, or have expired.");
}

void s3_fail_on_multipart(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_NOT_FOUND)
        s3_find_bucket(request, reply_no_upload);
    else
        s3_fail_call(request, result);
}

/* ---- Checksums ------------------------------------------------------------------------------- */

s3_checksum_plan s3_checksum_plan_of(const shoal_info *upload)
{
    const char *type = s3_attribute(upload, TYPE_ATTRIBUTE);
    return (s3_checksum_plan){checksum_named(s3_attribute(upload, ALGORITHM_ATTRIBUTE)),
                              type && strcmp(type, COMPOSITE) == 0};
}

const char *s3_checksum_plan_type(s3_checksum_plan self)
{
    return self.composite ? COMPOSITE : FULL_OBJECT;
}

bool s3_checksum_plan_make(digest_kind kind, const char *type, s3_checksum_plan *out,
                           s3_error *error)
{
    bool can_compose = kind != DIGEST_CRC64NVME;
    bool can_join = kind == DIGEST_CRC32 || kind == DIGEST_CRC32C || kind == DIGEST_CRC64NVME;
    *out = (s3_checksum_plan){kind, type ? strcasecmp(type, COMPOSITE) == 0 : can_compose};
    if (!type)
        return true;
    if (kind == DIGEST_NONE)
        return s3_refuse(error, S3_INVALID_REQUEST, "A checksum type needs an algorithm.");
    if (out->composite ? can_compose : can_join && strcasecmp(type, FULL_OBJECT) == 0)
        return true;
    return s3_refuse(error, S3_INVALID_REQUEST, "A %s checksum cannot have the type %s.",
                     checksum_name(kind), text_quote(bytes_of(type)).text);
}

/* ---- Beginning and aborting ------------------------------------------------------------------ */

static void on_begun(s3_request *request, const shoal_result *result)
{
    const s3_checksum_plan *plan = request->state;
    if (result->status != SHOAL_OK) {
        s3_fail_call(request, result);
        return;
    }
    if (plan->kind != DIGEST_NONE) {
        http_set_header(request->http, "x-amz-checksum-algorithm", checksum_name(plan->kind));
        http_set_header(request->http, "x-amz-checksum-type", s3_checksum_plan_type(*plan));
    }
    s3_document document = s3_document_begin(request, "InitiateMultipartUploadResult");
    xml_text(document.out, "Bucket", request->name.bucket);
    xml_text(document.out, "Key", request->name.key);
    xml_text(document.out, "UploadId", result->upload);
    s3_document_send(request, document);
}

static bool read_wishes(s3_request *request, s3_metadata *metadata, s3_error *error)
{
    s3_checksum_plan *plan = request->state = s3_new(request, sizeof *plan);
    const char *type = http_header(request->http, "x-amz-checksum-type");
    if (request->name.is_folder)
        return s3_refuse(error, S3_INVALID_ARGUMENT,
                         "A key that ends in '/' is a folder, and cannot hold bytes.");
    digest_kind kind;
    if (!s3_wanted_checksum(request, &kind, error) ||
        !s3_checksum_plan_make(kind, type, plan, error) ||
        !s3_metadata_from_headers(request, metadata, error))
        return false;
    if (kind != DIGEST_NONE) {
        s3_metadata_add(request, metadata, ALGORITHM_ATTRIBUTE, checksum_name(plan->kind));
        s3_metadata_add(request, metadata, TYPE_ATTRIBUTE, s3_checksum_plan_type(*plan));
    }
    return true;
}

static void begin(s3_request *request, const shoal_result *current)
{
    const shoal_info *found = &current->info;
    if (current->status != SHOAL_OK && current->status != SHOAL_NOT_FOUND) {
        s3_fail_call(request, current);
        return;
    }
    if (current->status == SHOAL_OK && found->type == SHOAL_DIRECTORY &&
        (found->files > 0 || found->is_marker)) {
        s3_fail(request, S3_KEY_CONFLICT, "Keys are paths in a tree, and this one is a folder.");
        return;
    }
    s3_metadata metadata;
    s3_error error;
    if (!read_wishes(request, &metadata, &error)) {
        s3_reply_error(request, &error);
        return;
    }
    shoal_request call = {.op = SHOAL_MULTIPART_BEGIN,
                          .path = request->name.path,
                          .attributes = metadata.items,
                          .attribute_count = metadata.count};
    s3_call(request, &call, on_begun);
}

/* A key that the tree cannot take is refused now, and not only once every part has been sent. */
void s3_create_multipart(s3_request *request)
{
    s3_call(request, &(shoal_request){.op = SHOAL_STAT, .path = request->name.path}, begin);
}

static void on_aborted(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_OK)
        s3_reply_empty(request, 204);
    else
        s3_fail_on_multipart(request, result);
}

void s3_abort_multipart(s3_request *request)
{
    shoal_request call = s3_multipart_call(request, SHOAL_MULTIPART_ABORT);
    s3_call(request, &call, on_aborted);
}
