/*
 * The direct protocol, served on the reactor: checks a message and the sender's rights, decodes
 * its items, and gives them to a handler that never sees a socket. `ping`, `stats` and `keys` are
 * built in.
 */
#pragma once

#include "src/server/reactor.h"

/*
 * One message being answered. Its items are answered in order, each exactly once, and then it is
 * finished. It may move between threads, but only one at a time may use it.
 */
typedef struct call call;
typedef void call_handler(void *context, call *self);

struct call {
    task task;     /* for whoever holds the call to queue it with */
    void *context; /* of its route table */
    void *state;   /* the handler's own; NULL at first */
    const operation *op;
    request *request; /* its `memory` holds the items, and is the handler's to use too */
    size_t count;
    size_t answered;

    /* Private. */
    uint64_t id;
    const uint8_t *items;
    call_handler *deferred;
    buffer header;
    buffer data;
};

typedef struct {
    const operation *op; /* NULL ends a table */
    call_handler *handle;
    access_level access;
    bool on_processor; /* it never waits, so it needs no worker; it can still call_defer() */
    bool unmetered;    /* not a client's request, so left out of the stats */
} route;

typedef struct {
    const route *routes; /* NULL ends the list */
    void *context;
} route_table;

extern const route built_in_routes[];

/* A request_handler whose context is an array of route_table. */
void service_handle(void *tables, request *incoming);

const void *call_item(const call *self, size_t index);

/* The first item that has no answer yet, or NULL. */
const void *call_next(const call *self);

/* Answers that item. `result` is encoded at once, and may be NULL if it has no fields. */
void call_answer(call *self, const void *result);
void call_fail(call *self, const shoal_error *error);

/* Room for the next answer's WIRE_DATA: bytes that are put at its start are not copied again. */
uint8_t *call_data_room(call *self, size_t size_bytes);

/* Has a worker go on with `handle`. */
void call_defer(call *self, call_handler *handle);

/* Each sends the reply and frees the call: once every item is answered, or with one failure for
 * the whole message in place of any answers so far. */
void call_finish(call *self);
void call_abort(call *self, const shoal_error *error);
