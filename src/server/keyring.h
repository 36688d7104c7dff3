/* The keys that a server admits, and the access of each. Any thread may use it. */
#pragma once

#include "src/net/keys.h"
#include "src/protocol/common.h"

typedef struct keyring keyring;

keyring *keyring_new(void);
void keyring_destroy(keyring **self);

/* A key that is granted twice gets the lesser access. */
void keyring_replace(keyring *self, uint64_t edition, key_grants grants);

access_level keyring_access(keyring *self, const uint8_t key[KEY_SIZE]);

/* With the grants in `memory`, unless the edition is `known_edition`. */
keys_result keyring_export(keyring *self, uint64_t known_edition, arena *memory);
