#include "client/lib/query.h"

#include "client/lib/client.h"
#include "src/base/clock.h"

#include <stdlib.h>

#define PAUSE_FIRST_US (4 * US_PER_MS)
#define PAUSE_MAX_US (200 * US_PER_MS)
#define CALL_TIME_US (3600 * US_PER_S)

int64_t retry_call_deadline_us(const shoal *client)
{
    return loop_now_us(client->events) + CALL_TIME_US;
}

int64_t retry_due_us(const shoal *client, unsigned failures)
{
    int64_t pause_us = failures <= 1 ? 0 : PAUSE_FIRST_US << MIN(failures - 2, 16);
    return loop_now_us(client->events) + MIN(pause_us, PAUSE_MAX_US);
}

bool retry_is_worthwhile(shoal_status status)
{
    return status == SHOAL_BUSY || status == SHOAL_UNAVAILABLE || status == SHOAL_TIMEOUT ||
           status == SHOAL_UNKNOWN_OUTCOME;
}

void retry_remember(shoal_error **cause, const shoal_error *error)
{
    if (!*cause)
        *cause = memory_new(sizeof **cause);
    error_copy(*cause, error);
}

void retry_explain(const shoal_error *cause, shoal_error *why)
{
    error_copy(why, cause);
    if (why->status == SHOAL_BUSY)
        why->status = SHOAL_TIMEOUT;
    else if (why->status == SHOAL_UNKNOWN_OUTCOME || why->status == STATUS_SEALED)
        why->status = SHOAL_UNAVAILABLE;
}

static void send_attempt(query *self)
{
    self->call.deadline_us = retry_call_deadline_us(self->client);
    rpc_send(self->client->namenode, &self->call);
}

static void repeat(loop_timer *timer)
{
    query *self = CONTAINER_OF(timer, query, pause);
    if (!self->before_repeat || self->before_repeat(self))
        send_attempt(self);
    else
        query_stop(self);
}

static void on_reply(rpc_call *call, const void *result, const shoal_error *error)
{
    query *self = CONTAINER_OF(call, query, call);
    if (!error || !retry_is_worthwhile(error->status)) {
        self->in_doubt |= call->sent && !call->answered;
        query_stop(self);
        self->done(self, result, error);
        return;
    }
    self->in_doubt |= call->answered ? error->status == SHOAL_UNKNOWN_OUTCOME : call->sent;
    retry_remember(&self->cause, error);
    self->cause_answered = call->answered;
    /* The first attempt does not wait for a host that is down, in order to learn why it is. */
    call->wait_for_host = true;
    loop_timer_start(self->client->events, &self->pause,
                     retry_due_us(self->client, ++self->failures), repeat);
}

void query_send(query *self, shoal *client, const operation *op, const void *item,
                query_callback *done)
{
    self->client = client;
    self->done = done;
    self->active = true;
    self->in_doubt = false;
    self->failures = 0;
    self->call = (rpc_call){.op = op, .item = item, .done = on_reply};
    send_attempt(self);
}

void query_stop(query *self)
{
    if (!self->active)
        return;
    self->active = false;
    if (rpc_in_flight(&self->call)) {
        rpc_cancel(&self->call);
        self->in_doubt |= self->call.sent;
    }
    loop_timer_stop(self->client->events, &self->pause);
    free(self->cause);
    self->cause = NULL;
}

bool query_blame_namenode(const shoal *client, shoal_error *why)
{
    if (rpc_host_state(client->namenode) == HOST_CONNECTED)
        return false;
    error_format(why, SHOAL_UNAVAILABLE, "cannot reach the NameNode at %s",
                 rpc_host_address(client->namenode));
    return true;
}

void query_explain(const query *self, shoal_error *why)
{
    if (!self->active || why->status != SHOAL_TIMEOUT)
        return;
    const rpc_host *namenode = self->client->namenode;
    bool connected = rpc_host_state(namenode) == HOST_CONNECTED;
    /* An answer says nothing of a connection since lost, nor an outage of one since made. */
    if (self->cause && self->cause_answered == connected)
        retry_explain(self->cause, why);
    else if (!query_blame_namenode(self->client, why))
        error_prefix(why, "waiting for the NameNode at %s", rpc_host_address(namenode));
}
