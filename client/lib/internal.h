/* What the `shoal` command and the broker may ask of libshoal beyond shoal.h. It is not exported.
 */
#pragma once

#include "src/config/config.h"
#include "src/config/key_file.h"
#include "src/config/namenode_settings.h"
#include "src/protocol/names.h"

/* ---- Settings -------------------------------------------------------------------------------- */

/* The [client] section: `namenode`, `namenode_key`, `key` and `timeout`. */
typedef struct {
    namenode_settings namenode;
    key_file key;
    uint64_t timeout_ms;      /* 0: the default */
    bool reads_local_volumes; /* not a setting: for a broker, whose key has the right */
} client_settings;

/* Finds and reads the client's file as shoal_open() does, from `config` and `namenode` in `wanted`,
 * which may be NULL. config_settings(*out) is a client_settings. */
shoal_status client_settings_load(const shoal_settings *wanted, config **out, shoal_error *error);

/* shoal_open() without a file. `cluster` is copied. `limits` may be NULL, and its `config` and
 * `namenode` are not read. */
shoal_status client_open(shoal **client, const client_settings *cluster,
                         const shoal_settings *limits, shoal_error *error);

/* These last as long as the client. */
peer client_namenode(const shoal *client);
const key_pair *client_keys(const shoal *client);
uint32_t client_timeout_ms(const shoal *client);

/* ---- Direct operations ----------------------------------------------------------------------- */

/* Runs where the client's other callbacks do. One of `result` and `error` is NULL, and the other
 * lasts until it returns. */
typedef void direct_callback(void *context, const void *result, const shoal_error *error);

/* One item of any operation in src/protocol. It is sent at most once, and ordered with nothing. */
typedef struct {
    const operation *op;
    const void *item;    /* copied; NULL for an empty one */
    peer to;             /* copied; default: the NameNode */
    uint32_t timeout_ms; /* default: the client's */
    bool wait_for_host;  /* while the host is down, wait until the deadline rather than fail */
    direct_callback *callback; /* NULL: nobody hears the outcome, not even shoal_flush() */
    void *context;
} direct_request;

/* Accepts or refuses as shoal_submit() does. Closing the client cancels it. */
shoal_status client_send(shoal *client, const direct_request *request, shoal_error *error);

/* The same, blocking. Fills `result` (if not NULL), with what it points to going into `memory`. */
shoal_status client_ask(shoal *client, const direct_request *request, arena *memory, void *result,
                        shoal_error *error);

/* ---- Open files ------------------------------------------------------------------------------ */

/* All the runs of a file that a listing gave, in order, in `memory`. It need not have a name now.
 * Blocks. SHOAL_CHANGED if it has been reclaimed. */
shoal_status client_version_runs(shoal *client, const shoal_info *file, arena *memory,
                                 run_list *runs, shoal_error *error);

/* The same of an open file, which blocks only if it has many. */
shoal_status client_file_runs(shoal *client, const shoal_file *file, arena *memory, run_list *runs,
                              shoal_error *error);
