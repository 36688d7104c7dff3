/* Where a message enters the broker: checks its frames and header, and sends it on its way. */
#pragma once

#include "broker/zeromq/cluster_link.h"
#include "broker/zeromq/submitter.h"

/* A frame up to this size gets an answer, if only `too_large`. */
enum { BROKER_FRAME_MAX = 64 << 20 };

typedef struct {
    submitter *submitter;
    cluster_link *cluster_link;
    uint64_t timeout_ms; /* for a request that gives none */
} dispatcher;

/* A request_handler whose context is a dispatcher. */
void dispatcher_handle(void *context, request *incoming);

/* The same, for a request that there is no memory for. */
void dispatcher_refuse(void *context, request *incoming);
