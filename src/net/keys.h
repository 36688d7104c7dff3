/* CURVE keys, and what the holder of one may do. */
#pragma once

#include "src/base/error.h"

enum { KEY_SIZE = 32 };

/* Each level may do all that those before it may. Without keys, everybody is ACCESS_NODE. */
typedef enum { ACCESS_NONE, ACCESS_READER, ACCESS_WRITER, ACCESS_ADMIN, ACCESS_NODE } access_level;

static inline const char *access_name(access_level level)
{
    static const char *const names[] = {"none", "reader", "writer", "admin", "node"};
    return names[level];
}

typedef struct {
    bool present;
    uint8_t bytes[KEY_SIZE];
} public_key;

/* What a process proves itself with, as a client and as a server. Zero is no key. */
typedef struct {
    public_key public;
    uint8_t secret[KEY_SIZE];
} key_pair;

/* As a peer's `key`: absent if there is none. */
static inline bytes public_key_bytes(const public_key *self)
{
    return self->present ? bytes_at(self->bytes, KEY_SIZE) : bytes_at(NULL, 0);
}
