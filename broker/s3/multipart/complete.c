/*
 * CompleteMultipartUpload.
 *
 * The request's list is compared with the stored parts, which the NameNode then joins only if they
 * are still the versions that were compared. The object remembers its upload's ID, so a client
 * that lost the reply can ask again, of any broker, for as long as that object is there.
 */
#include "broker/http/syntax.h"
#include "broker/s3/conditions.h"
#include "broker/s3/document.h"
#include "broker/s3/multipart/multipart.h"

#include <inttypes.h>

#define UPLOAD_ATTRIBUTE "s3-upload"

enum { DOCUMENT_MAX_BYTES = 4 << 20, PART_MIN_BYTES = 5 << 20 };

typedef struct {
    const xml_element *next; /* the first Part that has not been compared */
    shoal_part *chosen;
    size_t count;
    size_t compared;
    const char *etag; /* the object's, unquoted */

    s3_metadata metadata;
    s3_checksum_plan plan;
    digester composite;
    digest joined;
    uint64_t size_bytes;
    uint64_t too_small;        /* the number of such a part, or 0 */
    uint64_t without_checksum; /* in the request; the same */
} completion;

/* ---- The request ----------------------------------------------------------------------------- */

static bool read_md5(const xml_element *part, digest *out)
{
    return digest_from_hex(DIGEST_MD5, s3_unquoted(bytes_of(xml_child_text(part, "ETag"))), out);
}

static bool read_part(completion *self, const xml_element *part, s3_error *error)
{
    uint64_t number;
    if (!xml_is(part, "Part") || !xml_child_text(part, "ETag") ||
        !http_number_parse(bytes_of(xml_child_text(part, "PartNumber")), &number))
        return s3_refuse(error, S3_MALFORMED_XML, "Each Part needs a PartNumber and an ETag.");
    if (self->count > 0 && number <= self->chosen[self->count - 1].part)
        return s3_refuse(error, S3_INVALID_PART_ORDER, "part %" PRIu64 " is out of order", number);
    self->chosen[self->count++].part = number;
    return true;
}

/* An ETag that is not an MD5 spoils the sum, but then matches no part either. */
static bool read_parts(s3_request *request, const xml_element *root, s3_error *error)
{
    completion *self = request->state = s3_new(request, sizeof *self);
    size_t count = xml_count(root, "Part");
    if (count < 1 || count > SHOAL_MULTIPART_MAX)
        return s3_refuse(error, S3_MALFORMED_XML, "The list must have from 1 to %d parts.",
                         SHOAL_MULTIPART_MAX);
    self->next = root->first;
    self->chosen = s3_new(request, count * sizeof *self->chosen);
    digester sum;
    digester_start(&sum, DIGEST_MD5);
    for (const xml_element *part = root->first; part; part = part->next) {
        digest md5;
        if (!read_part(self, part, error))
            return false;
        if (read_md5(part, &md5))
            digester_add(&sum, digest_bytes(&md5));
    }
    digest etag = digester_finish(&sum);
    self->etag = http_format(request->http, "%s-%zu", digest_hex(&etag).text, count);
    return true;
}

/* A checksum that is first named now is checked too, provided that the parts came with theirs. */
static bool settle_plan(s3_request *request, const shoal_info *upload, s3_error *error)
{
    completion *self = request->state;
    const char *type = http_header(request->http, "x-amz-checksum-type");
    self->plan = s3_checksum_plan_of(upload);
    for (digest_kind kind = DIGEST_CRC32; kind <= DIGEST_SHA256; kind++) {
        const char *sent = http_header(request->http, checksum_header(kind));
        if (!sent || kind == self->plan.kind)
            continue;
        if (self->plan.kind != DIGEST_NONE)
            return s3_refuse(error, S3_INVALID_REQUEST, "The upload's checksum is %s, not %s.",
                             checksum_name(self->plan.kind), checksum_name(kind));
        const char *guess = strchr(sent, '-') || kind >= DIGEST_SHA1 ? NULL : "FULL_OBJECT";
        if (!s3_checksum_plan_make(kind, type ? type : guess, &self->plan, error))
            return false;
    }
    if (self->plan.kind == DIGEST_NONE)
        return true;
    digester_start(&self->composite, self->plan.kind);
    if (type && strcasecmp(type, s3_checksum_plan_type(self->plan)) != 0)
        return s3_refuse(error, S3_BAD_DIGEST, "The upload's checksum type is %s.",
                         s3_checksum_plan_type(self->plan));
    return true;
}

