#include "src/server/key_gate.h"

#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/net/socket.h"
#include "src/server/actor.h"
#include "src/server/key_source.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    STALE_AFTER_US = 4000000, /* with the NameNode's own delay, under 5 s */
    WAITING_MAX = 4096,
    REFUSAL_LOG_INTERVAL_US = 1000000,
};

/* The frames of a ZAP request, as a ROUTER sees them. */
enum {
    ZAP_ROUTING_ID,
    ZAP_DELIMITER,
    ZAP_VERSION,
    ZAP_REQUEST_ID,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_IDENTITY,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FRAMES,
};

/* One with a key that we do not know waits for a refresh: the key may have just been added. */
typedef struct handshake {
    STAILQ_ENTRY(handshake) link;
    int64_t arrived_us;
    zmq_msg_t frames[ZAP_FRAMES];
} handshake;

struct key_gate {
    const server_settings *settings;
    const namenode_settings *namenode;
    keyring *ring;
    _Atomic int64_t trusted_until_us;

    loop *events;
    actor *thread;
    key_source *source;
    void *socket;
    loop_watch watch;
    STAILQ_HEAD(, handshake) waiting;
    size_t waiting_count;
    int64_t next_log_us;
};

static access_level access_of(key_gate *self, const uint8_t *key)
{
    if (self->namenode && memcmp(key, self->namenode->key.bytes, KEY_SIZE) == 0)
        return ACCESS_NAMENODE;
    return keyring_access(self->ring, key);
}

static const uint8_t *key_of(handshake *asked)
{
    return zmq_msg_data(&asked->frames[ZAP_KEY]);
}

static void answer(key_gate *self, handshake *asked, const char *code)
{
    key_text user = key_to_text(key_of(asked));
    for (size_t i = ZAP_ROUTING_ID; i <= ZAP_REQUEST_ID; i++)
        zmq_msg_send(&asked->frames[i], self->socket, ZMQ_SNDMORE);
    const char *rest[] = {code, "", user.text, ""}; /* status, its text, User-Id, metadata */
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        zmq_send(self->socket, rest[i], strlen(rest[i]), i + 1 < COUNT_OF(rest) ? ZMQ_SNDMORE : 0);
    frames_close(asked->frames, ZAP_FRAMES);
    free(asked);
}

static void refuse(key_gate *self, handshake *asked)
{
    if (loop_now_us(self->events) >= self->next_log_us) {
        self->next_log_us = loop_now_us(self->events) + REFUSAL_LOG_INTERVAL_US;
        bytes from = frame_bytes(&asked->frames[ZAP_ADDRESS]);
        log_warning("refused %.*s, whose public key %s is not in the keys file", (int)from.size,
                    (const char *)from.data, key_to_text(key_of(asked)).text);
    }
    answer(self, asked, "400");
}

static void on_refreshed(void *context, int64_t started_us, bool succeeded)
{
    key_gate *self = context;
    if (succeeded)
        self->trusted_until_us = started_us + STALE_AFTER_US;
    for (handshake *asked; (asked = STAILQ_FIRST(&self->waiting));) {
        if (asked->arrived_us > started_us)
            break;
        STAILQ_REMOVE_HEAD(&self->waiting, link);
        self->waiting_count--;
        if (access_of(self, key_of(asked)) != ACCESS_NONE)
            answer(self, asked, "200");
        else if (succeeded || !self->namenode)
            refuse(self, asked);
        else
            answer(self, asked, "300");
    }
    loop_watch_again(self->events, &self->watch);
}

static void on_handshake(loop_watch *watch)
{
    key_gate *self = CONTAINER_OF(watch, key_gate, watch);
    handshake *asked = memory_new(sizeof *asked);
    size_t count = socket_receive(self->socket, asked->frames, ZAP_FRAMES);
    if (count > 0)
        loop_watch_again(self->events, watch);
    if (count != ZAP_FRAMES || zmq_msg_size(&asked->frames[ZAP_KEY]) != KEY_SIZE) {
        frames_close(asked->frames, MIN(count, ZAP_FRAMES));
        free(asked);
    } else if (access_of(self, key_of(asked)) != ACCESS_NONE) {
        answer(self, asked, "200");
    } else if (self->waiting_count == WAITING_MAX) {
        answer(self, asked, "300");
    } else {
        asked->arrived_us = loop_now_us(self->events);
        STAILQ_INSERT_TAIL(&self->waiting, asked, link);
        self->waiting_count++;
        key_source_hurry(self->source);
    }
}

static void serve(void *events)
{
    loop_run(events);
}

shoal_status key_gate_start(void *context, const server_settings *settings,
                            const namenode_settings *namenode, key_gate **out, shoal_error *error)
{
    key_gate *self = *out = memory_new(sizeof *self);
    self->settings = settings;
    self->namenode = namenode;
    self->ring = keyring_new();
    STAILQ_INIT(&self->waiting);

    shoal_status status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = socket_new(context, ZMQ_ROUTER, &self->socket, error);
    if (status == SHOAL_OK && zmq_bind(self->socket, "inproc://zeromq.zap.01") != 0)
        status = error_system(error, errno, "start checking keys");
    if (status == SHOAL_OK)
        status = loop_watch_start(self->events, &self->watch, self->socket, on_handshake, error);
    key_source_options source = {self->events, self->ring, settings, namenode, on_refreshed, self};
    if (status == SHOAL_OK)
        status = key_source_new(&source, &self->source, error);
    if (status == SHOAL_OK)
        self->thread = actor_start("gate", serve, self->events);
    return status;
}

void key_gate_destroy(key_gate **pointer)
{
    key_gate *self = *pointer;
    if (!self)
        return;
    if (self->thread)
        loop_stop(self->events);
    actor_join(&self->thread);
    for (handshake *asked; (asked = STAILQ_FIRST(&self->waiting));) {
        STAILQ_REMOVE_HEAD(&self->waiting, link);
        answer(self, asked, "300");
    }
    key_source_destroy(&self->source);
    socket_close(&self->socket);
    loop_destroy(&self->events);
    keyring_destroy(&self->ring);
    free(self);
    *pointer = NULL;
}

void key_gate_guard(const key_gate *self, void *socket)
{
    socket_set(socket, ZMQ_CURVE_SERVER, 1);
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, self->settings->key.pair.secret, KEY_SIZE);
}

access_level key_gate_access(key_gate *self, const public_key *key)
{
    return key->present ? access_of(self, key->bytes) : ACCESS_NONE;
}

access_level key_gate_identify(key_gate *self, const char *user_id, public_key *key, bool *stale)
{
    key->present = key_from_text(bytes_of(user_id), key->bytes, NULL) == SHOAL_OK;
    access_level access = key_gate_access(self, key);
    *stale = self->namenode && access != ACCESS_NAMENODE && clock_now_us() > self->trusted_until_us;
    return access;
}

keys_result key_gate_keys(key_gate *self, uint64_t known_edition, arena *memory)
{
    return keyring_export(self->ring, known_edition, memory);
}
