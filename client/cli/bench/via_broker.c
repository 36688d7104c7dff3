/* Through a broker, as a plain client in any language would: one DEALER, one file a message. */
#include "client/cli/bench/via.h"

#include "client/lib/internal.h"
#include "src/base/text.h"
#include "src/base/thread.h"
#include "src/net/socket.h"
#include "src/protocol/status.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { LATE_REPLY_MS = 2000 }; /* beyond the requests' own deadline */

typedef struct {
    void *context;
    void *socket;
    load *work;
    load_request *requests; /* a request's `id` is its place here */
    size_t count;
    size_t in_flight;
    buffer header;
    arena memory;
} connection;

typedef struct {
    uint64_t id;
    bool ok;
    bytes error;
    bytes message;
} reply;

static shoal_status socket_error(shoal_error *error, const char *action)
{
    if (errno == EAGAIN)
        return error_set(error, SHOAL_UNAVAILABLE, "no answer");
    return error_set(error, SHOAL_IO, "%s: %s", action, zmq_strerror(errno));
}

static shoal_status send_request(connection *self, size_t id, shoal_error *error)
{
    const load_request *request = &self->requests[id];
    buffer *header = &self->header;
    header->size = 0;
    wire_put_map(header, 3);
    wire_put_text(header, bytes_of("id"));
    wire_put_number(header, id);
    wire_put_text(header, bytes_of("op"));
    wire_put_text(header, bytes_of(request->is_write ? "put" : "get"));
    wire_put_text(header, bytes_of("path"));
    wire_put_text(header, bytes_of(request->path));

    bytes data = request->contents;
    int flags = request->is_write ? ZMQ_SNDMORE : 0;
    if (TEMP_FAILURE_RETRY(zmq_send(self->socket, header->data, header->size, flags)) < 0 ||
        (request->is_write &&
         TEMP_FAILURE_RETRY(zmq_send_const(self->socket, data.data, data.size, 0)) < 0))
        return socket_error(error, "send");
    self->in_flight++;
    return SHOAL_OK;
}

static bytes text_of(const msgpack_object *value)
{
    return value->type == MSGPACK_OBJECT_STR ? bytes_at(value->via.str.ptr, value->via.str.size)
                                             : bytes_at(NULL, 0);
}

