/*
 * The maps that the broker answers with. Each call replaces what `out` holds. `id` is the
 * request's, or NULL for one result inside a batch, which has none.
 */
#pragma once

#include "broker/zeromq/commands.h"
#include "src/server/reactor.h"

/* Begins a success, to which the caller adds `members` names and values. */
void reply_begin(buffer *out, const msgpack_object *id, size_t members);

/* A whole success. `length` is read for GIVES_BYTES alone. */
void reply_success(buffer *out, const msgpack_object *id, reply_kind gives,
                   const shoal_result *result, uint64_t length);

void reply_failure(buffer *out, const msgpack_object *id, shoal_status status, const char *message);

/* The result for a file that did not fit in a batch's reply. */
void reply_ask_again(buffer *out);

/* Answers `incoming` with a failure. */
void reply_refuse(request *incoming, const msgpack_object *id, const shoal_error *error);
