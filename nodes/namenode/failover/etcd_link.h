/*
 * Connections to the members of an etcd cluster, through their JSON gateways. A link keeps to one
 * member until that fails. One thread at a time uses it, and its calls block.
 */
#pragma once

#include "nodes/namenode/failover/settings.h"

#include <jansson.h>

typedef struct etcd_link etcd_link;

/* Asked before each attempt, and at least every second during one. False abandons the call. */
typedef bool etcd_persistence(void *context);

/* `settings` outlasts it. `goes_on` may be NULL. */
etcd_link *etcd_link_new(const failover_settings *settings, etcd_persistence *goes_on,
                         void *context);

/* Another link, which starts at the member that `model` has found to work. */
etcd_link *etcd_link_like(const etcd_link *model, etcd_persistence *goes_on, void *context);

void etcd_link_destroy(etcd_link **self); /* accepts a pointer to NULL */

/*
 * Tries each member once, so `request` must be safe to repeat. Fails with SHOAL_UNAVAILABLE. Sets
 * `*in_doubt` if an attempt that failed was sent, since etcd may act on that even later.
 */
shoal_status etcd_link_post(etcd_link *self, const char *path, const json_t *request,
                            json_t **reply, bool *in_doubt, shoal_error *error);

/* Starts the next call at the next member. */
void etcd_link_move_on(etcd_link *self);

/* Why some member failed when it was last tried, or NULL. It lasts until the next call. */
const char *etcd_link_ailment(const etcd_link *self);
