#include "src/net/dealer.h"

#include "src/base/random.h"
#include "src/base/thread.h"
#include "src/net/socket.h"
#include "src/wire/message.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CONNECT_TIMEOUT_MS = 2000,
    /* What a large reply leads to is sent before the next is read, or the server would idle while
     * we work through them all, and then we while it does. */
    BYTES_PER_TURN = 1024,
    LOOKUP_CHECK_US = 2000,
    ROUTING_ID_SIZE = 16,
    ZAP_TEMPORARY_FAILURE = 300,
};

/* A look-up of a name. DNS can block for many seconds and cannot be cancelled, so it has a thread
 * that nobody waits for, and whichever of that thread and the dealer lets go last frees it. */
typedef struct {
    atomic_int holders;
    address where;
    unsigned attempt;
    socket_address found;
    shoal_error error;
} lookup;

struct dealer {
    dealer_options options;
    lookup *resolving;
    int64_t lookup_wait_us;
    loop_timer timer;
    void *socket;
    void *monitor;
    loop_watch socket_watch;
    loop_watch monitor_watch;
    bool connected;
};

static void lookup_release(lookup *self)
{
    if (self && atomic_fetch_sub(&self->holders, 1) == 1)
        free(self);
}

static void *lookup_run(void *argument)
{
    lookup *self = argument;
    address_resolve(&self->where, self->attempt, &self->found, &self->error);
    lookup_release(self);
    return NULL;
}

static void report_closed(dealer *self, dealer_failure failure, const char *reason)
{
    self->options.callbacks->closed(self->options.owner, failure, reason);
}

/* Gives the message's size, counting a byte for each frame, or 0 once there are no more. */
static size_t deliver_one(dealer *self)
{
    zmq_msg_t frames[2];
    size_t count = socket_receive(self->socket, frames, COUNT_OF(frames));
    if (count == 0)
        return 0;
    bytes header = frame_bytes(&frames[0]);
    bytes data = count > 1 ? frame_bytes(&frames[1]) : bytes_at(NULL, 0);
    self->options.callbacks->received(self->options.owner, header, data);
    frames_close(frames, MIN(count, COUNT_OF(frames)));
    return count + header.size + data.size;
}

static void on_socket(loop_watch *watch)
{
    dealer *self = CONTAINER_OF(watch, dealer, socket_watch);
    for (size_t total = 0, size; total < BYTES_PER_TURN; total += size)
        if ((size = deliver_one(self)) == 0)
            return;
    loop_watch_again(self->options.events, watch);
}

/* A full server sends its error at once, which is before a CURVE client expects any. */
static bool says_full(uint16_t event, uint32_t value)
{
    enum { ZAP_INTERNAL_ERROR = 500 };
    return event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH
               ? value == ZAP_INTERNAL_ERROR
               : event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL &&
                     value == ZMQ_PROTOCOL_ERROR_ZMTP_UNEXPECTED_COMMAND;
}

static void on_failure_event(dealer *self, uint16_t event, uint32_t value)
{
    bool has_key = self->options.server_key.present;
    if (says_full(event, value))
        report_closed(self, DEALER_UNREACHABLE, "it has as many connections as it can take");
    else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH && value == ZAP_TEMPORARY_FAILURE)
        report_closed(self, DEALER_UNREACHABLE, "it has not yet had the keys from the NameNode");
    else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
        report_closed(self, DEALER_KEYS_REFUSED,
                      "it does not know our key: add the public key to the NameNode's keys file");
    else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL &&
             value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH)
        report_closed(self, DEALER_KEYS_REFUSED,
                      has_key ? "it has no keys, but our config sets `key` and `namenode_key`"
                              : "it requires a key: set `key` and `namenode_key` in our config");
    else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL)
        report_closed(self, DEALER_UNREACHABLE, "it does not speak Shoal's protocol");
    else if (self->connected)
        report_closed(self, DEALER_UNREACHABLE, "the connection was lost");
    else if (event == ZMQ_EVENT_CLOSED)
        report_closed(self, DEALER_UNREACHABLE, "nothing accepts connections there");
    else
        report_closed(self, DEALER_HUNG_UP,
                      has_key ? "it hangs up on our handshake: the server key that we were given "
                                "(`namenode_key`, for a NameNode) is wrong, or it has no keys"
                              : "it hangs up on our handshake: if it requires a key, set `key` and "
                                "`namenode_key` in our config");
}

static void on_monitor(loop_watch *watch)
{
    dealer *self = CONTAINER_OF(watch, dealer, monitor_watch);
    zmq_msg_t frame;
    while (socket_receive(self->monitor, &frame, 1) > 0) {
        uint16_t event;
        uint32_t value;
        memcpy(&event, zmq_msg_data(&frame), sizeof event);
        memcpy(&value, (uint8_t *)zmq_msg_data(&frame) + sizeof event, sizeof value);
        zmq_msg_close(&frame);
        if (event != ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
            /* Replies that arrived before the end are still good. */
            while (deliver_one(self) > 0)
                continue;
            on_failure_event(self, event, value);
            return;
        }
        self->connected = true;
        self->options.callbacks->connected(self->options.owner);
    }
}

