/*
 * A lease: the right to write, and then commit, a range of slots in an open volume. The NameNode
 * signs it with a key that DataNodes also hold, so either can check one without remembering it.
 */
#pragma once

#include "src/base/error.h"

enum { LEASE_KEY_SIZE = 16, LEASE_TOKEN_SIZE = 40 };

typedef struct {
    uint8_t bytes[LEASE_KEY_SIZE];
} lease_key;

typedef struct {
    uint64_t volume;
    uint32_t first_slot;
    uint32_t slot_count;
    uint64_t budget_bytes;
} lease;

void lease_sign(const lease *self, const lease_key *key, uint8_t token[LEASE_TOKEN_SIZE]);

/* Reads a token. SHOAL_DENIED unless `key` signed it and it covers `count` slots from `slot`. */
shoal_status lease_verify(bytes token, const lease_key *key, uint32_t slot, uint32_t count,
                          lease *out, shoal_error *error);
