#include "src/net/socket.h"

#include <assert.h>
#include <stdlib.h>

enum { SOCKETS_MAX = 16384 }; /* three for each host that a client knows */

shoal_status socket_context_new(size_t io_threads, void **out, shoal_error *error)
{
    *out = zmq_ctx_new();
    if (!*out)
        return error_system(error, errno, "start ZeroMQ");
    zmq_ctx_set(*out, ZMQ_IO_THREADS, (int)io_threads);
    zmq_ctx_set(*out, ZMQ_MAX_SOCKETS, SOCKETS_MAX);
    return SHOAL_OK;
}

void socket_context_destroy(void **context)
{
    while (*context && zmq_ctx_term(*context) != 0 && errno == EINTR)
        continue;
    *context = NULL;
}

shoal_status socket_new(void *context, int type, void **out, shoal_error *error)
{
    *out = zmq_socket(context, type);
    if (!*out)
        return error_system(error, errno, "make a ZeroMQ socket");
    socket_set(*out, ZMQ_LINGER, 0);
    socket_set(*out, ZMQ_SNDHWM, 0);
    socket_set(*out, ZMQ_RCVHWM, 0);
    return SHOAL_OK;
}

void socket_close(void **socket)
{
    if (*socket)
        zmq_close(*socket);
    *socket = NULL;
}

void socket_set(void *socket, int option, int value)
{
    int result = zmq_setsockopt(socket, option, &value, sizeof value);
    assert(result == 0);
    (void)result;
}

void socket_limit_frames(void *socket, size_t size_bytes)
{
    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &(int64_t){(int64_t)size_bytes}, sizeof(int64_t));
}

void socket_use_keys(void *socket, const public_key *server, const key_pair *own)
{
    if (!server->present)
        return;
    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, server->bytes, KEY_SIZE);
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, own->public.bytes, KEY_SIZE);
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, own->secret, KEY_SIZE);
}

bool socket_send_buffer(void *socket, buffer *frame, size_t offset, bool more, zmq_free_fn *release,
                        void *hint)
{
    zmq_msg_t message;
    if (zmq_msg_init_data(&message, frame->data + offset, frame->size - offset, release, hint) != 0)
        abort(); /* it fails only for want of a few bytes of memory */
    *frame = (buffer){0};
    while (zmq_msg_send(&message, socket, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) < 0) {
        if (errno != EINTR) {
            zmq_msg_close(&message);
            return false;
        }
    }
    return true;
}

size_t socket_receive(void *socket, zmq_msg_t *frames, size_t room)
{
    size_t count = 0;
    for (bool more = true; more;) {
        zmq_msg_t surplus;
        zmq_msg_t *frame = count < room ? &frames[count] : &surplus;
        zmq_msg_init(frame);
        if (zmq_msg_recv(frame, socket, ZMQ_DONTWAIT) < 0) {
            if (errno == EINTR)
                continue;
            break;
        }
        more = zmq_msg_more(frame);
        if (count++ >= room)
            zmq_msg_close(frame);
    }
    return count;
}

void frames_close(zmq_msg_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        zmq_msg_close(&frames[i]);
}
