/* libzmq's contexts, sockets and frames, with the defaults that are safe for us. */
#pragma once

#include "src/base/buffer.h"
#include "src/net/keys.h"

#include <zmq.h>

shoal_status socket_context_new(size_t io_threads, void **out, shoal_error *error);

/* Waits for the context's sockets to finish closing. Accepts a pointer to NULL. */
void socket_context_destroy(void **context);

/* With no linger and no high-water marks: they count messages, and we budget bytes. */
shoal_status socket_new(void *context, int type, void **out, shoal_error *error);
void socket_close(void **socket); /* accepts a pointer to NULL */

void socket_set(void *socket, int option, int value);
void socket_limit_frames(void *socket, size_t size_bytes);

/* Makes a socket a CURVE client of the server with that key, unless it is absent. */
void socket_use_keys(void *socket, const public_key *server, const key_pair *own);

/* Sends, without waiting or copying, the part of `frame` from `offset`. `release(data, hint)` is
 * called on some thread when libzmq has done with it, sent or not. Leaves `frame` empty. */
bool socket_send_buffer(void *socket, buffer *frame, size_t offset, bool more, zmq_free_fn *release,
                        void *hint);

/* Receives one whole message without waiting, keeping its first `room` frames. Returns how many it
 * had, or 0 if there was none. The caller closes those that were kept. */
size_t socket_receive(void *socket, zmq_msg_t *frames, size_t room);
void frames_close(zmq_msg_t *frames, size_t count);

static inline bytes frame_bytes(zmq_msg_t *frame)
{
    return bytes_at(zmq_msg_data(frame), zmq_msg_size(frame));
}
