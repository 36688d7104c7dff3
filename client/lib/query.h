/*
 * A call to the NameNode that is repeated, through outages and "try again" answers, until it has a
 * real answer or its owner stops it. It belongs to the client's thread.
 */
#pragma once

#include "src/net/rpc.h"

typedef struct query query;

/* As rpc_callback. It may free or resend the query. */
typedef void query_callback(query *self, const void *result, const shoal_error *error);

/* Lives inside its owner, and starts as zero. */
struct query {
    /* Optional: called before each repeat. It may update the item, or return false to give up. */
    bool (*before_repeat)(query *self);

    bool active;
    bool in_doubt; /* an attempt may have been carried out without our hearing of it */

    /* Private. */
    shoal *client;
    query_callback *done;
    rpc_call call;
    loop_timer pause;
    unsigned failures;
    bool cause_answered;
    shoal_error *cause;
};

/* `item` lasts until the callback or query_stop(). */
void query_send(query *self, shoal *client, const operation *op, const void *item,
                query_callback *done);

/* Ends it with no callback. Accepts one that is not active. */
void query_stop(query *self);

/* If `why` is a timeout and the query is active, says what the query is waiting for instead. */
void query_explain(const query *self, shoal_error *why);

/* If the NameNode is not connected, says so in `why` and returns true. */
bool query_blame_namenode(const shoal *client, shoal_error *why);

/* ---- For everything that retries ------------------------------------------------------------- */

/* For a call whose owner has a deadline of its own. */
int64_t retry_call_deadline_us(const shoal *client);

/* When to try again: at once after a first failure, and then after longer and longer pauses. */
int64_t retry_due_us(const shoal *client, unsigned failures);

/* Whether the same request could succeed a moment later. */
bool retry_is_worthwhile(shoal_status status);

/* Keeps a copy of `error` in `*cause`, which is NULL or from an earlier call. Use free() on it. */
void retry_remember(shoal_error **cause, const shoal_error *error);

/* Puts `cause` in `why`, as a failure that changed nothing. */
void retry_explain(const shoal_error *cause, shoal_error *why);
