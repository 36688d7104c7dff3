/* A thread that owns one ROUTER: it reads requests while the budget lasts, and sends replies. */
#include "src/server/reactor_internal.h"

#include "src/server/actor.h"
#include "src/server/overload.h"

#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MESSAGES_PER_TURN = 64,
    BATCH_HEADER_BYTES = 512, /* ends the turn, so that its reply leaves before the next is read */
    READ_AHEAD = 4, /* messages that libzmq may hold for a connection, outside the budget */
    LONG_READ_AHEAD = 64,
    SWEEP_INTERVAL_US = 500000,
    LINGER_MS = 200, /* for the last replies of a server that is stopping */
    HANDSHAKE_LIMIT_MS = 10000,
    KEEPALIVE_IDLE_S = 60,
    KEEPALIVE_INTERVAL_S = 10,
};

struct processor {
    reactor *owner;
    loop *events;
    actor *thread;
    void *router;
    bool local; /* on the ipc path */
    loop_watch watch;
    table connections;
    loop_timer sweep;
    overload overload;

    task resume;
    atomic_bool resume_posted;
    task stop;
    sem_t stopped;
    bool stopped_reading;
};

/* The processor whose thread this is, if any. */
static _Thread_local processor *running;

static void on_sweep(loop_timer *timer);

static void sweep_later(processor *self)
{
    if (!loop_timer_running(&self->sweep))
        loop_timer_start(self->events, &self->sweep, loop_now_us(self->events) + SWEEP_INTERVAL_US,
                         on_sweep);
}

static void on_sweep(loop_timer *timer)
{
    processor *self = CONTAINER_OF(timer, processor, sweep);
    bool pressed = budget_is_pressed(&self->owner->funds);
    connections_sweep(&self->connections, pressed);
    if (!pressed)
        overload_end(&self->overload);
    if (table_count(&self->connections) > 0)
        sweep_later(self);
}

static void identify(const processor *self, exchange *incoming)
{
    const reactor *owner = self->owner;
    request *public = &incoming->public;
    if (self->local) {
        public->access = owner->options.settings->ipc_role;
    } else if (!owner->gate) {
        public->access = ACCESS_NAMENODE;
    } else {
        /* The routing ID's frame does not always carry the connection's properties. */
        const char *user = zmq_msg_gets(&incoming->frames[incoming->envelope_count], "User-Id");
        bool stale;
        public->access = key_gate_identify(owner->gate, user, &public->key, &stale);
        public->access_is_stale = stale && !owner->options.acts_through_namenode;
    }
}

static bool must_refuse(processor *self)
{
    return self->owner->options.refuse && overload_must_refuse(&self->overload);
}

static bool handle_one(processor *self, size_t *header_bytes)
{
    reactor *owner = self->owner;
    bool has_room = budget_admits(&owner->funds);
    if (self->stopped_reading || (!has_room && !must_refuse(self))) {
        /* libzmq frees a closed connection only when we let it look at its mail. */
        zmq_getsockopt(self->router, ZMQ_EVENTS, &(int){0}, &(size_t){sizeof(int)});
        return false;
    }
    exchange *incoming = exchange_receive(self->router);
    if (!incoming)
        return false;
    *header_bytes = incoming->public.header.size;
    connection *sender = connection_of(&self->connections, &owner->funds, &incoming->frames[0],
                                       &incoming->frames[incoming->envelope_count]);
    sweep_later(self);
    exchange_admit(incoming, owner, self, sender);
    identify(self, incoming);
    size_t size_bytes = *header_bytes + incoming->public.data.size;
    if (has_room || overload_spares(&self->overload, sender->debts, size_bytes)) {
        owner->options.handle(owner->options.context, &incoming->public);
    } else {
        request_discharge(&incoming->public);
        owner->options.refuse(owner->options.context, &incoming->public);
    }
    return true;
}

static void on_router(loop_watch *watch)
{
    processor *self = CONTAINER_OF(watch, processor, watch);
    size_t header_bytes = 0;
    for (unsigned i = 0; i < MESSAGES_PER_TURN && header_bytes < BATCH_HEADER_BYTES; i++)
        if (!handle_one(self, &header_bytes))
            return;
    loop_watch_again(self->events, watch);
}

