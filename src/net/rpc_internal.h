/* Shared by the files that list hosts, keep them connected, and batch their calls. */
#pragma once

#include "src/base/table.h"
#include "src/net/dealer.h"
#include "src/net/rpc_search.h"

struct rpc {
    loop *events;
    void *context; /* libzmq's */
    key_pair keys;
    table hosts;
    uint64_t last_id;
    arena reply_memory;
    rpc_host_function *changed;
    void *changed_context;
};

/* A request that has not been answered. It outlives its calls, which are NULL once they end. */
typedef struct rpc_message {
    table_entry entry;
    uint64_t id;
    const operation *op;
    size_t count;
    rpc_call *calls[];
} rpc_message;

struct rpc_host {
    table_entry entry;
    buffer identity; /* the table's key: the address, a terminator, and the server's key if any */
    rpc *owner;
    public_key key;

    const char *target;    /* the address to connect to; NULL while a leader has none */
    leader_search *search; /* only in a host from rpc_leader_new() */
    bool elected;          /* it is known to be one of several NameNodes */

    host_state state;
    dealer *connection; /* NULL between attempts */
    unsigned failures;  /* in a row */
    unsigned hang_ups;  /* in a row */
    shoal_error failure;
    int64_t changed_us; /* when the latest attempt began or failed */
    loop_timer timer;

    int64_t heard_us; /* or, if later, when the host began to owe us something */
    unsigned silent_ticks;
    rpc_call ping;

    TAILQ_HEAD(, rpc_call) queue;
    table messages;
    size_t load;
    task flush;
    bool flush_due;
};

/* rpc_table.c. For an rpc that borrows another's libzmq context. */
void rpc_init(rpc *self, loop *events, void *context, const key_pair *keys);
void rpc_free(rpc *self);
void rpc_hosts_close(rpc *self); /* from a timer, or while the loop is not running */

/* rpc_host.c. Call the first before queueing a call. */
void rpc_host_expect_work(rpc_host *host);
void rpc_host_schedule_flush(rpc_host *host);
void rpc_host_follow_leader(rpc_host *host, peer namenodes);
void rpc_host_leave_standby(rpc_host *host);

/* rpc_call.c */
void rpc_calls_send(rpc_host *host);
void rpc_calls_receive(rpc_host *host, bytes header, bytes data);
void rpc_calls_fail_sent(rpc_host *host);
void rpc_calls_fail_queued(rpc_host *host, bool even_patient);
void rpc_calls_forget(rpc_host *host);