/* ---- Comparing ------------------------------------------------------------------------------- */

static bool is_as_described(const xml_element *described, const shoal_info *part)
{
    digest md5;
    if (!read_md5(described, &md5) ||
        !s3_etag_matches(digest_hex(&md5).text, s3_etag_of(part).text))
        return false;
    s3_checksum stored = s3_checksum_of(part);
    for (digest_kind kind = DIGEST_CRC32; kind <= DIGEST_SHA256; kind++) {
        const char *sent = xml_child_text(described, checksum_element(kind));
        if (sent && *sent && (kind != stored.kind || strcmp(sent, stored.value) != 0))
            return false;
    }
    return true;
}

static bool add_checksum(completion *self, const shoal_info *part, s3_error *error)
{
    s3_checksum stored = s3_checksum_of(part);
    digest value;
    if (stored.kind != self->plan.kind ||
        !digest_from_base64(stored.kind, bytes_of(stored.value), &value))
        return s3_refuse(error, S3_INVALID_REQUEST, "part %" PRIu64 " has no %s checksum",
                         part->part, checksum_name(self->plan.kind));
    if (!self->plan.composite) {
        self->joined = self->compared ? digest_join(&self->joined, &value, part->size) : value;
        return true;
    }
    digester_add(&self->composite, digest_bytes(&value));
    if (!xml_child_text(self->next, checksum_element(stored.kind)))
        self->without_checksum = part->part;
    return true;
}

static bool refuse_part(const completion *self, s3_error *error)
{
    return s3_refuse(error, S3_INVALID_PART,
                     "part %" PRIu64 " was not uploaded, or has another ETag or checksum",
                     self->chosen[self->compared].part);
}

static bool compare(completion *self, const shoal_result *stored, s3_error *error)
{
    for (size_t i = 0; i < stored->entry_count && self->next; i++) {
        const shoal_info *part = &stored->entries[i];
        shoal_part *wanted = &self->chosen[self->compared];
        if (part->part < wanted->part)
            continue;
        if (part->part > wanted->part || !is_as_described(self->next, part))
            return refuse_part(self, error);
        if (self->plan.kind != DIGEST_NONE && !add_checksum(self, part, error))
            return false;
        memcpy(wanted->version, part->version, sizeof wanted->version);
        self->size_bytes += part->size;
        self->compared++;
        self->next = self->next->next;
        if (self->next && part->size < PART_MIN_BYTES)
            self->too_small = part->part;
    }
    return !self->next || stored->next || refuse_part(self, error);
}

static bool check_size(s3_request *request, s3_error *error)
{
    const completion *self = request->state;
    const char *text = http_header(request->http, "x-amz-mp-object-size");
    uint64_t expected;
    if (self->too_small)
        return s3_refuse(error, S3_ENTITY_TOO_SMALL,
                         "part %" PRIu64 " is under 5 MiB, which only the last may be",
                         self->too_small);
    if (text && !(http_number_parse(bytes_of(text), &expected) && expected == self->size_bytes))
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "the parts hold %" PRIu64 " bytes, which is not x-amz-mp-object-size",
                         self->size_bytes);
    return true;
}

/* Clients send a composite checksum both with its "-N" and without. */
static bool finish_checksum(s3_request *request, s3_error *error)
{
    completion *self = request->state;
    digest_kind kind = self->plan.kind;
    if (kind == DIGEST_NONE)
        return true;
    digest sum = self->plan.composite ? digester_finish(&self->composite) : self->joined;
    digest_text bare = digest_base64(&sum);
    const char *value = self->plan.composite
                            ? http_format(request->http, "%s-%zu", bare.text, self->count)
                            : bare.text;
    const char *sent = http_header(request->http, checksum_header(kind));
    if (sent && strcmp(sent, value) != 0 && strcmp(sent, bare.text) != 0)
        return s3_refuse(error, S3_BAD_DIGEST, "The parts' %s checksum is %s.", checksum_name(kind),
                         value);
    if (self->without_checksum)
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "the list lacks the %s checksum of part %" PRIu64, checksum_name(kind),
                         self->without_checksum);
    s3_metadata_add_checksum(request, &self->metadata, kind, value);
    return true;
}

/* ---- Joining --------------------------------------------------------------------------------- */

