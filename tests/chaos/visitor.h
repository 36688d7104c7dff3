/* One libshoal client, whose every request and result goes into the chronicle. One thread at a time
 * may use it, so that the chronicle has its requests in the order that they were submitted. */
#pragma once

#include "tests/chaos/chronicle.h"

typedef struct {
    uint8_t number;
    shoal *client;
    chronicle *record;
    struct submission
        *submissions; /* kept, so that a second completion is counted and does not crash */
} visitor;

/* How a request is made, which the model does not care about. Zero is the plain way. */
typedef struct {
    uint32_t timeout_ms;
    uint64_t offset; /* of a get */
    uint64_t length;
} manner;

/* Does not wait for the result. Gives the ID, for cancelling. */
shoal_id visitor_submit(visitor *self, room *where, room_event request, manner how);

/* A put that overwrites, through a writer; or a get, through a reader. These wait. */
void visitor_write_stream(visitor *self, room *where, room_spot file, file_mark mark);
void visitor_read_stream(visitor *self, room *where, room_spot file);

/* Cancels what is in flight, and closes the client. */
void visitor_close(visitor *self);
