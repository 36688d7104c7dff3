/* What the server's threads and their exchanges know of each other. */
#pragma once

#include "broker/http/server.h"
#include "src/net/loop_thread.h"

#include <microhttpd.h>
#include <stdatomic.h>

typedef struct live_exchange live_exchange;

/* One thread, with a listening socket, a daemon and a client of its own. */
typedef struct {
    const http_server_options *options;
    atomic_size_t *borrowed_bytes; /* by all of the threads */
    loop_thread thread;
    loop *events;
    shoal *client;
    struct MHD_Daemon *daemon;
    loop_watch sockets;
    loop_watch results;
    loop_timer timeout; /* the daemon's next */
    loop_timer grace;
    loop_timer lull; /* since the last large body */
    LIST_HEAD(, live_exchange) exchanges;
    uint64_t exchanges_begun;
    bool stopping; /* the loop ends with the last exchange */
} http_worker;

typedef struct exchange_cleanup {
    void (*release)(void *what);
    void *what;
    struct exchange_cleanup *next;
} exchange_cleanup;

struct live_exchange {
    http_exchange public;
    http_worker *worker;
    LIST_ENTRY(live_exchange) link;
    uint64_t scope;
    unsigned holds; /* its connection, the reply that is owed, and each call */
    task ending;
    bool ending_deferred;
    exchange_cleanup *cleanups;
    size_t borrowed_bytes;
    size_t document_bytes; /* of those */
    int64_t arrived_us;
    size_t moved_bytes; /* of both bodies */

    struct MHD_Connection *connection; /* NULL once it is done with this exchange */
    bool past_head;
    bool dispatched;
    bool suspended;
    const http_body_reader *reader; /* NULL again once it has been told of the end */
    void *reader_context;

    buffer reply_headers; /* of http_field. The last of a name counts */
    size_t marked_bytes;
    bool replied;
    unsigned status;
    struct MHD_Response *response; /* until it is queued */
    http_body_source *source;
    void *source_context;
};

static inline live_exchange *live(const http_exchange *exchange)
{
    return CONTAINER_OF(exchange, live_exchange, public);
}

/* It starts with one hold, and ends in the turn in which the last is let go. */
live_exchange *exchange_new(http_worker *worker, struct MHD_Connection *connection);
void exchange_let_go(live_exchange *self);

/* Suspending is only for libmicrohttpd's callbacks. Resuming is harmless at any time. */
void exchange_suspend(live_exchange *self);
void exchange_resume(live_exchange *self);

/* libmicrohttpd's callbacks, whose `worker` is an http_worker. */
void connection_on_change(void *worker, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event);
void *connection_on_target(void *worker, const char *target, struct MHD_Connection *connection);
enum MHD_Result connection_on_request(void *worker, struct MHD_Connection *connection,
                                      const char *url, const char *method, const char *version,
                                      const char *data, size_t *size, void **exchange);
void connection_on_end(void *worker, struct MHD_Connection *connection, void **exchange,
                       enum MHD_RequestTerminationCode why);