static void on_response(task *work)
{
    exchange *answered = CONTAINER_OF(work, exchange, response);
    processor *self = answered->home;
    exchange_send(answered, self->router);
    loop_watch_again(self->events, &self->watch);
}

void processor_respond(processor *self, exchange *answered)
{
    /* Replies made on this thread wait for the end of the turn, so that they leave together. */
    if (running == self)
        loop_defer(self->events, &answered->response, on_response);
    else
        loop_post(self->events, &answered->response, on_response);
}

static void on_resume(task *work)
{
    processor *self = CONTAINER_OF(work, processor, resume);
    atomic_store(&self->resume_posted, false);
    loop_watch_again(self->events, &self->watch);
}

void processor_resume(processor *self)
{
    if (!atomic_exchange(&self->resume_posted, true))
        loop_post(self->events, &self->resume, on_resume);
}

static void on_stop_reading(task *work)
{
    processor *self = CONTAINER_OF(work, processor, stop);
    self->stopped_reading = true;
    sem_post(&self->stopped);
}

void processor_stop_reading(processor *self)
{
    if (!self->thread)
        return;
    loop_post(self->events, &self->stop, on_stop_reading);
    while (sem_wait(&self->stopped) != 0)
        continue;
}

static shoal_status open_router(processor *self, size_t index, listener *socket, shoal_error *error)
{
    shoal_status status = socket_new(self->owner->context, ZMQ_ROUTER, &self->router, error);
    if (status != SHOAL_OK)
        return status;
    uint64_t io_thread = UINT64_C(1) << index % MIN(self->owner->options.settings->processors, 64);
    zmq_setsockopt(self->router, ZMQ_AFFINITY, &io_thread, sizeof io_thread);
    socket_set(self->router, ZMQ_ROUTER_MANDATORY, 1);
    socket_set(self->router, ZMQ_RCVHWM,
               self->owner->options.refuse ? LONG_READ_AHEAD : READ_AHEAD);
    socket_set(self->router, ZMQ_LINGER, LINGER_MS);
    socket_set(self->router, ZMQ_HANDSHAKE_IVL, HANDSHAKE_LIMIT_MS);
    socket_set(self->router, ZMQ_TCP_KEEPALIVE, 1);
    socket_set(self->router, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_IDLE_S);
    socket_set(self->router, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_INTERVAL_S);
    socket_set(self->router, ZMQ_USE_FD, socket->descriptor);
    socket_limit_frames(self->router, self->owner->options.frame_max_bytes);
    if (self->owner->gate && !self->local)
        key_gate_guard(self->owner->gate, self->router);
    if (zmq_bind(self->router, socket->name.text) != 0)
        return error_system(error, errno, "listen on %s", socket->name.text);
    socket->descriptor = -1; /* libzmq closes it */
    return loop_watch_start(self->events, &self->watch, self->router, on_router, error);
}

shoal_status processor_new(reactor *owner, size_t index, listener socket, processor **out,
                           shoal_error *error)
{
    processor *self = *out = memory_new(sizeof *self);
    self->owner = owner;
    self->local = socket.local;
    sem_init(&self->stopped, 0, 0);
    shoal_status status = loop_new(&self->events, error);
    self->overload = (overload){self->events, &self->watch, &owner->funds};
    if (status == SHOAL_OK)
        status = open_router(self, index, &socket, error);
    if (socket.descriptor >= 0)
        close(socket.descriptor);
    return status;
}

static void serve(void *argument)
{
    running = argument;
    loop_run(running->events);
}

void processor_start(processor *self)
{
    self->thread = actor_start("processor", serve, self);
}

void processor_stop(processor *self)
{
    if (self->thread)
        loop_stop(self->events);
    actor_join(&self->thread);
    connections_clear(&self->connections);
    socket_close(&self->router);
}

void processor_destroy(processor **self)
{
    loop_destroy(&(*self)->events);
    sem_destroy(&(*self)->stopped);
    free(*self);
    *self = NULL;
}
