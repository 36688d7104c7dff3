/* What a processor remembers of the peers that it has lately heard from. Its thread owns them. */
#pragma once

#include "src/base/table.h"
#include "src/net/socket.h"
#include "src/server/budget.h"

#include <sys/types.h>

typedef struct {
    table_entry entry;
    uint64_t id;
    account *debts;
    int descriptor; /* libzmq's, which it may close at any moment, */
    ino_t inode;    /* so this says whether that number is still the same socket */
    bool active;    /* since the last sweep */
    uint8_t routing_id[];
} connection;

/* The connection that a message came from. */
connection *connection_of(table *known, budget *funds, zmq_msg_t *routing_id, zmq_msg_t *header);

/* Forgets the idle ones. If `pressed`, also disconnects those that have stopped reading. */
void connections_sweep(table *known, bool pressed);
void connections_clear(table *known);