static void write_location(s3_request *request, buffer *out)
{
    const http_exchange *http = request->http;
    xml_open(out, "Location");
    xml_escape(out, bytes_of(http->encrypted ? "https://" : "http://"));
    xml_escape(out, bytes_of(http_header(http, "host")));
    xml_escape(out, bytes_at(http->target, strcspn(http->target, "?")));
    xml_close(out, "Location");
}

static void reply(s3_request *request, const shoal_info *object)
{
    s3_document document = s3_document_begin(request, "CompleteMultipartUploadResult");
    write_location(request, document.out);
    xml_text(document.out, "Bucket", request->name.bucket);
    xml_text(document.out, "Key", request->name.key);
    xml_text(document.out, "ETag", s3_etag_of(object).text);
    s3_checksum checksum = s3_checksum_of(object);
    s3_write_checksum(document.out, checksum);
    if (checksum.kind != DIGEST_NONE)
        xml_text(document.out, "ChecksumType", checksum.type);
    s3_document_send(request, document);
}

static void on_object(s3_request *request, const shoal_result *result)
{
    const completion *self = request->state;
    const char *upload = s3_attribute(&result->info, UPLOAD_ATTRIBUTE);
    if (result->status != SHOAL_OK && result->status != SHOAL_NOT_A_DIRECTORY)
        s3_fail_on_multipart(request, result);
    else if (upload && strcmp(upload, s3_multipart_call(request, SHOAL_STAT).id) == 0 &&
             s3_etag_matches(self->etag, s3_etag_of(&result->info).text))
        reply(request, &result->info);
    else
        s3_fail_on_multipart(request, &(shoal_result){.status = SHOAL_NOT_FOUND});
}

/* An upload that is gone may have been completed by an earlier try of this request. */
static void fail(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_NOT_FOUND)
        s3_call(request, &(shoal_request){.op = SHOAL_STAT, .path = request->name.path}, on_object);
    else
        s3_fail_call(request, result);
}

static void on_joined(s3_request *request, const shoal_result *result)
{
    const completion *self = request->state;
    if (result->status == SHOAL_OK)
        reply(request, &(shoal_info){.attributes = self->metadata.items,
                                     .attribute_count = self->metadata.count});
    else if (result->status == SHOAL_INVALID)
        s3_fail(request, S3_INVALID_PART, "%s", result->message);
    else
        fail(request, result);
}

static void join(s3_request *request, shoal_request *terms)
{
    completion *self = request->state;
    terms->op = SHOAL_MULTIPART_COMPLETE;
    terms->id = s3_multipart_call(request, terms->op).id;
    terms->chosen = self->chosen;
    terms->chosen_count = self->count;
    s3_metadata_add_etag(request, &self->metadata, self->etag);
    s3_metadata_add(request, &self->metadata, UPLOAD_ATTRIBUTE, terms->id);
    terms->attributes = self->metadata.items;
    terms->attribute_count = self->metadata.count;
    s3_call(request, terms, on_joined);
}

static s3_continuation on_parts;

static void fetch_parts(s3_request *request)
{
    const completion *self = request->state;
    uint64_t first = self->chosen[self->compared].part;
    shoal_request call = s3_multipart_call(request, SHOAL_LIST_PARTS);
    call.part = MIN(first - 1, SHOAL_MULTIPART_MAX);
    s3_call(request, &call, on_parts);
}

static void on_parts(s3_request *request, const shoal_result *result)
{
    completion *self = request->state;
    if (result->status != SHOAL_OK) {
        fail(request, result);
        return;
    }
    s3_error error;
    bool is_first = !self->metadata.items;
    if (is_first)
        self->metadata = s3_metadata_from_info(request, &result->info);
    bool good =
        (!is_first || settle_plan(request, &result->info, &error)) && compare(self, result, &error);
    if (good && self->next)
        fetch_parts(request);
    else if (good && check_size(request, &error) && finish_checksum(request, &error))
        s3_prepare_write(request, join);
    else
        s3_reply_error(request, &error);
}

static void on_document(s3_request *request, const xml_element *root)
{
    s3_error error;
    if (read_parts(request, root, &error))
        fetch_parts(request);
    else
        s3_reply_error(request, &error);
}

void s3_complete_multipart(s3_request *request)
{
    s3_read_document(request, "CompleteMultipartUpload", DOCUMENT_MAX_BYTES, on_document);
}
