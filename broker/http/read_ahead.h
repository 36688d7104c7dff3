/* A range of an open file, read in order and a little ahead of whoever consumes it. */
#pragma once

#include "broker/http/exchange.h"

typedef struct read_ahead read_ahead;

/* Closes `file` when the exchange ends. `arrived` runs after each read, with its result; after one
 * that failed, no more bytes come. */
read_ahead *read_ahead_start(http_exchange *exchange, shoal_file *file, uint64_t offset,
                             uint64_t size_bytes, shoal_callback *arrived, void *context);

/* The next bytes, if any are in hand. They last until they are consumed. */
bytes read_ahead_peek(const read_ahead *self);
void read_ahead_consume(read_ahead *self, size_t size);
