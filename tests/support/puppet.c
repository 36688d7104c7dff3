#include "tests/support/puppet.h"

#include <stdio.h>
#include <zmq.h>

static void open_socket(puppet *self)
{
    self->context = zmq_ctx_new();
    self->socket = zmq_socket(self->context, ZMQ_ROUTER);
    assert_non_null(self->socket);
    char endpoint[64];
    (void)snprintf(endpoint, sizeof endpoint, "tcp://%s", self->address);
    assert_int_equal(zmq_setsockopt(self->socket, ZMQ_LINGER, &(int){0}, sizeof(int)), 0);
    assert_int_equal(zmq_bind(self->socket, endpoint), 0);
    zmq_getsockopt(self->socket, ZMQ_LAST_ENDPOINT, endpoint, &(size_t){sizeof endpoint});
    (void)snprintf(self->address, sizeof self->address, "%.31s", endpoint + strlen("tcp://"));
}

static void close_socket(puppet *self)
{
    zmq_close(self->socket);
    zmq_ctx_term(self->context);
}

void puppet_start(puppet *self)
{
    *self = (puppet){.address = "127.0.0.1:*"};
    arena_init(&self->memory, 4096);
    open_socket(self);
}

void puppet_stop(puppet *self)
{
    close_socket(self);
    arena_free(&self->memory);
}

void puppet_hang_up(puppet *self)
{
    close_socket(self);
    open_socket(self);
}

static void send_reply(puppet_call call, buffer *header, size_t offset, buffer *data)
{
    void *socket = call.server->socket;
    zmq_send(socket, call.sender.data, call.sender.size, ZMQ_SNDMORE);
    zmq_send(socket, header->data + offset, header->size - offset, data->size ? ZMQ_SNDMORE : 0);
    if (data->size)
        zmq_send(socket, data->data, data->size, 0);
    buffer_free(header);
    buffer_free(data);
}

void puppet_answer(puppet_call call, const void *result)
{
    buffer header = {0};
    buffer data = {0};
    message_begin(&header);
    wire_put(&header, &data, call.op->result, result);
    send_reply(call, &header, message_finish_reply(&header, call.id, 1), &data);
}

void puppet_refuse(puppet_call call, shoal_status status, const char *sentence)
{
    shoal_error failure;
    error_format(&failure, status, "%s", sentence);
    buffer header = {0};
    message_begin(&header);
    message_put_failure(&header, &failure);
    send_reply(call, &header, message_finish_reply(&header, call.id, 1), &(buffer){0});
}

void puppet_abort(puppet_call call, shoal_status status, const char *sentence)
{
    shoal_error failure;
    error_format(&failure, status, "%s", sentence);
    buffer header = {0};
    send_reply(call, &header, message_finish_failure(&header, call.id, &failure), &(buffer){0});
}

/* Gives the sender, the header and the data. False if there is no message. */
static bool receive_frames(puppet *self, bytes frames[3])
{
    size_t count = 0;
    for (bool more = true; more && count < 3;) {
        zmq_msg_t frame;
        zmq_msg_init(&frame);
        bool got = zmq_msg_recv(&frame, self->socket, ZMQ_DONTWAIT) >= 0;
        if (got)
            frames[count++] =
                arena_copy(&self->memory, bytes_at(zmq_msg_data(&frame), zmq_msg_size(&frame)));
        more = got && zmq_msg_more(&frame);
        zmq_msg_close(&frame);
    }
    return count > 0;
}

static bool receive(puppet *self, const operation *op, puppet_call *out)
{
    bytes frames[3] = {0};
    if (!receive_frames(self, frames))
        return false;
    shoal_error error;
    msgpack_object header;
    message request;
    ASSERT_OK(wire_parse(frames[1], &self->memory, &header, &error), &error);
    ASSERT_OK(message_get_request(&header, &request, &error), &error);
    if (bytes_equal(request.operation, bytes_of(op_ping.name))) {
        puppet_answer((puppet_call){self, frames[0], request.id, &op_ping, NULL}, NULL);
        return false;
    }
    if (op != &op_leader && bytes_equal(request.operation, bytes_of(op_leader.name))) {
        puppet_answer((puppet_call){self, frames[0], request.id, &op_leader, NULL}, &self->duty);
        return false;
    }
    if (!bytes_equal(request.operation, bytes_of(op->name)) || request.count != 1)
        FAIL("expected one %s, but got %zu of %.*s", op->name, request.count,
             (int)request.operation.size, request.operation.data);
    void *item = arena_new(&self->memory, op->item->size + 1);
    ASSERT_OK(wire_get(request.entries, &frames[2], op->item, &self->memory, item, &error), &error);
    *out = (puppet_call){self, frames[0], request.id, op, item};
    return true;
}

static bool receive_any(puppet *all, size_t count, const operation *op, puppet_call *out)
{
    for (size_t i = 0; i < count; i++)
        if (receive(&all[i], op, out))
            return true;
    return false;
}

puppet_call puppet_expect_any(puppet *all, size_t count, const operation *op)
{
    puppet_call call = {0};
    WAIT_UNTIL(receive_any(all, count, op, &call));
    return call;
}

puppet_call puppet_expect(puppet *self, const operation *op)
{
    return puppet_expect_any(self, 1, op);
}
