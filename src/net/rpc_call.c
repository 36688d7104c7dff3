/* A host's calls: queued, packed into messages, and matched with their results. */
#include "src/net/rpc_internal.h"

#include <assert.h>
#include <stdlib.h>

/* A message is closed once it, or its reply, has this much: enough to make its costs trivial, and
 * little enough that the server can start on it while the next one travels. */
enum { MESSAGE_FULL_BYTES = 512 << 10 };

enum { STAGGER_FROM_CALLS = 48 };

static void detach(rpc_call *call)
{
    rpc_host *host = call->host;
    if (call->message)
        call->message->calls[call->index] = NULL;
    else
        TAILQ_REMOVE(&host->queue, call, link);
    loop_timer_stop(host->owner->events, &call->timer);
    host->load--;
    call->host = NULL;
    call->message = NULL;
}

static void complete(rpc_call *call, const void *result, const shoal_error *error)
{
    detach(call);
    call->done(call, result, error);
}

static void on_deadline(loop_timer *timer)
{
    rpc_call *call = CONTAINER_OF(timer, rpc_call, timer);
    shoal_error error;
    if (call->sent)
        error_format(&error, SHOAL_TIMEOUT, "no reply from %s in time",
                     rpc_host_address(call->host));
    else if (call->host->state == HOST_CONNECTED)
        error_format(&error, SHOAL_UNAVAILABLE, "no time was left to ask %s",
                     rpc_host_address(call->host));
    else
        error = call->host->failure;
    complete(call, NULL, &error);
}

void rpc_send(rpc_host *host, rpc_call *call)
{
    assert(!rpc_in_flight(call));
    rpc_host_expect_work(host);
    call->host = host;
    call->sent = call->answered = false;
    TAILQ_INSERT_TAIL(&host->queue, call, link);
    host->load++;
    loop_timer_start(host->owner->events, &call->timer, call->deadline_us, on_deadline);
    rpc_host_schedule_flush(host);
}

void rpc_cancel(rpc_call *call)
{
    if (rpc_in_flight(call))
        detach(call);
}

/* Moves queued calls into a message of their own. */
static rpc_message *message_new(rpc_host *host, rpc_call *const *calls, size_t count)
{
    rpc_message *self = memory_new(sizeof *self + count * sizeof *calls);
    self->count = count;
    for (size_t i = 0; i < count; i++) {
        TAILQ_REMOVE(&host->queue, calls[i], link);
        self->calls[i] = calls[i];
        calls[i]->message = self;
        calls[i]->index = i;
    }
    return self;
}

static void message_fail(rpc_message *self, bool answered, const shoal_error *error)
{
    for (size_t i = 0; i < self->count; i++) {
        if (self->calls[i]) {
            self->calls[i]->answered = answered;
            complete(self->calls[i], NULL, error);
        }
    }
    free(self);
}

/* A standby has done nothing with them, so they wait for the leader as if never sent. */
static void message_take_back(rpc_host *host, rpc_message *self)
{
    for (size_t i = self->count; i-- > 0;) {
        rpc_call *call = self->calls[i];
        if (call) {
            call->message = NULL;
            call->sent = false;
            TAILQ_INSERT_HEAD(&host->queue, call, link);
        }
    }
    free(self);
    rpc_host_leave_standby(host);
}

/* Sends the first queued call, with as many others of its operation as fit, up to `limit`. */
static void send_one_message(rpc_host *host, size_t limit)
{
    const operation *op = TAILQ_FIRST(&host->queue)->op;
    rpc_call *calls[MESSAGE_ITEMS_MAX];
    size_t count = 0;
    size_t reply_bytes = 0;
    buffer header = {0};
    buffer data = {0};
    message_begin(&header);

    rpc_call *call;
    TAILQ_FOREACH (call, &host->queue, link) {
        if (call->op != op)
            continue;
        wire_put(&header, &data, op->item, call->item);
        call->sent = true;
        calls[count++] = call;
        reply_bytes += call->reply_bytes;
        if (op->alone || count == limit ||
            header.size + data.size + reply_bytes >= MESSAGE_FULL_BYTES)
            break;
    }

    rpc_message *sent = message_new(host, calls, count);
    sent->id = ++host->owner->last_id;
    sent->op = op;
    table_add(&host->messages, &sent->entry, table_key(&sent->id));
    dealer_send(host->connection, &header, message_finish_request(&header, sent->id, op, count),
                &data);
}