static void set_options(dealer *self, const socket_address *target)
{
    /* A ROUTER would number us in sequence, and gives a departed peer's last replies to whoever
     * next claims its ID. A leading zero is reserved. */
    uint8_t routing_id[ROUTING_ID_SIZE] = {1};
    random_fill(routing_id + 1, sizeof routing_id - 1);
    zmq_setsockopt(self->socket, ZMQ_ROUTING_ID, routing_id, sizeof routing_id);
    socket_set(self->socket, ZMQ_RECONNECT_IVL, -1);
    socket_set(self->socket, ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS);
    socket_set(self->socket, ZMQ_IPV6, target->storage.ss_family == AF_INET6);
    socket_limit_frames(self->socket, MESSAGE_FRAME_MAX);
    socket_use_keys(self->socket, &self->options.server_key, self->options.keys);
}

/* A monitor that nobody reads stalls libzmq's I/O thread, so its reader comes first. */
static shoal_status start_monitor(dealer *self, shoal_error *error)
{
    char name[48];
    snprintf(name, sizeof name, "inproc://monitor-%" PRIx64, random_id());
    int events = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                 ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED;
    shoal_status status = socket_new(self->options.context, ZMQ_PAIR, &self->monitor, error);
    if (status != SHOAL_OK)
        return status;
    if (zmq_socket_monitor(self->socket, name, events) != 0 ||
        zmq_connect(self->monitor, name) != 0)
        return error_system(error, errno, "monitor a socket");
    return loop_watch_start(self->options.events, &self->monitor_watch, self->monitor, on_monitor,
                            error);
}

static shoal_status connect_to(dealer *self, const socket_address *target, shoal_error *error)
{
    shoal_status status = socket_new(self->options.context, ZMQ_DEALER, &self->socket, error);
    if (status != SHOAL_OK)
        return status;
    set_options(self, target);
    status = start_monitor(self, error);
    if (status != SHOAL_OK)
        return status;
    if (zmq_connect(self->socket, socket_address_endpoint(target).text) != 0)
        return error_system(error, errno, "connect");
    return loop_watch_start(self->options.events, &self->socket_watch, self->socket, on_socket,
                            error);
}

static void check_lookup(loop_timer *timer)
{
    dealer *self = CONTAINER_OF(timer, dealer, timer);
    loop *events = self->options.events;
    if (atomic_load(&self->resolving->holders) > 1) {
        self->lookup_wait_us += LOOKUP_CHECK_US;
        loop_timer_start(events, timer, loop_now_us(events) + self->lookup_wait_us, check_lookup);
        return;
    }
    shoal_error error = self->resolving->error;
    if (error.status != SHOAL_OK || connect_to(self, &self->resolving->found, &error) != SHOAL_OK)
        report_closed(self, DEALER_UNREACHABLE, error.message);
}

dealer *dealer_new(const dealer_options *options)
{
    dealer *self = memory_new(sizeof *self);
    self->options = *options;
    lookup *resolving = self->resolving = memory_new(sizeof *resolving);
    *resolving = (lookup){.holders = 1, .where = options->where, .attempt = options->attempt};

    pthread_t thread;
    if (address_is_numeric(&options->where)) {
        if (address_resolve(&options->where, 0, &resolving->found, &resolving->error) == SHOAL_OK &&
            connect_to(self, &resolving->found, &resolving->error) == SHOAL_OK)
            return self;
    } else {
        resolving->holders = 2;
        if (thread_start(&thread, "shoal-dns", lookup_run, resolving, &resolving->error) ==
            SHOAL_OK)
            pthread_detach(thread);
        else
            resolving->holders = 1;
    }
    loop_timer_start(options->events, &self->timer, 0, check_lookup);
    return self;
}

void dealer_destroy(dealer **pointer)
{
    dealer *self = *pointer;
    if (!self)
        return;
    loop_timer_stop(self->options.events, &self->timer);
    loop_watch_stop(self->options.events, &self->socket_watch);
    loop_watch_stop(self->options.events, &self->monitor_watch);
    if (self->socket)
        zmq_socket_monitor(self->socket, NULL, 0);
    socket_close(&self->socket);
    socket_close(&self->monitor);
    lookup_release(self->resolving);
    free(self);
    *pointer = NULL;
}

static void free_frame(void *data, void *allocation)
{
    (void)data;
    free(allocation);
}

void dealer_send(dealer *self, buffer *header, size_t header_offset, buffer *data)
{
    /* With no high-water mark a send fails only on a closed connection, which the monitor reports.
     */
    bool more = data->size > 0;
    if (socket_send_buffer(self->socket, header, header_offset, more, free_frame, header->data) &&
        more)
        socket_send_buffer(self->socket, data, 0, false, free_frame, data->data);
    buffer_free(data);
    loop_watch_again(self->options.events, &self->socket_watch);
}
