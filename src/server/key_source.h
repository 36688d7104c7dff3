/*
 * Keeps a keyring current: from the keys file in the NameNode, and from the NameNode in the other
 * servers. It belongs to the loop's thread.
 */
#pragma once

#include "src/net/loop.h"
#include "src/server/keyring.h"
#include "src/server/server.h"

typedef struct key_source key_source;

/* After each refresh, with the time at which it began. */
typedef void key_source_listener(void *context, int64_t started_us, bool succeeded);

typedef struct {
    loop *events;
    keyring *ring;
    const server_settings *settings;
    const namenode_settings *namenode; /* NULL in the NameNode */
    key_source_listener *refreshed;
    void *context;
} key_source_options;

shoal_status key_source_new(const key_source_options *options, key_source **out,
                            shoal_error *error);
void key_source_destroy(key_source **self); /* accepts a pointer to NULL */

/* Brings the next refresh forward, because a key has turned up that may have just been added. */
void key_source_hurry(key_source *self);
