/* CURVE keys, and what the holder of one may do. */
#pragma once

#include "src/base/error.h"

enum { KEY_SIZE = 32 };

/* Each level may do all that those before it may. Without keys, everybody has the highest. */
typedef enum {
    ACCESS_NONE,
    ACCESS_READER,
    ACCESS_WRITER,
    ACCESS_ADMIN,
    ACCESS_NODE,
    ACCESS_NAMENODE, /* only the key that a server's `namenode_key` names */
} access_level;

static inline const char *access_name(access_level level)
{
    static const char *const names[] = {"none", "reader", "writer", "admin", "node", "namenode"};
    return names[level];
}

/* The role of that name, from reader to node, in any letter case. */
shoal_status access_parse(bytes name, access_level *out, shoal_error *error);

typedef struct {
    bool present;
    uint8_t bytes[KEY_SIZE];
} public_key;

/* What a process proves itself with, as a client and as a server. Zero is no key. */
typedef struct {
    public_key public;
    uint8_t secret[KEY_SIZE];
} key_pair;

static inline bool public_key_equal(const public_key *a, const public_key *b)
{
    return a->present == b->present && (!a->present || memcmp(a->bytes, b->bytes, KEY_SIZE) == 0);
}

/* As a peer's `key`: absent if there is none. */
static inline bytes public_key_bytes(const public_key *self)
{
    return self->present ? bytes_at(self->bytes, KEY_SIZE) : bytes_at(NULL, 0);
}

/* The inverse. */
static inline public_key public_key_of(bytes key)
{
    public_key out = {.present = key.size == KEY_SIZE};
    if (out.present)
        memcpy(out.bytes, key.data, KEY_SIZE);
    return out;
}