/* A reply has more fields than we need, which wire_get_named() would refuse. */
static shoal_status parse_reply(connection *self, bytes header, reply *out, shoal_error *error)
{
    msgpack_object map;
    arena_clear(&self->memory);
    shoal_status status = wire_parse(header, &self->memory, &map, error);
    if (status != SHOAL_OK)
        return status;
    *out = (reply){.id = UINT64_MAX};
    for (size_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++) {
        bytes key = text_of(&map.via.map.ptr[i].key);
        const msgpack_object *value = &map.via.map.ptr[i].val;
        if (bytes_equal(key, bytes_of("id")) && value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
            out->id = value->via.u64;
        else if (bytes_equal(key, bytes_of("ok")))
            out->ok = value->type == MSGPACK_OBJECT_BOOLEAN && value->via.boolean;
        else if (bytes_equal(key, bytes_of("error")))
            out->error = text_of(value);
        else if (bytes_equal(key, bytes_of("message")))
            out->message = text_of(value);
    }
    if (out->id >= self->count)
        return error_set(error, SHOAL_IO, "a reply matches no request");
    return SHOAL_OK;
}

static shoal_status take_reply(connection *self, zmq_msg_t *header, zmq_msg_t *data,
                               shoal_error *error)
{
    if (TEMP_FAILURE_RETRY(zmq_msg_recv(header, self->socket, 0)) < 0 ||
        (zmq_msg_more(header) && TEMP_FAILURE_RETRY(zmq_msg_recv(data, self->socket, 0)) < 0))
        return socket_error(error, "receive");
    reply answer;
    shoal_status status = parse_reply(self, frame_bytes(header), &answer, error);
    if (status != SHOAL_OK)
        return status;

    self->in_flight--;
    load_request *request = &self->requests[answer.id];
    bool more = answer.ok ? load_succeed(self->work, request, frame_bytes(data))
                          : load_fail(self->work, request, error_status_named(answer.error),
                                      answer.message);
    return more ? send_request(self, answer.id, error) : SHOAL_OK;
}

static shoal_status exchange(connection *self, shoal_error *error)
{
    shoal_status status = SHOAL_OK;
    for (size_t id = 0; status == SHOAL_OK && id < self->count; id++) {
        if (load_next(self->work, &self->requests[id]))
            status = send_request(self, id, error);
    }
    while (status == SHOAL_OK && self->in_flight > 0) {
        zmq_msg_t header;
        zmq_msg_t data;
        zmq_msg_init(&header);
        zmq_msg_init(&data);
        status = take_reply(self, &header, &data, error);
        zmq_msg_close(&header);
        zmq_msg_close(&data);
    }
    return status;
}

shoal_status via_find_broker(shoal *client, char **where, public_key *key, shoal_error *error)
{
    arena memory;
    arena_init(&memory, 4096);
    cluster_status cluster;
    const direct_request ask = {.op = &op_status, .wait_for_host = true};
    shoal_status status = client_ask(client, &ask, &memory, &cluster, error);
    *where = NULL;
    for (size_t i = 0; status == SHOAL_OK && !*where && i < cluster.nodes.count; i++) {
        const node_status *node = &cluster.nodes.items[i];
        if (bytes_equal(node->role, bytes_of("broker")) &&
            bytes_equal(node->state, bytes_of("up"))) {
            *where = memory_text(node->peer.address);
            key->present = node->peer.key.size == KEY_SIZE;
            if (key->present)
                memcpy(key->bytes, node->peer.key.data, KEY_SIZE);
        }
    }
    arena_free(&memory);
    if (status == SHOAL_OK && !*where)
        return error_set(error, SHOAL_UNAVAILABLE, "the cluster has no broker that is up");
    return status;
}

static shoal_status connect_to(connection *self, const char *url, const public_key *key,
                               const shoal *client, shoal_error *error)
{
    /* Or libzmq's thread would interrupt ours to send each request in a packet of its own. */
    threads_wake_gently(true);
    uint32_t timeout_ms = client_timeout_ms(client);
    shoal_status status = socket_context_new(1, &self->context, error);
    if (status == SHOAL_OK)
        status = socket_new(self->context, ZMQ_DEALER, &self->socket, error);
    if (status != SHOAL_OK)
        return status;
    socket_set(self->socket, ZMQ_RCVTIMEO, (int)MIN(timeout_ms, INT_MAX / 2) + LATE_REPLY_MS);
    socket_set(self->socket, ZMQ_IPV6, strchr(url, '[') != NULL);
    socket_use_keys(self->socket, key, client_keys(client));
    return zmq_connect(self->socket, url) == 0 ? SHOAL_OK : socket_error(error, "connect");
}

shoal_status via_broker(const via_plan *plan, load *work, load_score *score, shoal_error *error)
{
    char *where;
    public_key key = {0};
    shoal_status status = via_find_broker(plan->client, &where, &key, error);
    if (status != SHOAL_OK)
        return status;
    char *url = memory_format("tcp://%s", where);
    free(where);

    connection self = {.work = work,
                       .requests = memory_new(plan->in_flight * sizeof(load_request)),
                       .count = plan->in_flight};
    arena_init(&self.memory, 4096);
    status = connect_to(&self, url, &key, plan->client, error);
    if (status == SHOAL_OK)
        status = exchange(&self, error);
    if (status == SHOAL_OK)
        *score = load_end(work);
    else
        error_prefix(error, "the broker at %s", text_quote(bytes_of(url)).text);

    socket_close(&self.socket);
    socket_context_destroy(&self.context);
    arena_free(&self.memory);
    buffer_free(&self.header);
    free(self.requests);
    free(url);
    return status;
}
