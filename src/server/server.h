/* What the three kinds of server have in common: their shared settings, and how shoald runs them.
 */
#pragma once

#include "src/config/config.h"
#include "src/config/key_file.h"
#include "src/protocol/common.h"

/* The first member of each role's settings. */
typedef struct {
    const char *listen;
    const char *advertise; /* where others reach it; `listen` unless set */
    uint64_t processors;
    uint64_t workers;
    uint64_t queue_bytes; /* for requests in progress, and as much again for replies not yet sent */
    key_file key;
} server_settings;

extern const setting server_setting_table[];

/* For each role's `finish`: fills the defaults, and refuses an address that is not safe. */
shoal_status server_settings_finish(config *file, server_settings *self, shoal_error *error);

/* The member of a DataNode's, a broker's or a client's settings that says where the NameNode is. */
typedef struct {
    const char *address;
    public_key key;
} namenode_settings;

static inline peer namenode_peer(const namenode_settings *self)
{
    return (peer){bytes_of(self->address), public_key_bytes(&self->key)};
}

typedef struct {
    config_section section;
    /* Returns once the server is listening. `settings` outlasts it. */
    shoal_status (*start)(const void *settings, void **server, shoal_error *error);
    void (*stop)(void *server);
} server_role;
