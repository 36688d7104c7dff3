/*
 * One attempt at a connection to a server, and then that connection for as long as it lasts.
 *
 * It never reconnects. libzmq would hand what was queued for a dead server to the next process on
 * that port, and after a protocol error it stays silently disconnected, so each attempt gets a new
 * DEALER and a new look-up of the name. It belongs to the loop's thread.
 */
#pragma once

#include "src/base/buffer.h"
#include "src/net/address.h"
#include "src/net/keys.h"
#include "src/net/loop.h"

typedef struct dealer dealer;

typedef enum {
    DEALER_UNREACHABLE,  /* or lost later */
    DEALER_HUNG_UP,      /* during the handshake, with no reason: a wrong server key, or a crash */
    DEALER_KEYS_REFUSED, /* for certain */
} dealer_failure;

/* None is called from inside a function below. `closed` comes last, and must destroy the dealer. */
typedef struct {
    void (*connected)(void *owner);
    void (*received)(void *owner, bytes header, bytes data);
    void (*closed)(void *owner, dealer_failure failure, const char *reason);
} dealer_events;

typedef struct {
    loop *events;
    void *context; /* libzmq's */
    address where;
    unsigned attempt; /* picks among a name's addresses */
    public_key server_key;
    const key_pair *keys;
    const dealer_events *callbacks;
    void *owner;
} dealer_options;

dealer *dealer_new(const dealer_options *options);
void dealer_destroy(dealer **self); /* accepts a pointer to NULL */

/* Only once connected. Takes both buffers; an empty `data` is not sent. */
void dealer_send(dealer *self, buffer *header, size_t header_offset, buffer *data);
