/* OpenSSL 3's replacements for these calls allocate, and look the algorithm up for each digest. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "broker/s3/digest.h"

#include "src/base/crc32c.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <openssl/crypto.h>
#include <pthread.h>
#include <sodium.h>
#include <strings.h>

static const struct {
    size_t size;
    const char *name;
    const char *header;
    const char *element;
    uint64_t polynomial; /* of a CRC, reflected */
} kinds[] = {
    [DIGEST_CRC32] = {4, "CRC32", "x-amz-checksum-crc32", "ChecksumCRC32", 0xedb88320},
    [DIGEST_CRC32C] = {4, "CRC32C", "x-amz-checksum-crc32c", "ChecksumCRC32C", 0x82f63b78},
    [DIGEST_CRC64NVME] = {8, "CRC64NVME", "x-amz-checksum-crc64nvme", "ChecksumCRC64NVME",
                          0x9a6c9329ac4bc9b5},
    [DIGEST_SHA1] = {SHA_DIGEST_LENGTH, "SHA1", "x-amz-checksum-sha1", "ChecksumSHA1"},
    [DIGEST_SHA256] = {SHA256_DIGEST_LENGTH, "SHA256", "x-amz-checksum-sha256", "ChecksumSHA256"},
    [DIGEST_MD5] = {MD5_DIGEST_LENGTH, "MD5"},
};

/* ---- CRCs ------------------------------------------------------------------------------------ */

static uint64_t times_x(digest_kind kind, uint64_t value)
{
    return value >> 1 ^ (value & 1 ? kinds[kind].polynomial : 0);
}

/* ISA-L has this CRC only from 2.31. Row n is a byte's effect when n more bytes follow it. */
static uint64_t nvme_table[8][256];

static void fill_nvme_table(void)
{
    for (unsigned byte = 0; byte < 256; byte++) {
        uint64_t value = byte;
        for (unsigned bit = 0; bit < 64; bit++)
            nvme_table[bit / 8][byte] = value = times_x(DIGEST_CRC64NVME, value);
    }
}

static uint64_t nvme_extend(uint64_t crc, bytes more)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_nvme_table);
    crc = ~crc;
    size_t at = 0;
    for (uint64_t word; more.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, more.data + at, sizeof word);
        word = le64toh(word) ^ crc;
        crc = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            crc ^= nvme_table[7 - i][word >> 8 * i & 0xff];
    }
    for (; at < more.size; at++)
        crc = crc >> 8 ^ nvme_table[0][(crc ^ more.data[at]) & 0xff];
    return ~crc;
}

static digest from_crc(digest_kind kind, uint64_t crc)
{
    digest out = {kind};
    for (size_t i = kinds[kind].size; i-- > 0; crc >>= 8)
        out.data[i] = (uint8_t)crc;
    return out;
}

static uint64_t to_crc(const digest *self)
{
    uint64_t crc = 0;
    for (size_t i = 0; i < kinds[self->kind].size; i++)
        crc = crc << 8 | self->data[i];
    return crc;
}

/* Modulo the polynomial. `one` is the top bit, which stands for x^0. */
static uint64_t multiply(digest_kind kind, uint64_t one, uint64_t a, uint64_t b)
{
    uint64_t product = 0;
    for (uint64_t bit = one; bit; bit >>= 1, b = times_x(kind, b))
        product ^= a & bit ? b : 0;
    return product;
}

digest digest_join(const digest *first, const digest *second, uint64_t second_bytes)
{
    digest_kind kind = second->kind;
    uint64_t one = UINT64_C(1) << (kind == DIGEST_CRC64NVME ? 63 : 31);
    uint64_t crc = to_crc(first);
    for (uint64_t power = one >> 8; second_bytes; second_bytes >>= 1) {
        if (second_bytes & 1)
            crc = multiply(kind, one, power, crc);
        power = multiply(kind, one, power, power);
    }
    return from_crc(kind, crc ^ to_crc(second));
}

/* ---- Digesting ------------------------------------------------------------------------------- */

