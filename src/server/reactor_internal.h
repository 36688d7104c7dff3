/* Shared by reactor.c, which puts the parts together, processor.c and request.c. */
#pragma once

#include "src/net/loop.h"
#include "src/server/connection.h"
#include "src/server/key_gate.h"
#include "src/server/listener.h"
#include "src/server/meter.h"
#include "src/server/reactor.h"
#include "src/server/wake_policy.h"
#include "src/server/work_pool.h"

#include <stdatomic.h>

typedef struct processor processor;

struct reactor {
    reactor_options options;
    int64_t started_us;
    void *context; /* libzmq's */
    budget funds;
    key_gate *gate; /* NULL without keys */
    work_pool *workers;
    processor **processors;
    size_t processor_count;
    const char *ipc_path; /* once we have made it */
    atomic_size_t unanswered;

    pthread_mutex_t meter_lock;
    meter recent;
    wake_policy pace;
};

/* A routing ID, a REQ socket's request ID and empty frame, a header and data. */
enum { FRAMES_KEPT = 5 };

/* A request, and then its reply until that is handed to libzmq. */
typedef struct {
    request public;
    reactor *owner;
    processor *home;
    account *debts;
    int64_t arrived_us;
    size_t charged_bytes;
    size_t reserved_bytes;
    zmq_msg_t frames[FRAMES_KEPT];
    size_t frame_count;
    size_t envelope_count; /* the frames before the header, which the reply repeats */

    task response;
    buffer header;
    size_t header_offset;
    buffer data;
    bool has_data;
} exchange;

/* processor.c. `socket` is the processor's from here on, even if it fails. */
shoal_status processor_new(reactor *owner, size_t index, listener socket, processor **out,
                           shoal_error *error);
void processor_start(processor *self);
void processor_resume(processor *self);       /* any thread: the budget has room again */
void processor_stop_reading(processor *self); /* returns once no handler is running */
void processor_respond(processor *self, exchange *answered); /* any thread */
void processor_stop(processor *self);
void processor_destroy(processor **self);

/* request.c */
exchange *exchange_receive(void *router); /* NULL if nothing is waiting */
void exchange_admit(exchange *self, reactor *owner, processor *home, const connection *sender);
void exchange_send(exchange *self, void *router); /* and frees it */
