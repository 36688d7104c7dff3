/* The part of a DataNode's, a broker's or a client's settings that says where the NameNode is. */
#pragma once

#include "src/config/config.h"
#include "src/net/keys.h"
#include "src/protocol/common.h"

typedef struct {
    const char *address; /* several, with commas, for failover */
    public_key key;      /* which they all share */
} namenode_settings;

/* The rows of a setting table for `member`, a namenode_settings in the struct `owner`. */
/* clang-format off */
#define NAMENODE_SETTING_ROWS(owner, member)                                            \
    {"namenode", SETTING_ADDRESSES,                                                 \
     offsetof(owner, member) + offsetof(namenode_settings, address),                    \
     .fallback = "127.0.0.1:7600"},                                                     \
    {"namenode_key", SETTING_PUBLIC_KEY,                                                \
     .offset = offsetof(owner, member) + offsetof(namenode_settings, key)}
/* clang-format on */

static inline peer namenode_peer(const namenode_settings *self)
{
    return (peer){bytes_of(self->address), public_key_bytes(&self->key)};
}
