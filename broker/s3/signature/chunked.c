#include "broker/s3/signature/chunked.h"

#include "broker/http/syntax.h"

#include <ctype.h>
#include <stdlib.h>

/* Some clients put blank lines between the trailer's two. */
enum { TRAILER_LINES_MAX = 8, SIZE_DIGITS_MAX = 15 };

static bool refuse_framing(s3_error *error, const char *fault)
{
    return s3_refuse(error, S3_INCOMPLETE_BODY, "The aws-chunked body is malformed: %s.", fault);
}

static bool refuse_signature(s3_error *error, const char *what)
{
    return s3_refuse(error, S3_SIGNATURE_DOES_NOT_MATCH, "The signature of %s does not match.",
                     what);
}

static bool end_chunk(chunked_decoder *self, s3_error *error)
{
    if (!self->chain)
        return true;
    digest content = digester_finish(&self->hash);
    digester_start(&self->hash, DIGEST_SHA256);
    return signature_verify_chunk(self->chain, &content,
                                  bytes_at(self->claimed, sizeof self->claimed)) ||
           refuse_signature(error, "a chunk");
}

static bool read_size(chunked_decoder *self, bytes line, s3_error *error)
{
    size_t digits = strspn(self->line, "0123456789abcdefABCDEF");
    bytes rest = bytes_slice(line, digits, line.size - digits);
    if (digits == 0 || digits > SIZE_DIGITS_MAX || (rest.size > 0 && rest.data[0] != ';'))
        return refuse_framing(error, "expected a chunk's size");
    if (self->chain) {
        if (!http_skip(&rest, ";chunk-signature=") || rest.size != sizeof self->claimed)
            return refuse_signature(error, "a chunk");
        memcpy(self->claimed, rest.data, rest.size);
        digester_start(&self->hash, DIGEST_SHA256);
    }
    self->left_bytes = strtoull(self->line, NULL, 16);
    self->state = self->left_bytes > 0 ? CHUNKED_PAYLOAD : CHUNKED_TRAILER;
    return self->left_bytes > 0 || end_chunk(self, error);
}

static bool refuse_trailer(s3_error *error)
{
    return s3_refuse(error, S3_MALFORMED_TRAILER,
                     "The trailer must be the one checksum that x-amz-trailer names, in base64.");
}

static bool read_trailer(chunked_decoder *self, bytes line, s3_error *error)
{
    if (++self->trailer_lines > TRAILER_LINES_MAX)
        return refuse_trailer(error);
    if (line.size == 0)
        return true;
    char *colon = strchr(self->line, ':');
    if (!colon || self->trailer_kind == DIGEST_NONE || self->trailer_signed)
        return refuse_trailer(error);
    *colon = 0;
    bytes value = http_trim(bytes_at(colon + 1, line.size - strlen(self->line) - 1));

    if (self->chain && strcmp(self->line, "x-amz-trailer-signature") == 0) {
        digest content = digester_finish(&self->hash);
        self->trailer_signed = true;
        return signature_verify_trailer(self->chain, &content, value) ||
               refuse_signature(error, "the trailer");
    }
    if (self->trailer.kind != DIGEST_NONE || checksum_in_header(self->line) != self->trailer_kind ||
        !digest_from_base64(self->trailer_kind, value, &self->trailer))
        return refuse_trailer(error);
    digester_add(&self->hash, bytes_of(checksum_header(self->trailer_kind)));
    digester_add(&self->hash, bytes_of(":"));
    digester_add(&self->hash, value);
    digester_add(&self->hash, bytes_of("\n"));
    return true;
}

static bool read_line(chunked_decoder *self, s3_error *error)
{
    bytes line = bytes_at(self->line, self->line_size);
    if (line.size > 0 && self->line[line.size - 1] == '\r')
        line.size--;
    self->line[line.size] = 0;
    self->line_size = 0;
    if (self->state == CHUNKED_SIZE)
        return read_size(self, line, error);
    if (self->state == CHUNKED_TRAILER)
        return read_trailer(self, line, error);
    self->state = CHUNKED_SIZE;
    return line.size == 0 ? end_chunk(self, error)
                          : refuse_framing(error, "a chunk is longer than its size");
}

bool chunked_advance(chunked_decoder *self, bytes *input, bytes *payload, s3_error *error)
{
    while (input->size > 0 && self->state != CHUNKED_PAYLOAD) {
        char next = (char)input->data[0];
        *input = bytes_slice(*input, 1, input->size - 1);
        if (next == '\n') {
            if (!read_line(self, error))
                return false;
        } else if (self->line_size == sizeof self->line - 1) {
            return refuse_framing(error, "a line is too long");
        } else {
            self->line[self->line_size++] = next;
        }
    }
    *payload = bytes_slice(*input, 0, MIN(input->size, self->left_bytes));
    return true;
}

void chunked_consume(chunked_decoder *self, bytes *input, size_t size)
{
    digester_add(&self->hash, bytes_slice(*input, 0, size));
    *input = bytes_slice(*input, size, input->size - size);
    self->left_bytes -= size;
    if (size > 0 && self->left_bytes == 0)
        self->state = CHUNKED_PAYLOAD_END;
}

bool chunked_finish(chunked_decoder *self, s3_error *error)
{
    if (self->state != CHUNKED_TRAILER)
        return refuse_framing(error, "it ends before its last chunk");
    if (self->line_size > 0 && !read_line(self, error))
        return false;
    if (self->trailer.kind != self->trailer_kind)
        return refuse_trailer(error);
    if (self->chain && self->trailer_kind != DIGEST_NONE && !self->trailer_signed)
        return refuse_signature(error, "the trailer");
    return true;
}
