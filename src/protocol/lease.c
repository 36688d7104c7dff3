#include "src/protocol/lease.h"

#include <endian.h>
#include <inttypes.h>
#include <sodium/crypto_shorthash_siphash24.h>
#include <sodium/crypto_verify_16.h>

/* The lease in little-endian, then its 128-bit SipHash-2-4. */
typedef struct {
    lease terms;
    uint8_t signature[crypto_shorthash_siphashx24_BYTES];
} signed_lease;

_Static_assert(sizeof(signed_lease) == LEASE_TOKEN_SIZE, "a token has no padding");
_Static_assert(LEASE_KEY_SIZE == crypto_shorthash_siphashx24_KEYBYTES, "the key is SipHash's");

/* To little-endian, or back. */
static lease reorder(const lease *terms)
{
    return (lease){htole64(terms->volume), htole32(terms->first_slot), htole32(terms->slot_count),
                   htole64(terms->budget_bytes)};
}

void lease_sign(const lease *self, const lease_key *key, uint8_t token[LEASE_TOKEN_SIZE])
{
    signed_lease whole = {.terms = reorder(self)};
    crypto_shorthash_siphashx24(whole.signature, (const uint8_t *)&whole.terms, sizeof whole.terms,
                                key->bytes);
    memcpy(token, &whole, sizeof whole);
}

shoal_status lease_verify(bytes token, const lease_key *key, uint32_t slot, uint32_t count,
                          lease *out, shoal_error *error)
{
    if (token.size != LEASE_TOKEN_SIZE)
        return error_set(error, SHOAL_DENIED, "a lease has %d bytes, not %zu", LEASE_TOKEN_SIZE,
                         token.size);
    signed_lease given;
    memcpy(&given, token.data, sizeof given);
    *out = reorder(&given.terms);

    uint8_t expected[LEASE_TOKEN_SIZE];
    lease_sign(out, key, expected);
    if (crypto_verify_16(given.signature, expected + sizeof given.terms) != 0)
        return error_set(error, SHOAL_DENIED, "the lease was not signed by this cluster");
    if (slot < out->first_slot ||
        (uint64_t)slot + count > (uint64_t)out->first_slot + out->slot_count)
        return error_set(error, SHOAL_DENIED,
                         "the lease covers %" PRIu32 " slots from %" PRIu32 ", not %" PRIu32
                         " from %" PRIu32,
                         out->slot_count, out->first_slot, count, slot);
    return SHOAL_OK;
}
