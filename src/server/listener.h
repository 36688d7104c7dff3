/* Listening sockets, made by us rather than libzmq so that several ROUTERs can share one port. */
#pragma once

#include "src/net/address.h"

typedef struct {
    int descriptor;
    endpoint name;
    bool local; /* a Unix socket */
} listener;

/* Opens `count` sockets between which the kernel spreads connections. It fails if any other process
 * listens there, even another Shoal server. */
shoal_status listener_open_tcp(const char *where, listener *out, size_t count, shoal_error *error);

/* A Unix socket that only our user, and `group` if that is not NULL, can open. It replaces one that
 * a dead server left, and nothing else. */
shoal_status listener_open_ipc(const char *path, const char *group, listener *out,
                               shoal_error *error);
