/*
 * The broker's HTTP port, on libmicrohttpd.
 *
 * Each thread drives its share of the connections and its own libshoal client's callbacks from one
 * loop. A request that waits is a suspended connection, so all that arrive together share batches.
 */
#pragma once

#include "broker/http/exchange.h"
#include "client/lib/internal.h"
#include "src/server/reactor.h"

typedef struct {
    const char *address; /* NULL: there is no HTTP port */
    const char *certificate;
    const char *key;
    const char *plain; /* "yes" allows plain HTTP beyond loopback */
    uint64_t connections;
    uint64_t memory_bytes;
    uint64_t idle_ms;
} http_settings;

/* For a section's `finish`: refuses what would send keys and files in the clear unasked. */
shoal_status http_settings_check(config *file, const http_settings *self, shoal_error *error);

typedef struct {
    const http_settings *settings; /* outlasts the server */
    client_settings cluster;
    size_t threads;
    reactor *meter; /* whose rates count the exchanges too */
    http_handler *handle;
    void *context;
} http_server_options;

typedef struct http_server http_server;

/* Returns once it is listening. */
shoal_status http_server_start(const http_server_options *options, http_server **out,
                               shoal_error *error);

/* Gives the requests in progress a moment, closes every connection, and waits until each handler
 * has replied. Frees the server and clears the pointer. Accepts a pointer to NULL. */
void http_server_destroy(http_server **self);
