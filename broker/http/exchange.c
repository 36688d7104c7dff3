/* An exchange's life: its memory, its calls, and what keeps it from ending. */
#include "broker/http/internal.h"
#include "src/base/clock.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK_BYTES = 8192, KEEP_FREED_US = 2 * US_PER_S };
enum { DOCUMENTS_SHARE = 8 }; /* one part in this many of `http_memory` is never lent to a stream */

live_exchange *exchange_new(http_worker *worker, struct MHD_Connection *connection)
{
    live_exchange *self = memory_new(sizeof *self);
    arena_init(&self->public.memory, FIRST_BLOCK_BYTES);
    self->public.events = worker->events;
    self->public.client = worker->client;
    self->public.encrypted = worker->options->settings->certificate != NULL;
    self->arrived_us = loop_now_us(worker->events);
    self->worker = worker;
    self->connection = connection;
    self->scope = ++worker->exchanges_begun;
    self->holds = 1;
    LIST_INSERT_HEAD(&worker->exchanges, self, link);
    return self;
}

static void give_back(loop_timer *timer)
{
    (void)timer;
    memory_give_back();
}

/* malloc keeps large blocks for the next body, which is of no use once bodies have stopped. */
static void repay(const live_exchange *self)
{
    http_worker *worker = self->worker;
    if (self->borrowed_bytes == 0)
        return;
    *worker->borrowed_bytes -= self->borrowed_bytes;
    loop_timer_start(worker->events, &worker->lull, loop_now_us(worker->events) + KEEP_FREED_US,
                     give_back);
}

static void end(task *work)
{
    live_exchange *self = CONTAINER_OF(work, live_exchange, ending);
    self->ending_deferred = false;
    if (self->holds > 0)
        return;
    http_worker *worker = self->worker;
    self->public.client = worker->client;
    for (exchange_cleanup *each = self->cleanups; each; each = each->next)
        each->release(each->what);
    if (self->dispatched && !self->public.unmetered)
        reactor_record(worker->options->meter, 1, self->moved_bytes, self->arrived_us);
    if (self->response)
        MHD_destroy_response(self->response);
    repay(self);
    LIST_REMOVE(self, link);
    buffer_free(&self->reply_headers);
    arena_free(&self->public.memory);
    free(self);
    if (worker->stopping && LIST_EMPTY(&worker->exchanges))
        loop_stop(worker->events);
}

/* Not at once, since whoever let go is usually still using it. */
void exchange_let_go(live_exchange *self)
{
    if (--self->holds > 0 || self->ending_deferred)
        return;
    self->ending_deferred = true;
    loop_defer(self->worker->events, &self->ending, end);
}

void exchange_suspend(live_exchange *self)
{
    if (!self->suspended)
        MHD_suspend_connection(self->connection);
    self->suspended = true;
}

void exchange_resume(live_exchange *self)
{
    if (!self->suspended)
        return;
    self->suspended = false;
    MHD_resume_connection(self->connection);
    loop_watch_again(self->worker->events, &self->worker->sockets);
}

void http_on_end(http_exchange *exchange, void (*release)(void *what), void *what)
{
    exchange_cleanup *added = arena_new(&exchange->memory, sizeof *added);
    *added = (exchange_cleanup){release, what, live(exchange)->cleanups};
    live(exchange)->cleanups = added;
}

bool http_is_abandoned(const http_exchange *self)
{
    return !live(self)->connection;
}

bool http_has_replied(const http_exchange *self)
{
    return live(self)->replied;
}

static bool borrow(live_exchange *self, size_t size_bytes, uint64_t limit_bytes)
{
    atomic_size_t *total = self->worker->borrowed_bytes;
    size_t with_these = atomic_fetch_add(total, size_bytes) + size_bytes;
    if (with_these > limit_bytes) {
        *total -= size_bytes;
        return false;
    }
    self->borrowed_bytes += size_bytes;
    return true;
}

bool http_borrow_memory(http_exchange *exchange, size_t size_bytes)
{
    live_exchange *self = live(exchange);
    uint64_t all_bytes = self->worker->options->settings->memory_bytes;
    return borrow(self, size_bytes, all_bytes - all_bytes / DOCUMENTS_SHARE);
}

bool http_may_hold_document(http_exchange *exchange, size_t size_bytes)
{
    live_exchange *self = live(exchange);
    size_t held_bytes = HTTP_ALLOWANCE_BYTES + self->document_bytes;
    if (size_bytes <= held_bytes)
        return true;
    size_t more_bytes = MAX(size_bytes - held_bytes, HTTP_ALLOWANCE_BYTES);
    if (!borrow(self, more_bytes, self->worker->options->settings->memory_bytes))
        return false;
    self->document_bytes += more_bytes;
    return true;
}

/* ---- Calls ----------------------------------------------------------------------------------- */

typedef struct {
    live_exchange *owner;
    shoal_callback *done;
    void *context;
    task refusing;
    shoal_error *refusal;
} pending_call;

static void on_result(void *context, const shoal_result *result)
{
    pending_call call = *(pending_call *)context;
    free(context);
    call.done(call.context, result);
    exchange_let_go(call.owner);
}

static void report_refusal(task *work)
{
    pending_call *call = CONTAINER_OF(work, pending_call, refusing);
    shoal_error *refusal = call->refusal;
    on_result(call, &(shoal_result){.status = refusal->status, .message = refusal->message});
    free(refusal);
}

void http_call(http_exchange *exchange, const shoal_request *request, shoal_callback *done,
               void *context)
{
    live_exchange *self = live(exchange);
    pending_call *call = memory_new(sizeof *call);
    *call = (pending_call){self, done, context};
    shoal_request ours = *request;
    ours.scope = self->scope;
    ours.callback = on_result;
    ours.context = call;
    self->holds++;

    shoal_error refusal;
    shoal *client = self->worker->client;
    if ((client ? shoal_submit(client, &ours, NULL, &refusal)
                : error_set(&refusal, SHOAL_CANCELLED, "the broker is stopping")) == SHOAL_OK)
        return;
    call->refusal = memory_new(sizeof refusal);
    *call->refusal = refusal;
    loop_defer(exchange->events, &call->refusing, report_refusal);
}

/* ---- Text ------------------------------------------------------------------------------------ */

const char *http_field_value(http_fields fields, const char *name)
{
    for (size_t i = 0; i < fields.count; i++)
        if (fields.items[i].name[0] == name[0] && strcmp(fields.items[i].name, name) == 0)
            return fields.items[i].value;
    return NULL;
}

const char *http_keep(http_exchange *self, bytes text)
{
    return (const char *)arena_copy(&self->memory, text).data;
}

const char *http_keep_lower_case(http_exchange *self, bytes text)
{
    char *lower = (char *)http_keep(self, text);
    for (size_t i = 0; i < text.size; i++)
        lower[i] = (char)tolower(text.data[i]);
    return lower;
}

const char *http_format(http_exchange *self, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    const char *kept = http_keep(self, bytes_of(memory_require(size < 0 ? NULL : text)));
    free(text);
    return kept;
}
