/*
 * Calls to servers: one persistent DEALER per host, with many calls in flight on each.
 *
 * A call is one item of one operation. Whatever has been queued for a host by the end of the loop's
 * turn is packed into as few messages as fit, and replies are matched by request ID. Nothing that
 * a server may have acted on is ever sent twice: retrying is the caller's decision. All of it
 * belongs to the loop's thread.
 */
#pragma once

#include "src/net/keys.h"
#include "src/net/loop.h"
#include "src/protocol/common.h"

typedef struct rpc rpc;
typedef struct rpc_host rpc_host;
typedef struct rpc_call rpc_call;

/* `keys` is copied, and may be NULL. */
shoal_status rpc_new(loop *events, const key_pair *keys, rpc **out, shoal_error *error);

/* Cancels the calls in flight, which must still exist. Call it when the loop is not running. */
void rpc_destroy(rpc **self);

const key_pair *rpc_keys(const rpc *self);

/* ---- Hosts ----------------------------------------------------------------------------------- */

/* The host at that address, which lasts as long as `self`. The first use starts connecting, and a
 * host that is down is tried again with back-off. */
rpc_host *rpc_host_at(rpc *self, peer where);

/*
 * One host that stands for whichever NameNode leads, of those that `namenodes.address` lists with
 * commas. It lasts as long as `self`. It looks for a new leader when the old one is down, stands
 * by, or has been silent for 400 ms. Calls that a standby refused go to the leader unnoticed, and
 * those that the old leader left unanswered fail as on any lost connection.
 */
rpc_host *rpc_leader_new(rpc *self, peer namenodes);

/* How such a host's failure starts while it finds no leader. What each NameNode said follows. */
#define RPC_NO_LEADER "no NameNode leads"

typedef enum {
    HOST_CONNECTING, /* for the first time, or to a new leader */
    HOST_CONNECTED,
    HOST_DOWN, /* a killed process shows within a millisecond, a silent one after HOST_SILENCE_US */
} host_state;

#define HOST_SILENCE_US INT64_C(10000000)

host_state rpc_host_state(const rpc_host *host);

/* Of a leader that has not been found, the whole list. */
const char *rpc_host_address(const rpc_host *host);

/* How long we have waited for the host and heard nothing; 0 if it owes us nothing. A host that
 * owes a reply is pinged every 200 ms, so a long silence means frozen or cut off, not just slow. */
int64_t rpc_host_silence_us(const rpc_host *host);

/* Has `changed` called whenever a host connects or goes down. */
typedef void rpc_host_function(void *context, rpc_host *host);
void rpc_on_host_change(rpc *self, rpc_host_function *changed, void *context);

/* ---- Calls ----------------------------------------------------------------------------------- */

/*
 * Called exactly once, never from inside rpc_send(), unless the call is cancelled. `result` and all
 * that it points to last until it returns. On failure `result` is NULL and `error` is the server's
 * answer (`call->answered`), or else SHOAL_TIMEOUT if the deadline passed after sending, or
 * SHOAL_UNAVAILABLE or SHOAL_DENIED naming the address. It may free or resend the call.
 */
typedef void rpc_callback(rpc_call *call, const void *result, const shoal_error *error);

/* Lives inside its owner, and starts as zero. */
struct rpc_call {
    /* Set by the caller. `item` is encoded when it is sent, so it must last until the callback. */
    const operation *op;
    const void *item;
    rpc_callback *done;
    int64_t deadline_us;
    bool wait_for_host; /* while the host is down, stay queued rather than fail */
    size_t reply_bytes; /* the data expected back, so that replies stay a good size */

    /* For the caller to read, after the callback or a cancel. */
    bool sent;     /* the server may have seen it */
    bool answered; /* and it replied, in a way that we understood */

    /* Private. */
    rpc_host *host;
    struct rpc_message *message;
    size_t index;
    TAILQ_ENTRY(rpc_call) link;
    loop_timer timer;
};

void rpc_send(rpc_host *host, rpc_call *call);

/* Ends a call with no callback. Accepts one that is not in flight. */
void rpc_cancel(rpc_call *call);

static inline bool rpc_in_flight(const rpc_call *call)
{
    return call->host != NULL;
}
