/* Calls to other DataNodes, from any thread, made on a thread of their own. */
#pragma once

#include "src/net/rpc.h"

typedef struct courier courier;
typedef struct errand errand;

/* Called exactly once. It must not wait. The arguments are those of an rpc_callback. */
typedef void errand_callback(errand *self, const void *result, const shoal_error *error);

/* Lives inside its owner. It and all that it points to last until the callback. */
struct errand {
    peer to;
    const operation *op;
    const void *item;
    int64_t patience_us; /* with a node that answers nothing at all, not even a ping */
    errand_callback *done;

    /* Private. */
    courier *courier;
    task task;
    rpc_call call;
    rpc_host *host;
    TAILQ_ENTRY(errand) link;
};

shoal_status courier_start(const key_pair *keys, courier **out, shoal_error *error);

/* Fails the errands under way, and any that come later, with SHOAL_UNAVAILABLE. Accepts NULL. */
void courier_stop(courier *self);
void courier_destroy(courier **self);

void courier_send(courier *self, errand *work);
