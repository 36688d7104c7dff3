/* What the three kinds of server have in common: their shared settings, and how shoald runs them.
 */
#pragma once

#include "src/config/config.h"
#include "src/config/key_file.h"
#include "src/config/namenode_settings.h"

/* The first member of each role's settings. */
typedef struct {
    const char *listen;
    const char *advertise; /* where others reach it; `listen` unless set */
    uint64_t processors;
    uint64_t workers;
    uint64_t queue_bytes; /* for requests in progress, and as much again for replies not yet sent */
    key_file key;

    const char *keys; /* the NameNode's list of who may do what */

    const char *ipc; /* a broker's local socket */
    access_level ipc_role;
    const char *ipc_group;
} server_settings;

extern const setting server_setting_table[];
extern const setting keys_setting_table[]; /* also, for the NameNode */
extern const setting ipc_setting_table[];  /* also, for a broker */

/* For each role's `finish`: fills the defaults, and refuses an address that is not safe. */
shoal_status server_settings_finish(config *file, server_settings *self, shoal_error *error);

typedef struct {
    config_section section;
    /* Returns once the server is listening. `settings` outlasts it. */
    shoal_status (*start)(const void *settings, void **server, shoal_error *error);
    void (*stop)(void *server);
} server_role;
