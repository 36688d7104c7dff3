/* Listening sockets, made by us rather than libzmq so that several ROUTERs can share one port. */
#pragma once

#include "src/net/address.h"

typedef struct {
    int descriptor;
    endpoint name;
} listener;

/* Opens `count` sockets between which the kernel spreads connections. It fails if any other process
 * listens there, even another Shoal server. */
shoal_status listener_open_tcp(const char *where, listener *out, size_t count, shoal_error *error);
