#include "broker/s3/body.h"

#include "broker/http/syntax.h"
#include "broker/s3/signature/chunked.h"
#include "src/base/text.h"

#include <inttypes.h>

typedef struct {
    s3_request *request;
    s3_body_sink sink;
    chunked_decoder *chunks; /* NULL for a plain body */

    /* What the request says of it. A digest that it does not give is DIGEST_NONE. */
    uint64_t size_bytes;
    digest sha256;
    digest md5;
    digest checksum;

    uint64_t seen_bytes;
    digester seen_sha256;
    digester seen_md5;
    digester seen_checksum;
} body;

/* ---- What the headers promise ---------------------------------------------------------------- */

static bool expect_chunks(body *self, bool is_signed, bool has_trailer, s3_error *error)
{
    const http_exchange *http = self->request->http;
    self->chunks = s3_new(self->request, sizeof *self->chunks);
    self->chunks->chain = is_signed ? self->request->signature : NULL;
    const char *trailer = http_header(http, "x-amz-trailer");
    if (trailer && (!has_trailer || !(self->chunks->trailer_kind = checksum_in_header(trailer))))
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "The value specified in the x-amz-trailer header is not supported");
    const char *length = http_header(http, "x-amz-decoded-content-length");
    self->size_bytes = HTTP_SIZE_UNKNOWN;
    return !length || http_number_parse(bytes_of(length), &self->size_bytes) ||
           s3_refuse(error, S3_INVALID_ARGUMENT, "x-amz-decoded-content-length must be a number.");
}

static bool expect_payload(body *self, s3_error *error)
{
    const http_exchange *http = self->request->http;
    const signature *signed_by = self->request->signature;
    const char *payload = signed_by ? signed_by->payload : "UNSIGNED-PAYLOAD";
    self->size_bytes = http->body_bytes;
    if (strcmp(payload, "STREAMING-UNSIGNED-PAYLOAD-TRAILER") == 0)
        return expect_chunks(self, false, true, error);
    if (strcmp(payload, "STREAMING-AWS4-HMAC-SHA256-PAYLOAD") == 0)
        return expect_chunks(self, true, false, error);
    if (strcmp(payload, "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER") == 0)
        return expect_chunks(self, true, true, error);
    /* Its framing would be stored as if it were the object. */
    if (http_header(http, "x-amz-trailer") || http_header(http, "x-amz-decoded-content-length"))
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "An aws-chunked body needs a STREAMING value of x-amz-content-sha256.");
    return strcmp(payload, "UNSIGNED-PAYLOAD") == 0 ||
           digest_from_hex(DIGEST_SHA256, bytes_of(payload), &self->sha256) ||
           s3_refuse(error, S3_INVALID_ARGUMENT,
                     "x-amz-content-sha256 must be UNSIGNED-PAYLOAD, one of the STREAMING values, "
                     "or a SHA-256 in hexadecimal.");
}

static bool expect_md5(body *self, s3_error *error)
{
    const char *text = http_header(self->request->http, "content-md5");
    return !text || digest_from_base64(DIGEST_MD5, bytes_of(text), &self->md5) ||
           s3_refuse(error, S3_INVALID_DIGEST, "The Content-MD5 you specified is not valid.");
}

/* Leaves in `sink.checksum` the kind to compute. */
static bool expect_checksum(body *self, s3_error *error)
{
    const http_exchange *http = self->request->http;
    if (strcmp(http->method, "POST") == 0 && http_parameter(http, "uploadId"))
        return true;
    digest_kind sent = self->chunks ? self->chunks->trailer_kind : DIGEST_NONE;
    for (size_t i = 0; i < http->headers.count; i++) {
        const http_field *header = &http->headers.items[i];
        digest_kind kind = checksum_in_header(header->name);
        if (kind == DIGEST_NONE)
            continue;
        if (sent != DIGEST_NONE)
            return s3_refuse(error, S3_INVALID_REQUEST,
                             "Expecting a single x-amz-checksum- header. Multiple checksum Types "
                             "are not allowed.");
        if (!digest_from_base64(kind, bytes_of(header->value), &self->checksum))
            return s3_refuse(error, S3_BAD_DIGEST, "Value for %s header is invalid.",
                             checksum_header(kind));
        sent = kind;
    }
    const char *name = http_header(http, "x-amz-sdk-checksum-algorithm");
    digest_kind named = checksum_named(name);
    if (name && (named == DIGEST_NONE || (sent != DIGEST_NONE && sent != named)))
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "Value for x-amz-sdk-checksum-algorithm header is invalid.");
    sent = sent != DIGEST_NONE ? sent : named;
    digest_kind *wanted = &self->sink.checksum;
    if (*wanted != DIGEST_NONE && sent != DIGEST_NONE && sent != *wanted)
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "Checksum Type mismatch occurred, expected %s, but found %s.",
                         checksum_name(*wanted), checksum_name(sent));
    if (sent != DIGEST_NONE)
        *wanted = sent;
    return true;
}

