/* The digests that S3 uses, behind one interface, and the two ways of writing them. */
#pragma once

#include "src/base/bytes.h"

#include <openssl/md5.h>
#include <openssl/sha.h>

typedef enum {
    DIGEST_NONE,
    DIGEST_CRC32, /* from here to SHA256, the x-amz-checksum family */
    DIGEST_CRC32C,
    DIGEST_CRC64NVME,
    DIGEST_SHA1,
    DIGEST_SHA256,
    DIGEST_MD5,
} digest_kind;

enum { DIGEST_MAX = 32 };

typedef struct {
    digest_kind kind;
    uint8_t data[DIGEST_MAX]; /* a CRC is big-endian */
} digest;

/* Holds no memory, so it can be copied or dropped at any time. */
typedef struct {
    digest_kind kind;
    union {
        uint64_t crc;
        MD5_CTX md5;
        SHA_CTX sha1;
        SHA256_CTX sha256;
    };
} digester;

void digester_start(digester *self, digest_kind kind);
void digester_add(digester *self, bytes more);
digest digester_finish(digester *self);
digest digest_of(digest_kind kind, bytes data);

bytes digest_bytes(const digest *self);
bool digest_equal(const digest *a, const digest *b); /* in constant time */

/* The CRC of two runs of bytes, from the CRC of each. Both are of one kind of CRC. */
digest digest_join(const digest *first, const digest *second, uint64_t second_bytes);

typedef struct {
    char text[2 * DIGEST_MAX + 1];
} digest_text;

digest_text digest_hex(const digest *self);
digest_text digest_base64(const digest *self);
bool digest_from_hex(digest_kind kind, bytes text, digest *out);
bool digest_from_base64(digest_kind kind, bytes text, digest *out);

/* For the x-amz-checksum family. */
const char *checksum_name(digest_kind kind);    /* "CRC32" */
const char *checksum_header(digest_kind kind);  /* "x-amz-checksum-crc32" */
const char *checksum_element(digest_kind kind); /* "ChecksumCRC32" */
digest_kind checksum_named(const char *name);   /* in either case; DIGEST_NONE if unknown or NULL */
digest_kind checksum_in_header(const char *header); /* the same, from the name of a header */
