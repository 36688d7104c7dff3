/*
 * A server on loopback whose every answer the test gives by hand, to put a client in situations
 * that real servers reach only by chance. It answers pings by itself, while the test waits on it.
 */
#pragma once

#include "src/protocol/common.h"
#include "tests/support/test.h"

typedef struct {
    char address[32];
    leader_result duty; /* what it says by itself when asked whether it leads */

    /* Private. */
    void *context;
    void *socket;
    arena memory;
} puppet;

/* A message of one item, which lasts as long as the puppet. */
typedef struct {
    puppet *server;
    bytes sender;
    uint64_t id;
    const operation *op;
    const void *item;
} puppet_call;

void puppet_start(puppet *self);
void puppet_stop(puppet *self);

/* Drops its connections, and listens again at the same address. */
void puppet_hang_up(puppet *self);

/* Waits for the next message, and fails the test unless it is one item of `op`. */
puppet_call puppet_expect(puppet *self, const operation *op);

/* The same for whichever of several puppets is asked first. */
puppet_call puppet_expect_any(puppet *all, size_t count, const operation *op);

void puppet_answer(puppet_call call, const void *result);
void puppet_refuse(puppet_call call, shoal_status status, const char *sentence);
void puppet_abort(puppet_call call, shoal_status status, const char *sentence); /* the message */

static inline peer puppet_peer(const puppet *self)
{
    return (peer){.address = bytes_of(self->address)};
}
