/*
 * aws-chunked bodies. The outcome may not depend on how the body is cut up, and a signed one is
 * accepted only with the payload that was signed. The first two bytes choose the form and the cuts.
 */
#include "broker/s3/signature/chunked.h"
#include "tests/fuzz/support.h"

#define PAYLOAD "signed payload"

enum { IS_SIGNED = 1, HAS_TRAILER = 2 };

static signature new_chain(void)
{
    signature chain = {.scope = bytes_of("20130524/us-east-1/s3/aws4_request"),
                       .time = "20130524T000000Z",
                       .value = {DIGEST_SHA256}};
    crypto_auth_hmacsha256_init(&chain.key, (const uint8_t *)"key", 3);
    return chain;
}

static s3_code decode(unsigned form, bytes body, size_t step, buffer *payload, digest *trailer)
{
    signature chain = new_chain();
    chunked_decoder decoder = {form & IS_SIGNED ? &chain : NULL,
                               form & HAS_TRAILER ? DIGEST_CRC32 : DIGEST_NONE};
    s3_error error = {S3_OK};
    while (body.size > 0) {
        for (bytes input = fuzz_take(&body, step), piece; input.size > 0;) {
            if (!chunked_advance(&decoder, &input, &piece, &error))
                return error.code;
            piece.size = MIN(piece.size, step / 2 + 1);
            buffer_append(payload, piece);
            chunked_consume(&decoder, &input, piece.size);
        }
    }
    bool whole = chunked_finish(&decoder, &error);
    REQUIRE(whole == (error.code == S3_OK));
    *trailer = decoder.trailer;
    return error.code;
}

/* A failed check leaves the chain at the signature that it wanted. */
static void add_chunk(buffer *out, signature *chain, const char *text)
{
    buffer_print(out, "%zx", strlen(text));
    if (chain) {
        digest content = digest_of(DIGEST_SHA256, bytes_of(text));
        signature_verify_chunk(chain, &content, bytes_of(""));
        buffer_print(out, ";chunk-signature=%s", digest_hex(&chain->value).text);
    }
    buffer_print(out, "\r\n%s%s", text, *text ? "\r\n" : "");
}

static void add_body(buffer *out, unsigned form)
{
    static const char trailer[] = "x-amz-checksum-crc32:AQIDBA==\n";
    signature keyed = new_chain();
    signature *chain = form & IS_SIGNED ? &keyed : NULL;
    add_chunk(out, chain, "signed");
    add_chunk(out, chain, " payload");
    add_chunk(out, chain, "");
    if (form & HAS_TRAILER)
        buffer_print(out, "%s", trailer);
    if (form == (HAS_TRAILER | IS_SIGNED)) {
        digest content = digest_of(DIGEST_SHA256, bytes_of(trailer));
        signature_verify_trailer(chain, &content, bytes_of(""));
        buffer_print(out, "\r\nx-amz-trailer-signature:%s\r\n", digest_hex(&chain->value).text);
    }
    buffer_print(out, "\r\n");
}

void fuzz_make_seeds(void)
{
    for (unsigned form = 0; form <= (HAS_TRAILER | IS_SIGNED); form++) {
        buffer seed = {0};
        buffer payload = {0};
        buffer_append(&seed, bytes_at((uint8_t[]){(uint8_t)form, 5}, 2));
        add_body(&seed, form);
        bytes body = bytes_at(seed.data + 2, seed.size - 2);
        REQUIRE(decode(form, body, body.size, &payload, &(digest){0}) == S3_OK);
        fuzz_seed(buffer_bytes(&seed));
        buffer_free(&seed);
        buffer_free(&payload);
    }
}

void fuzz_one(bytes input)
{
    unsigned form = fuzz_take_number(&input, 1);
    size_t step = fuzz_take_number(&input, 1) + 1;
    buffer at_once = {0};
    buffer in_steps = {0};
    digest trailer = {0};
    s3_code code = decode(form, input, 2 * input.size, &at_once, &trailer);
    REQUIRE(code == decode(form, input, step, &in_steps, &trailer));
    REQUIRE(bytes_equal(buffer_bytes(&at_once), buffer_bytes(&in_steps)));
    if (code == S3_OK && (form & IS_SIGNED)) {
        REQUIRE(bytes_equal(buffer_bytes(&at_once), bytes_of(PAYLOAD)));
        REQUIRE(!(form & HAS_TRAILER) || bytes_equal(digest_bytes(&trailer), bytes_of("\1\2\3\4")));
    }
    buffer_free(&at_once);
    buffer_free(&in_steps);
}
