/* PutObject and CopyObject, which differ in where the bytes come from and in how they answer. */
#include "broker/s3/conditions.h"
#include "broker/s3/document.h"
#include "broker/s3/objects/objects.h"
#include "broker/s3/spool.h"
#include "src/base/clock.h"

typedef struct {
    bool is_copy;
    bool replaces_metadata;
    digest_kind algorithm;
    s3_metadata metadata;
    shoal_request *terms;
    int64_t mtime_ns;
} writing;

/* ---- Storing --------------------------------------------------------------------------------- */

static void answer_copy(s3_request *request, const shoal_info *stored)
{
    s3_checksum checksum = s3_checksum_of(stored);
    s3_document document = s3_document_begin(request, "CopyObjectResult");
    xml_time(document.out, "LastModified", stored->mtime_ns);
    xml_text(document.out, "ETag", s3_etag_of(stored).text);
    s3_write_checksum(document.out, checksum);
    xml_text(document.out, "ChecksumType", checksum.type);
    s3_document_send(request, document);
}

static void on_stored(s3_request *request, const shoal_result *result)
{
    writing *self = request->state;
    bool in_place = self->terms->op == SHOAL_SET_ATTRIBUTES;
    if (in_place && result->status == SHOAL_CHANGED) {
        s3_fail_replaced(request);
        return;
    }
    if (result->status != SHOAL_OK) {
        s3_fail_call(request, result);
        return;
    }
    shoal_info stored = {.attributes = self->metadata.items,
                         .attribute_count = self->metadata.count,
                         .mtime_ns = self->mtime_ns};
    const char *version = in_place ? self->terms->if_version : result->info.version;
    memcpy(stored.version, version, sizeof stored.version);
    if (self->is_copy) {
        answer_copy(request, &stored);
        return;
    }
    http_set_header(request->http, "ETag", s3_etag_of(&stored).text);
    s3_set_checksum_headers(request, s3_checksum_of(&stored));
    s3_reply_empty(request, 200);
}

/* A copy's reply gives its time, so that is chosen here rather than by the NameNode. */
static shoal_request *final_terms(writing *self)
{
    self->terms->attributes = self->metadata.items;
    self->terms->attribute_count = self->metadata.count;
    if (self->is_copy) {
        self->mtime_ns = clock_wall_ns();
        self->terms->mtime_ns = &self->mtime_ns;
    }
    return self->terms;
}

static void refuse_full_folder(s3_request *request)
{
    s3_fail(request, S3_INVALID_ARGUMENT,
            "A key that ends in '/' is a folder, and cannot hold any bytes of its own.");
}

static void store(s3_request *request, s3_spool *spool, const s3_body_summary *body)
{
    writing *self = request->state;
    s3_metadata_add_etag(request, &self->metadata, digest_hex(&body->md5).text);
    if (body->checksum.kind != DIGEST_NONE)
        s3_metadata_add_checksum(request, &self->metadata, body->checksum.kind,
                                 digest_base64(&body->checksum).text);
    if (!request->name.is_folder) {
        s3_spool_commit(spool, final_terms(self), on_stored);
    } else if (body->size_bytes > 0) {
        refuse_full_folder(request);
    } else {
        self->terms->op = SHOAL_MKDIR;
        s3_call(request, final_terms(self), on_stored);
    }
}

static void read_body(s3_request *request, shoal_request *terms)
{
    writing *self = request->state;
    self->terms = terms;
    s3_spool_body(request, self->algorithm, store);
}

void s3_put_object(s3_request *request)
{
    writing *self = request->state = s3_new(request, sizeof *self);
    s3_error error;
    if (s3_wanted_checksum(request, &self->algorithm, &error) &&
        s3_metadata_from_headers(request, &self->metadata, &error))
        s3_prepare_write(request, read_body);
    else
        s3_reply_error(request, &error);
}

/* ---- Copying --------------------------------------------------------------------------------- */

/* Tools copy an object onto itself to change its headers, and that needs no byte to move. */
static void replace_metadata(s3_request *request, const shoal_info *source)
{
    writing *self = request->state;
    s3_metadata_keep_others(request, &self->metadata, source);
    *self->terms =
        (shoal_request){SHOAL_SET_ATTRIBUTES, request->name.path,
                        .if_version = http_keep(request->http, bytes_of(source->version))};
    s3_call(request, final_terms(self), on_stored);
}

static void copy_from(s3_request *request, const shoal_result *opened)
{
    writing *self = request->state;
    const shoal_info *source = &opened->info;
    shoal_file *file = opened->file;
    bool in_place = s3_copies_onto_itself(request) && self->algorithm == DIGEST_NONE;
    if (in_place && !self->replaces_metadata) {
        shoal_file_close(&file);
        s3_fail(request, S3_INVALID_REQUEST,
                "This copy request is illegal because it is trying to copy an object to itself "
                "without changing the object's metadata or checksum.");
    } else if (in_place && self->terms->overwrite && !request->name.is_folder) {
        shoal_file_close(&file);
        replace_metadata(request, source);
    } else if (request->name.is_folder && source->size > 0) {
        shoal_file_close(&file);
        refuse_full_folder(request);
    } else {
        if (!self->replaces_metadata)
            self->metadata = s3_metadata_from_info(request, source);
        digest_kind kind = self->algorithm ? self->algorithm : s3_checksum_of(source).kind;
        s3_spool_file(request, file, 0, source->size, kind, store);
    }
}

static void open_source(s3_request *request, shoal_request *terms)
{
    writing *self = request->state;
    self->terms = terms;
    s3_open_copy_source(request, copy_from);
}

static bool read_copy_options(s3_request *request, writing *self, s3_error *error)
{
    const char *directive = http_header(request->http, "x-amz-metadata-directive");
    self->is_copy = true;
    self->replaces_metadata = directive && strcmp(directive, "REPLACE") == 0;
    if (directive && !self->replaces_metadata && strcmp(directive, "COPY") != 0)
        return s3_refuse(error, S3_INVALID_ARGUMENT, "Unknown metadata directive.");
    if (!s3_wanted_checksum(request, &self->algorithm, error))
        return false;
    if (http_header(request->http, "x-amz-copy-source-range"))
        return s3_refuse(error, S3_INVALID_REQUEST, "Only a part can be a copy of a range.");
    return !self->replaces_metadata || s3_metadata_from_headers(request, &self->metadata, error);
}

void s3_copy_object(s3_request *request)
{
    writing *self = request->state = s3_new(request, sizeof *self);
    s3_error error;
    if (read_copy_options(request, self, &error))
        s3_prepare_write(request, open_source);
    else
        s3_reply_error(request, &error);
}
