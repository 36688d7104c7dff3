#include "client/cli/bench/signer.h"

#include "src/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

#define REGION "us-east-1"
#define ALGORITHM "AWS4-HMAC-SHA256"
#define SIGNED_HEADERS "host;x-amz-content-sha256;x-amz-date"

enum { DIGEST_SIZE = crypto_hash_sha256_BYTES, DAY_SIZE = 8 };

static void derive_key(signer *self, time_t now)
{
    struct tm utc;
    self->now = now;
    strftime(self->stamp, sizeof self->stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
    snprintf(self->scope, sizeof self->scope, "%.*s/" REGION "/s3/aws4_request", DAY_SIZE,
             self->stamp);

    char *root = memory_format("AWS4%s", self->keys.secret);
    crypto_auth_hmacsha256_init(&self->keyed, (const uint8_t *)root, strlen(root));
    free(root);
    const bytes steps[] = {bytes_at(self->stamp, DAY_SIZE), bytes_of(REGION), bytes_of("s3"),
                           bytes_of("aws4_request")};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        uint8_t key[DIGEST_SIZE];
        crypto_auth_hmacsha256_update(&self->keyed, steps[i].data, steps[i].size);
        crypto_auth_hmacsha256_final(&self->keyed, key);
        crypto_auth_hmacsha256_init(&self->keyed, key, sizeof key);
    }
}

void signer_sign(signer *self, const char *method, const char *host, const char *path, buffer *head)
{
    time_t now = time(NULL);
    if (now != self->now)
        derive_key(self, now);
    uint8_t digest[DIGEST_SIZE];
    char hex[2 * DIGEST_SIZE + 1];
    size_t start = head->size; /* the texts that are only hashed borrow the room after it */

    buffer_print(head,
                 "%s\n%s\n\nhost:%s\nx-amz-content-sha256:UNSIGNED-PAYLOAD\nx-amz-date:%s\n"
                 "\n" SIGNED_HEADERS "\nUNSIGNED-PAYLOAD",
                 method, path, host, self->stamp);
    crypto_hash_sha256(digest, head->data + start, head->size - start);
    head->size = start;

    buffer_print(head, ALGORITHM "\n%s\n%s\n%s", self->stamp, self->scope,
                 sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
    crypto_auth_hmacsha256_state mac = self->keyed;
    crypto_auth_hmacsha256_update(&mac, head->data + start, head->size - start);
    crypto_auth_hmacsha256_final(&mac, digest);
    head->size = start;

    buffer_print(head,
                 "x-amz-content-sha256: UNSIGNED-PAYLOAD\r\nx-amz-date: %s\r\n"
                 "Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=" SIGNED_HEADERS
                 ", Signature=%s\r\n",
                 self->stamp, self->keys.access_key, self->scope,
                 sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
}
