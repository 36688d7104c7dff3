/* Calls to other DataNodes, from any thread, made on a thread of their own. */
#pragma once

#include "src/net/rpc.h"

typedef struct peer_caller peer_caller;
typedef struct peer_call peer_call;

/* Called exactly once. It must not wait. The arguments are those of an rpc_callback. */
typedef void peer_call_callback(peer_call *self, const void *result, const shoal_error *error);

/* Lives inside its owner. It and all that it points to last until the callback. */
struct peer_call {
    peer to;
    const operation *op;
    const void *item;
    int64_t patience_us; /* with a node that answers nothing at all, not even a ping */
    peer_call_callback *done;

    /* Private. */
    peer_caller *peer_caller;
    task task;
    rpc_call call;
    rpc_host *host;
    TAILQ_ENTRY(peer_call) link;
};

shoal_status peer_caller_start(const key_pair *keys, peer_caller **out, shoal_error *error);

/* Fails the calls under way, and any that come later, with SHOAL_UNAVAILABLE. Accepts NULL. */
void peer_caller_stop(peer_caller *self);
void peer_caller_destroy(peer_caller **self);

void peer_caller_send(peer_caller *self, peer_call *work);