void rpc_calls_send(rpc_host *host)
{
    const rpc_call *first = TAILQ_FIRST(&host->queue);
    bool halve = first && first->op->staggered && host->load >= STAGGER_FROM_CALLS &&
                 table_count(&host->messages) == 0;
    size_t limit = MIN(halve ? howmany(host->load, 2) : SIZE_MAX, MESSAGE_ITEMS_MAX);
    while (!TAILQ_EMPTY(&host->queue))
        send_one_message(host, limit);
}

static void deliver_results(rpc_message *sent, const message *reply, bytes data, arena *memory)
{
    void *result = arena_new(memory, sent->op->result->size);
    for (size_t i = 0; i < sent->count; i++) {
        /* Decoded even if its call has ended, to step over its part of the data frame. */
        shoal_error error;
        bool ok = message_get_result(&reply->entries[i], &data, sent->op, memory, result, &error) ==
                  SHOAL_OK;
        if (sent->calls[i]) {
            sent->calls[i]->answered = ok || message_is_failure(&reply->entries[i]);
            complete(sent->calls[i], ok ? result : NULL, ok ? NULL : &error);
        }
    }
    free(sent);
}

void rpc_calls_receive(rpc_host *host, bytes header, bytes data)
{
    arena *memory = &host->owner->reply_memory;
    msgpack_object parsed;
    message reply = {0};
    shoal_error error;
    shoal_status status = wire_parse(header, memory, &parsed, &error);
    if (status == SHOAL_OK)
        status = message_get_reply(&parsed, &reply, &error);

    table_entry *entry = table_find(&host->messages, table_key(&reply.id));
    if (entry) {
        rpc_message *sent = CONTAINER_OF(entry, rpc_message, entry);
        table_remove(&host->messages, entry);
        if (status == SHOAL_OK && reply.count != sent->count)
            status = error_set(&error, SHOAL_IO, "%s gave %zu results for %zu items",
                               rpc_host_address(host), reply.count, sent->count);
        if (status == SHOAL_OK)
            deliver_results(sent, &reply, data, memory);
        else if (status == STATUS_STANDBY && host->search)
            message_take_back(host, sent);
        else
            message_fail(sent, reply.refused, &error);
    }
    arena_clear(memory);
}

static rpc_message *take_message(rpc_host *host)
{
    table_entry *entry = table_first(&host->messages);
    if (!entry)
        return NULL;
    table_remove(&host->messages, entry);
    return CONTAINER_OF(entry, rpc_message, entry);
}

void rpc_calls_fail_sent(rpc_host *host)
{
    for (rpc_message *sent; (sent = take_message(host));)
        message_fail(sent, false, &host->failure);
}

void rpc_calls_fail_queued(rpc_host *host, bool even_patient)
{
    /* They are set apart first, because their callbacks may queue and cancel others. */
    rpc_call **calls = memory_new(host->load * sizeof *calls);
    size_t count = 0;
    rpc_call *call;
    TAILQ_FOREACH (call, &host->queue, link)
        if (even_patient || !call->wait_for_host)
            calls[count++] = call;
    message_fail(message_new(host, calls, count), false, &host->failure);
    free(calls);
}

void rpc_calls_forget(rpc_host *host)
{
    for (rpc_call *call = TAILQ_FIRST(&host->queue), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        detach(call);
    }
    for (rpc_message *sent; (sent = take_message(host)); free(sent))
        for (size_t i = 0; i < sent->count; i++)
            if (sent->calls[i])
                detach(sent->calls[i]);
}
