/* Where a message enters the broker: checks its frames and header, and sends it on its way. */
#pragma once

#include "broker/gate.h"
#include "broker/lookout.h"

/* A frame up to this size gets an answer, if only `too_large`. */
enum { BROKER_FRAME_MAX = 64 << 20 };

typedef struct {
    gate *gate;
    lookout *lookout;
    uint64_t timeout_ms; /* for a request that gives none */
} front;

/* A request_handler whose context is a front. */
void front_handle(void *context, request *incoming);

/* The same, for a request that there is no memory for. */
void front_refuse(void *context, request *incoming);
