/* The life of one request: its frames, what it is charged, and its reply. */
#include "src/server/reactor_internal.h"

#include "src/base/clock.h"
#include "src/base/thread.h"

#include <stdlib.h>

enum {
    ARENA_BLOCK_BYTES = 1024,
    OVERHEAD_BYTES = sizeof(exchange) + ARENA_BLOCK_BYTES,
    PINNED_BYTES = 8192, /* a small frame keeps libzmq's whole receive buffer alive */
    FRAME_OVERHEAD_BYTES = 128,
    REQ_CORRELATION_SIZE = 4,
};

/* A reply that libzmq holds. */
typedef struct {
    account *debts;
    size_t size_bytes;
    void *allocations[2];
    atomic_int frames_left;
} parcel;

static exchange *exchange_of(const request *self)
{
    return CONTAINER_OF(self, exchange, public);
}

/* A DEALER sends its header first. A REQ socket puts an empty frame before it, and with
 * ZMQ_REQ_CORRELATE a request ID before that. */
static size_t count_envelope(zmq_msg_t *frames, size_t count)
{
    if (count > 2 && zmq_msg_size(&frames[1]) == 0)
        return 2;
    if (count > 3 && zmq_msg_size(&frames[1]) == REQ_CORRELATION_SIZE &&
        zmq_msg_size(&frames[2]) == 0)
        return 3;
    return 1;
}

exchange *exchange_receive(void *router)
{
    zmq_msg_t frames[FRAMES_KEPT];
    size_t count = socket_receive(router, frames, FRAMES_KEPT);
    if (count == 0)
        return NULL;
    exchange *self = memory_new(sizeof *self);
    size_t header = self->envelope_count = count_envelope(frames, count);
    self->frame_count = MIN(count, header + 2);
    for (size_t i = 0; i < self->frame_count; i++) {
        zmq_msg_init(&self->frames[i]);
        zmq_msg_move(&self->frames[i], &frames[i]);
    }
    frames_close(frames, MIN(count, FRAMES_KEPT));

    self->public.header = frame_bytes(&self->frames[header]);
    if (count > header + 1)
        self->public.data = frame_bytes(&self->frames[header + 1]);
    self->public.extra_frames = count - self->frame_count;
    self->public.weight = 1;
    arena_init(&self->public.memory, ARENA_BLOCK_BYTES);
    return self;
}

void exchange_admit(exchange *self, reactor *owner, processor *home, const connection *sender)
{
    self->owner = owner;
    self->home = home;
    self->debts = sender->debts;
    account_hold(self->debts);
    self->arrived_us = clock_now_us();
    self->public.connection = sender->id;
    atomic_fetch_add(&owner->unanswered, 1);
    request_charge(&self->public, OVERHEAD_BYTES + PINNED_BYTES + self->public.header.size +
                                      self->public.data.size);
}

reactor *request_reactor(const request *self)
{
    return exchange_of(self)->owner;
}

shoal_status request_permit(const request *self, access_level needed, const char *operation,
                            shoal_error *error)
{
    if (self->access_is_stale && needed > ACCESS_NONE)
        return error_set(error, SHOAL_UNAVAILABLE,
                         "this server has lost the NameNode, so it cannot check keys");
    if (self->access >= needed)
        return SHOAL_OK;
    if (self->access == ACCESS_NONE)
        return error_set(error, SHOAL_DENIED, "this key has been revoked");
    return error_set(error, SHOAL_DENIED, "'%s' needs the role %s, and this key's role is %s",
                     operation, access_name(needed), access_name(self->access));
}

bool request_reserve(request *self, size_t size_bytes)
{
    exchange *whole = exchange_of(self);
    if (!account_reserve(whole->debts, size_bytes))
        return false;
    whole->reserved_bytes += size_bytes;
    return true;
}

bool request_is_abandoned(const request *self)
{
    return account_is_closed(exchange_of(self)->debts);
}

void request_charge(request *self, size_t size_bytes)
{
    exchange *whole = exchange_of(self);
    whole->charged_bytes += size_bytes;
    budget_charge(&whole->owner->funds, size_bytes);
}

void request_discharge(request *self)
{
    exchange *whole = exchange_of(self);
    budget_refund(&whole->owner->funds, whole->charged_bytes);
    whole->charged_bytes = 0;
}

void request_reply(request *self, buffer *header, size_t header_offset, buffer *data)
{
    exchange *whole = exchange_of(self);
    whole->header = *header;
    whole->header_offset = header_offset;
    *header = (buffer){0};
    if (data) {
        whole->has_data = true;
        whole->data = *data;
        *data = (buffer){0};
    }
    processor_respond(whole->home, whole);
}

static void parcel_release(void *data, void *hint)
{
    (void)data;
    parcel *self = hint;
    if (atomic_fetch_sub(&self->frames_left, 1) > 1)
        return;
    free(self->allocations[0]);
    free(self->allocations[1]);
    account_pay(self->debts, self->size_bytes);
    account_release(self->debts);
    free(self);
}

void reactor_record(reactor *self, size_t requests, size_t size_bytes, int64_t arrived_us)
{
    int64_t now_us = clock_now_us();
    pthread_mutex_lock(&self->meter_lock);
    meter_record(&self->recent, now_us, requests, size_bytes, now_us - arrived_us);
    if (wake_policy_note(&self->pace, now_us, requests))
        threads_wake_gently(self->pace.gentle);
    pthread_mutex_unlock(&self->meter_lock);
}

static void record(const exchange *self)
{
    atomic_fetch_sub(&self->owner->unanswered, 1);
    if (self->public.weight > 0)
        reactor_record(self->owner, self->public.weight, self->public.data.size + self->data.size,
                       self->arrived_us);
}

static bool send_envelope(exchange *self, void *router)
{
    /* A closed account may be a peer whose routing ID another has since taken. */
    if (account_is_closed(self->debts))
        return false;
    for (size_t i = 0; i < self->envelope_count; i++)
        if (zmq_msg_send(&self->frames[i], router, ZMQ_DONTWAIT | ZMQ_SNDMORE) < 0)
            return false;
    return true;
}

void exchange_send(exchange *self, void *router)
{
    record(self);
    if (self->has_data)
        buffer_reserve(&self->data, 0); /* libzmq wants an address even for no bytes */
    parcel *held = memory_new(sizeof *held);
    held->debts = self->debts;
    held->size_bytes = self->header.capacity + self->data.capacity + 3 * FRAME_OVERHEAD_BYTES;
    held->allocations[0] = self->header.data;
    held->allocations[1] = self->data.data;
    account_settle(self->debts, self->reserved_bytes, held->size_bytes);

    if (send_envelope(self, router)) {
        held->frames_left = 1 + self->has_data;
        socket_send_buffer(router, &self->header, self->header_offset, self->has_data,
                           parcel_release, held);
        if (self->has_data)
            socket_send_buffer(router, &self->data, 0, false, parcel_release, held);
    } else {
        account_close(self->debts);
        held->frames_left = 1;
        parcel_release(NULL, held);
    }
    request_discharge(&self->public);
    frames_close(self->frames, self->frame_count);
    arena_free(&self->public.memory);
    free(self);
}
