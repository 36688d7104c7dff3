#include "broker/s3/document.h"

#include "broker/http/syntax.h"
#include "broker/s3/body.h"
#include "src/base/text.h"

typedef struct {
    const char *root;
    void (*then)(s3_request *request, const xml_element *root);
    void *handler_state;
} reading;

static void parse_body(s3_request *request, bytes body)
{
    const reading *self = request->state;
    request->state = self->handler_state;
    const xml_element *root = NULL;
    shoal_error error;
    if (body.size == 0 ||
        xml_read(body, self->root, &request->http->memory, &root, &error) == SHOAL_OK)
        self->then(request, root);
    else
        s3_fail(request, S3_MALFORMED_XML, "%s", error.message);
}

void s3_read_document(s3_request *request, const char *root, size_t max_bytes,
                      void (*then)(s3_request *request, const xml_element *root))
{
    reading *self = s3_new(request, sizeof *self);
    *self = (reading){root, then, request->state};
    request->state = self;
    s3_read_small_body(request, max_bytes, parse_body);
}

s3_document s3_document_begin(s3_request *request, const char *root)
{
    s3_document self = {s3_buffer(request), root};
    xml_begin(self.out, root);
    return self;
}

void s3_document_send(s3_request *request, s3_document self)
{
    xml_close(self.out, self.root);
    s3_reply_xml(request, buffer_bytes(self.out));
    buffer_free(self.out);
}

void s3_write_owner(buffer *out, const char *element)
{
    xml_open(out, element);
    xml_text(out, "ID", S3_OWNER);
    xml_text(out, "DisplayName", S3_OWNER);
    xml_close(out, element);
}

void s3_write_checksum(buffer *out, s3_checksum checksum)
{
    if (checksum.kind != DIGEST_NONE)
        xml_text(out, checksum_element(checksum.kind), checksum.value);
}

bool s3_count_parameter(s3_request *request, const char *name, uint64_t *out, s3_error *error)
{
    const char *text = http_parameter(request->http, name);
    if (!text || (http_number_parse(bytes_of(text), out) && *out <= INT32_MAX))
        return true;
    return s3_refuse(error, S3_INVALID_ARGUMENT, "%s must be a whole number from 0 to %d, not %s.",
                     name, INT32_MAX, text_quote(bytes_of(text)).text);
}
