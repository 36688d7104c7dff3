/* The NameNode's settings for failover, which is on if `etcd` is given. */
#pragma once

#include "src/config/config.h"

typedef struct {
    const char *name; /* in status */
    const char *etcd; /* addresses, with commas */
    const char *etcd_ca;
    const char *etcd_cert;
    const char *etcd_key;
    uint64_t term_ms; /* failover_after */
    uint64_t journal_bytes;
} failover_settings;

/* Names the NameNode by its address if need be, and refuses an etcd that is not safe to use. */
shoal_status failover_settings_finish(config *file, failover_settings *self, const char *advertise,
                                      shoal_error *error);
