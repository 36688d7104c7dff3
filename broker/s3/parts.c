#include "broker/s3/parts.h"

#include "broker/s3/document.h"

#include <inttypes.h>

bool s3_part_number(s3_request *request, uint64_t *out, s3_error *error)
{
    bytes text = bytes_of(http_parameter(request->http, "partNumber"));
    if (http_number_parse(text, out) && *out >= 1 && *out <= SHOAL_MULTIPART_MAX)
        return true;
    return s3_refuse(error, S3_INVALID_ARGUMENT, "partNumber must be a whole number from 1 to %d.",
                     SHOAL_MULTIPART_MAX);
}

typedef struct {
    s3_request *request;
    uint64_t number;
    s3_part whole;
    void (*then)(s3_request *request, const s3_part *part);
} search;

static void on_part(void *context, const shoal_result *result)
{
    search *self = context;
    const shoal_info *found = result->entries;
    if (result->status != SHOAL_OK)
        s3_fail_call(self->request, result);
    else if (result->entry_count > 0)
        self->then(
            self->request,
            &(s3_part){{found->offset, found->size}, result->info.files, s3_checksum_of(found)});
    else if (self->number == 1)
        self->then(self->request, &self->whole);
    else
        s3_fail(self->request, S3_INVALID_PART_NUMBER,
                "The object's last part is number %" PRIu64 ".", MAX(result->info.files, 1));
}

void s3_find_part(s3_request *request, const shoal_info *object,
                  void (*then)(s3_request *request, const s3_part *part))
{
    search *self = s3_new(request, sizeof *self);
    *self = (search){.request = request, .whole.range.size_bytes = object->size, .then = then};
    s3_error error;
    if (!s3_part_number(request, &self->number, &error)) {
        s3_reply_error(request, &error);
        return;
    }
    self->whole.checksum = s3_checksum_of(object);
    if (self->whole.checksum.kind != DIGEST_NONE)
        self->whole.checksum.value = http_keep(request->http, bytes_of(self->whole.checksum.value));
    if (object->type == SHOAL_DIRECTORY) {
        self->whole.range.size_bytes = 0;
        on_part(self, &(shoal_result){0});
        return;
    }
    shoal_request call = {.op = SHOAL_LIST_PARTS,
                          .if_version = object->version,
                          .part = self->number - 1,
                          .limit = 1};
    http_call(request->http, &call, on_part, self);
}

typedef struct {
    s3_request *request;
    uint64_t after;
    uint64_t most;
    buffer *out;
    s3_handler *then;
} description;

static void write_parts(const description *self, const shoal_result *result)
{
    buffer *out = self->out;
    size_t count = MIN(result->entry_count, self->most);
    xml_open(out, "ObjectParts");
    xml_number(out, "PartsCount", result->info.files);
    xml_number(out, "PartNumberMarker", self->after);
    xml_number(out, "NextPartNumberMarker", self->after + count);
    xml_number(out, "MaxParts", self->most);
    xml_flag(out, "IsTruncated", self->after + count < result->info.files);
    for (size_t i = 0; i < count; i++) {
        xml_open(out, "Part");
        xml_number(out, "PartNumber", result->entries[i].part);
        xml_number(out, "Size", result->entries[i].size);
        s3_write_checksum(out, s3_checksum_of(&result->entries[i]));
        xml_close(out, "Part");
    }
    xml_close(out, "ObjectParts");
}

static void on_parts(void *context, const shoal_result *result)
{
    description *self = context;
    if (result->status != SHOAL_OK) {
        s3_fail_call(self->request, result);
        return;
    }
    if (result->info.files > 0)
        write_parts(self, result);
    self->then(self->request);
}

static bool read_count(s3_request *request, const char *header, uint64_t *out)
{
    const char *text = http_header(request->http, header);
    if (!text || http_number_parse(bytes_of(text), out))
        return true;
    s3_fail(request, S3_INVALID_ARGUMENT, "%s must be a whole number.", header);
    return false;
}

void s3_write_object_parts(s3_request *request, const shoal_info *object, buffer *out,
                           s3_handler *then)
{
    description *self = s3_new(request, sizeof *self);
    *self = (description){.request = request, .most = S3_PAGE_MAX, .out = out, .then = then};
    if (!read_count(request, "x-amz-max-parts", &self->most) ||
        !read_count(request, "x-amz-part-number-marker", &self->after))
        return;
    if (object->type == SHOAL_DIRECTORY) {
        then(request);
        return;
    }
    self->most = MIN(self->most, S3_PAGE_MAX);
    shoal_request call = {.op = SHOAL_LIST_PARTS,
                          .if_version = object->version,
                          .part = MIN(self->after, SHOAL_MULTIPART_MAX),
                          .limit = (uint32_t)MAX(self->most, 1)};
    http_call(request->http, &call, on_parts, self);
}