void digester_start(digester *self, digest_kind kind)
{
    self->kind = kind;
    if (kind == DIGEST_MD5)
        MD5_Init(&self->md5);
    else if (kind == DIGEST_SHA1)
        SHA1_Init(&self->sha1);
    else if (kind == DIGEST_SHA256)
        SHA256_Init(&self->sha256);
    else
        self->crc = 0;
}

void digester_add(digester *self, bytes more)
{
    switch (more.size > 0 ? self->kind : DIGEST_NONE) {
    case DIGEST_NONE:
        break;
    case DIGEST_CRC32:
        self->crc = crc32_gzip_refl((uint32_t)self->crc, more.data, more.size);
        break;
    case DIGEST_CRC32C:
        self->crc = crc32c_extend((uint32_t)self->crc, more);
        break;
    case DIGEST_CRC64NVME:
        self->crc = nvme_extend(self->crc, more);
        break;
    case DIGEST_SHA1:
        SHA1_Update(&self->sha1, more.data, more.size);
        break;
    case DIGEST_SHA256:
        SHA256_Update(&self->sha256, more.data, more.size);
        break;
    case DIGEST_MD5:
        MD5_Update(&self->md5, more.data, more.size);
        break;
    }
}

digest digester_finish(digester *self)
{
    digest out = {self->kind};
    if (self->kind == DIGEST_MD5)
        MD5_Final(out.data, &self->md5);
    else if (self->kind == DIGEST_SHA1)
        SHA1_Final(out.data, &self->sha1);
    else if (self->kind == DIGEST_SHA256)
        SHA256_Final(out.data, &self->sha256);
    else
        out = from_crc(self->kind, self->crc);
    return out;
}

digest digest_of(digest_kind kind, bytes data)
{
    digester state;
    digester_start(&state, kind);
    digester_add(&state, data);
    return digester_finish(&state);
}

bytes digest_bytes(const digest *self)
{
    return bytes_at(self->data, kinds[self->kind].size);
}

bool digest_equal(const digest *a, const digest *b)
{
    return a->kind == b->kind && CRYPTO_memcmp(a->data, b->data, kinds[a->kind].size) == 0;
}

/* ---- Text ------------------------------------------------------------------------------------ */

digest_text digest_hex(const digest *self)
{
    digest_text out;
    sodium_bin2hex(out.text, sizeof out.text, self->data, kinds[self->kind].size);
    return out;
}

digest_text digest_base64(const digest *self)
{
    digest_text out;
    sodium_bin2base64(out.text, sizeof out.text, self->data, kinds[self->kind].size,
                      sodium_base64_VARIANT_ORIGINAL);
    return out;
}

bool digest_from_hex(digest_kind kind, bytes text, digest *out)
{
    *out = (digest){kind};
    return text.size == 2 * kinds[kind].size && text.data &&
           sodium_hex2bin(out->data, sizeof out->data, (const char *)text.data, text.size, NULL,
                          NULL, NULL) == 0;
}

bool digest_from_base64(digest_kind kind, bytes text, digest *out)
{
    *out = (digest){kind};
    size_t size;
    return text.data &&
           sodium_base642bin(out->data, sizeof out->data, (const char *)text.data, text.size, NULL,
                             &size, NULL, sodium_base64_VARIANT_ORIGINAL) == 0 &&
           size == kinds[kind].size;
}

const char *checksum_name(digest_kind kind)
{
    return kinds[kind].name;
}

const char *checksum_header(digest_kind kind)
{
    return kinds[kind].header;
}

const char *checksum_element(digest_kind kind)
{
    return kinds[kind].element;
}

digest_kind checksum_named(const char *name)
{
    for (digest_kind kind = DIGEST_CRC32; name && kind <= DIGEST_SHA256; kind++)
        if (strcasecmp(name, kinds[kind].name) == 0)
            return kind;
    return DIGEST_NONE;
}

digest_kind checksum_in_header(const char *header)
{
    static const char prefix[] = "x-amz-checksum-";
    return strncasecmp(header, prefix, strlen(prefix)) == 0
               ? checksum_named(header + strlen(prefix))
               : DIGEST_NONE;
}
