/*
 * Turns libmicrohttpd's calls into an exchange's. It calls once with the head, then with each piece
 * of the body, then with nothing; and it repeats a call that ended in a suspension. A reply can be
 * queued only at the head, which closes the connection, or at the end.
 */
#include "broker/http/internal.h"
#include "broker/http/syntax.h"
#include "src/base/clock.h"

#include <strings.h>

enum {
    HEADERS_MAX = 320,
    /* An unwanted body up to this size is read to its end. A client that is still sending when the
     * connection closes may never see the reply. */
    DISCARD_MAX_BYTES = 16 << 20,
};

/* ---- Connections that ask for nothing -------------------------------------------------------- */

/* libmicrohttpd's timeout starts again with each byte, so by itself it would let a stranger keep a
 * connection for ever. This one runs until a whole request has come, or a body is wanted. */
typedef struct {
    loop_timer timer;
    int socket;
} head_deadline;

static head_deadline *deadline_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void hang_up(loop_timer *timer)
{
    shutdown(CONTAINER_OF(timer, head_deadline, timer)->socket, SHUT_RDWR);
}

static void start_deadline(http_worker *worker, head_deadline *deadline)
{
    int64_t wait_us = (int64_t)worker->options->settings->idle_ms * US_PER_MS;
    loop_timer_start(worker->events, &deadline->timer, loop_now_us(worker->events) + wait_us,
                     hang_up);
}

static void stop_deadline(live_exchange *self)
{
    loop_timer_stop(self->worker->events, &deadline_of(self->connection)->timer);
}

void connection_on_change(void *worker, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    http_worker *self = worker;
    head_deadline *deadline = *context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = deadline = memory_new(sizeof *deadline);
        deadline->socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        start_deadline(self, deadline);
        return;
    }
    loop_timer_stop(self->events, &deadline->timer);
    free(deadline);
    /* A daemon that was full listens again only in the run after the one that closed this. */
    loop_watch_again(self->events, &self->sockets);
}

/* ---- The head -------------------------------------------------------------------------------- */

void *connection_on_target(void *worker, const char *target, struct MHD_Connection *connection)
{
    live_exchange *self = exchange_new(worker, connection);
    self->public.target = http_keep(&self->public, bytes_of(target ? target : ""));
    return self;
}

static enum MHD_Result add_header(void *exchange, enum MHD_ValueKind kind, const char *name,
                                  size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    http_exchange *self = exchange;
    const char *lower = http_keep_lower_case(self, bytes_at(name, name_size));
    const char *kept = http_keep(self, http_trim(bytes_at(value ? value : "", value_size)));

    for (size_t i = 0; i < self->headers.count; i++) {
        http_field *earlier = &self->headers.items[i];
        if (strcmp(earlier->name, lower) == 0) {
            earlier->value = http_format(self, "%s,%s", earlier->value, kept);
            return MHD_YES;
        }
    }
    self->headers.items[self->headers.count++] = (http_field){lower, kept};
    return MHD_YES;
}

/* Gives what is wrong with it, or NULL. */
static const char *parse_head(live_exchange *self, const char *method)
{
    http_exchange *head = &self->public;
    head->method = http_keep(head, bytes_of(method));
    http_target_parse(head->target, &head->memory, &head->path, &head->query);
    int count = MHD_get_connection_values_n(self->connection, MHD_HEADER_KIND, NULL, NULL);
    if (count > HEADERS_MAX)
        return "The request has too many headers.\n";
    head->headers.items = arena_new(&head->memory, (size_t)count * sizeof *head->headers.items);
    MHD_get_connection_values_n(self->connection, MHD_HEADER_KIND, add_header, head);

    /* A proxy in front must never disagree with us about where a request ends. */
    const char *coding = http_header(head, "transfer-encoding");
    const char *length = http_header(head, "content-length");
    if (length && !http_number_parse(bytes_of(length), &head->body_bytes))
        return "Content-Length must be one number.\n";
    if (coding && strcasecmp(coding, "chunked") != 0)
        return "The only Transfer-Encoding is chunked.\n";
    if (coding && length)
        http_set_header(head, "Connection", "close");
    if (coding)
        head->body_bytes = HTTP_SIZE_UNKNOWN;
    return NULL;
}

static void dispatch(live_exchange *self)
{
    if (self->dispatched)
        return;
    self->dispatched = true;
    self->holds++;
    self->worker->options->handle(self->worker->options->context, &self->public);
}

static enum MHD_Result queue_reply(live_exchange *self)
{
    if (!self->response)
        return MHD_NO;
    enum MHD_Result queued = MHD_queue_response(self->connection, self->status, self->response);
    MHD_destroy_response(self->response);
    self->response = NULL;
    return queued;
}

static enum MHD_Result at_head(live_exchange *self, const char *method)
{
    const char *fault = self->public.method ? NULL : parse_head(self, method);
    if (fault) {
        self->holds++;
        http_reply(&self->public, MHD_HTTP_BAD_REQUEST, "text/plain", bytes_of(fault));
        return queue_reply(self);
    }
    bool has_body = self->public.body_bytes > 0;
    if (has_body)
        dispatch(self);
    if (self->replied &&
        (http_header(&self->public, "expect") || self->public.body_bytes > DISCARD_MAX_BYTES))
        return queue_reply(self);
    self->past_head = !has_body || self->replied || self->reader;
    if (has_body && self->replied)
        start_deadline(self->worker, deadline_of(self->connection));
    else if (has_body)
        stop_deadline(self);
    if (!self->past_head)
        exchange_suspend(self);
    return MHD_YES;
}

/* ---- The body and the end -------------------------------------------------------------------- */

/* Gives how many bytes are left to offer again. */
static size_t offer_body(live_exchange *self, bytes data)
{
    size_t taken = self->reader ? self->reader->take(self->reader_context, data) : 0;
    self->moved_bytes += taken;
    if (self->replied || taken == data.size)
        return 0;
    exchange_suspend(self);
    return data.size - taken;
}

static void end_body(live_exchange *self, bool whole)
{
    const http_body_reader *reader = self->reader;
    self->reader = NULL;
    if (reader)
        reader->end(self->reader_context, whole);
}

enum MHD_Result connection_on_request(void *worker, struct MHD_Connection *connection,
                                      const char *url, const char *method, const char *version,
                                      const char *data, size_t *size, void **exchange)
{
    (void)worker, (void)connection, (void)url, (void)version;
    live_exchange *self = *exchange;
    if (!self->past_head)
        return at_head(self, method);
    if (*size > 0) {
        *size = offer_body(self, bytes_at(data, *size));
        return MHD_YES;
    }
    stop_deadline(self);
    dispatch(self);
    end_body(self, true);
    if (self->replied)
        return queue_reply(self);
    exchange_suspend(self);
    return MHD_YES;
}

void connection_on_end(void *worker, struct MHD_Connection *connection, void **exchange,
                       enum MHD_RequestTerminationCode why)
{
    (void)why;
    start_deadline(worker, deadline_of(connection));
    live_exchange *self = *exchange;
    if (!self)
        return;
    *exchange = NULL;
    self->connection = NULL;
    self->suspended = false;
    end_body(self, false);
    exchange_let_go(self);
}

void http_read_body(http_exchange *exchange, const http_body_reader *reader, void *context)
{
    live_exchange *self = live(exchange);
    self->reader = reader;
    self->reader_context = context;
    if (self->connection)
        exchange_resume(self);
    else
        end_body(self, false);
}

void http_resume_body(http_exchange *self)
{
    exchange_resume(live(self));
}
