/*
 * The envelope of the direct protocol: a header frame, then a data frame if there are bytes.
 *
 *     request  [protocol version, request ID, operation, [item, ...]]
 *     reply    [protocol version, request ID, [result or failure, ...]]
 *              [protocol version, request ID, failure]          for the message as a whole
 *     failure  {"error": code, "message": sentence}
 *
 * Items and results are arrays. The data frame is their WIRE_DATA fields, end to end.
 */
#pragma once

#include "src/wire/wire.h"

enum {
    PROTOCOL_VERSION = 1,
    MESSAGE_ITEMS_MAX = 512, /* so that the largest items and results still fit the other limits */
    MESSAGE_FRAME_MAX = 17 << 20, /* a peer that sends a larger frame is disconnected */
};

typedef struct {
    const char *name;
    const wire_schema *item;
    const wire_schema *result;
    bool alone; /* slow or large: sent one item to a message, so that it holds up no other */
    /* A burst for an idle host goes as two messages. A client that starts a request as each one
     * ends then has two groups out of step, and one is with the DataNodes while the other is with
     * the NameNode. */
    bool staggered;
} operation;

typedef struct {
    uint64_t id;
    bytes operation;               /* absent in a reply */
    const msgpack_object *entries; /* the items or results */
    size_t count;
    bool refused; /* a reply that is one failure for the whole message */
} message;

/* A header is written entries first, since their number is known last: begin leaves room for the
 * envelope, and finish writes it there and returns the offset in `header` where the frame starts.
 */
void message_begin(buffer *header);
size_t message_finish_request(buffer *header, uint64_t id, const operation *op, size_t count);
size_t message_finish_reply(buffer *header, uint64_t id, size_t count);
/* Discards the entries so far. */
size_t message_finish_failure(buffer *header, uint64_t id, const shoal_error *failure);
void message_put_failure(buffer *header, const shoal_error *failure);

/* Both set `out->id` if it could be read, even when they fail. A reply that is a failure as a whole
 * is returned as that failure. */
shoal_status message_get_request(const msgpack_object *header, message *out, shoal_error *error);
shoal_status message_get_reply(const msgpack_object *header, message *out, shoal_error *error);

static inline bool message_is_failure(const msgpack_object *entry)
{
    return entry->type == MSGPACK_OBJECT_MAP;
}

/* Decodes one entry of a reply, or returns the failure that stands in its place. */
shoal_status message_get_result(const msgpack_object *entry, bytes *data, const operation *op,
                                arena *memory, void *out, shoal_error *error);
