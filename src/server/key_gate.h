/*
 * Who may connect to a server that has keys, and as what.
 *
 * libzmq asks the gate's thread about each handshake (ZAP, RFC 27). The key is looked up again for
 * every request, so that revoking it reaches connections that are already open.
 */
#pragma once

#include "src/server/server.h"

typedef struct key_gate key_gate;

/* `context` is libzmq's. `namenode` is NULL in the NameNode. Destroy `*out` even after a failure.
 */
shoal_status key_gate_start(void *context, const server_settings *settings,
                            const namenode_settings *namenode, key_gate **out, shoal_error *error);
void key_gate_destroy(key_gate **self); /* accepts a pointer to NULL */

/* Makes a socket that is not yet bound a CURVE server behind this gate. */
void key_gate_guard(const key_gate *self, void *socket);

/* The access of a message's "User-Id", which may be NULL. `*stale` says that we have been unable to
 * learn of revocations for longer than they may take. Any thread. */
access_level key_gate_identify(key_gate *self, const char *user_id, public_key *key, bool *stale);

/* Any thread. */
access_level key_gate_access(key_gate *self, const public_key *key);
keys_result key_gate_keys(key_gate *self, uint64_t known_edition, arena *memory);
