/*
 * Decodes an aws-chunked body, however it is cut up, without copying the payload.
 *
 *     SIZE[;chunk-signature=HEX] CRLF BYTES CRLF    for each chunk
 *     0[;chunk-signature=HEX] CRLF
 *     [x-amz-checksum-NAME:BASE64 CRLF [x-amz-trailer-signature:HEX CRLF]] CRLF
 */
#pragma once

#include "broker/s3/signature/signature.h"

/* Starts as zero, but for the first two. */
typedef struct {
    signature *chain;         /* NULL if the chunks are not signed */
    digest_kind trailer_kind; /* DIGEST_NONE if no trailer was announced */
    digest trailer;

    enum { CHUNKED_SIZE, CHUNKED_PAYLOAD, CHUNKED_PAYLOAD_END, CHUNKED_TRAILER } state;
    uint64_t left_bytes;
    digester hash; /* of the chunk, and then of the trailer */
    char claimed[2 * DIGEST_MAX];
    bool trailer_signed;
    unsigned trailer_lines;
    size_t line_size;
    char line[160];
} chunked_decoder;

/* Takes framing off `input` until it is empty or starts with payload, to which `payload` is set. */
bool chunked_advance(chunked_decoder *self, bytes *input, bytes *payload, s3_error *error);

/* Takes `size` bytes of that payload off `input`. */
void chunked_consume(chunked_decoder *self, bytes *input, size_t size);

/* At the end of the body: whether all has come that should. */
bool chunked_finish(chunked_decoder *self, s3_error *error);