static bool check_limit(const body *self, uint64_t size_bytes, s3_error *error)
{
    return size_bytes == HTTP_SIZE_UNKNOWN || size_bytes <= self->sink.max_bytes ||
           s3_refuse(error, S3_ENTITY_TOO_LARGE,
                     "The body is over the limit of %s for this request.",
                     text_size(self->sink.max_bytes).text);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static bool refuse_length(const body *self, s3_error *error)
{
    return s3_refuse(error, S3_INCOMPLETE_BODY,
                     "The body does not have the %" PRIu64 " bytes that its headers announce.",
                     self->size_bytes);
}

/* Takes off `input` as much as the sink has room for. */
static bool pass_on(body *self, bytes *input, s3_error *error)
{
    while (input->size > 0) {
        bytes payload = *input;
        if (self->chunks && !chunked_advance(self->chunks, input, &payload, error))
            return false;
        if (self->seen_bytes + payload.size > self->size_bytes)
            return refuse_length(self, error);
        if (!check_limit(self, self->seen_bytes + payload.size, error))
            return false;
        size_t size = payload.size > 0 ? self->sink.take(self->sink.context, payload) : 0;
        bytes taken = bytes_slice(payload, 0, size);
        digester_add(&self->seen_sha256, taken);
        digester_add(&self->seen_md5, taken);
        digester_add(&self->seen_checksum, taken);
        self->seen_bytes += size;
        if (self->chunks)
            chunked_consume(self->chunks, input, size);
        else
            *input = bytes_slice(*input, size, input->size - size);
        if (size < payload.size)
            break;
    }
    return true;
}

static size_t take(void *context, bytes data)
{
    body *self = context;
    bytes rest = data;
    s3_error error;
    if (!pass_on(self, &rest, &error))
        s3_reply_error(self->request, &error);
    return data.size - rest.size;
}

static bool differs(const digest *promised, const digest *seen)
{
    return promised->kind != DIGEST_NONE && !digest_equal(promised, seen);
}

static bool verify(body *self, s3_body_summary *out, s3_error *error)
{
    if (self->chunks && !chunked_finish(self->chunks, error))
        return false;
    if (self->chunks && self->chunks->trailer_kind != DIGEST_NONE)
        self->checksum = self->chunks->trailer;
    if (self->size_bytes != HTTP_SIZE_UNKNOWN && self->seen_bytes != self->size_bytes)
        return refuse_length(self, error);

    digest sha256 = digester_finish(&self->seen_sha256);
    *out = (s3_body_summary){self->seen_bytes, digester_finish(&self->seen_md5),
                             digester_finish(&self->seen_checksum)};
    if (differs(&self->sha256, &sha256))
        return s3_refuse(error, S3_CONTENT_SHA256_MISMATCH,
                         "The provided 'x-amz-content-sha256' header does not match what was "
                         "computed.");
    if (differs(&self->md5, &out->md5))
        return s3_refuse(error, S3_BAD_DIGEST,
                         "The Content-MD5 you specified did not match what we received.");
    if (differs(&self->checksum, &out->checksum))
        return s3_refuse(error, S3_BAD_DIGEST,
                         "The %s you specified did not match the calculated checksum.",
                         checksum_name(self->checksum.kind));
    return true;
}

static void end(void *context, bool whole)
{
    body *self = context;
    s3_body_summary summary;
    s3_error error;
    if (whole ? verify(self, &summary, &error) : refuse_length(self, &error))
        self->sink.then(self->sink.context, &summary);
    else
        s3_reply_error(self->request, &error);
}

void s3_read_body(s3_request *request, const s3_body_sink *sink)
{
    static const http_body_reader reader = {take, end};
    body *self = s3_new(request, sizeof *self);
    self->request = request;
    self->sink = *sink;
    s3_error error;
    if (!expect_payload(self, &error) || !expect_md5(self, &error) ||
        !expect_checksum(self, &error) || !check_limit(self, self->size_bytes, &error)) {
        s3_reply_error(request, &error);
        return;
    }
    digester_start(&self->seen_sha256, self->sha256.kind);
    digester_start(&self->seen_md5, DIGEST_MD5);
    digester_start(&self->seen_checksum, self->sink.checksum);
    if (sink->begin)
        sink->begin(sink->context, self->size_bytes);
    http_read_body(request->http, &reader, self);
}

/* ---- Small bodies ---------------------------------------------------------------------------- */

typedef struct {
    s3_request *request;
    void (*then)(s3_request *request, bytes body);
    buffer *text;
} small_body;

static size_t gather(void *context, bytes data)
{
    small_body *self = context;
    if (!http_may_hold_document(self->request->http, self->text->size + data.size)) {
        s3_fail(self->request, S3_SLOW_DOWN, "The broker has no memory for this body now.");
        return 0;
    }
    buffer_append(self->text, data);
    return data.size;
}

static void on_gathered(void *context, const s3_body_summary *summary)
{
    (void)summary;
    small_body *self = context;
    self->then(self->request, self->text->data ? buffer_bytes(self->text) : bytes_of(""));
}

void s3_read_small_body(s3_request *request, size_t max_bytes,
                        void (*then)(s3_request *request, bytes body))
{
    small_body *self = s3_new(request, sizeof *self);
    *self = (small_body){request, then, s3_buffer(request)};
    s3_read_body(request,
                 &(s3_body_sink){max_bytes, .take = gather, .then = on_gathered, .context = self});
}
