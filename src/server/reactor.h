/*
 * The engine under all three servers.
 *
 *     libzmq I/O threads -> processors -> request queue -> workers
 *                              ^                              |
 *                              +------- response queue <------+
 *
 * Each processor owns one ROUTER on the shared port, and a connection stays with one processor. A
 * request is charged to a budget of bytes from when it is read until it is answered; while that is
 * spent, processors stop reading and TCP holds the senders back. Replies have a budget of their
 * own, until they have left the process. When that runs short, a peer that has stopped reading is
 * disconnected.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/buffer.h"
#include "src/base/task.h"
#include "src/server/server.h"

typedef struct reactor reactor;

/* One message, from when it is read until request_reply(). One thread at a time may use it. */
typedef struct {
    bytes header;
    bytes data;          /* absent if there was no second frame */
    size_t extra_frames; /* after that one; they have been discarded */
    uint64_t connection; /* the same for all that a connection sends */
    access_level access;
    bool access_is_stale; /* the NameNode has been away for so long that it may be revoked */
    public_key key;       /* that the sender proved */
    arena memory;         /* ends with the request */
    size_t weight;        /* how many requests it counts as in the stats; 1 unless changed */
} request;

/* Runs on a processor, in each connection's order, and so must never wait for a disk or a node. */
typedef void request_handler(void *context, request *incoming);

typedef struct {
    const char *role;
    const server_settings *settings;
    size_t frame_max_bytes; /* a peer that sends a larger frame is disconnected */
    request_handler *handle;
    /* Optional: answers SHOAL_BUSY. A server that can do so lets libzmq read further ahead, which
     * clients that send one small file a message need. Those messages are outside the budget, so
     * if they swell the process while it is spent, processors read on and refuse them. */
    request_handler *refuse;
    void *context;
    const namenode_settings *namenode; /* which says who may connect; NULL in the NameNode */
    bool acts_through_namenode;        /* so that while that is away, old keys can do no harm */
} reactor_options;

/* Sets `*out` before the first request is handled. */
shoal_status reactor_start(const reactor_options *options, reactor **out, shoal_error *error);

/* Stops taking requests, and finishes what the workers have queued. Requests that the server
 * still holds must then be answered, before reactor_destroy(). Accepts NULL. */
void reactor_stop(reactor *self);

/* Counts requests that were answered some other way, in the server's rates and its wake policy. */
void reactor_record(reactor *self, size_t requests, size_t size_bytes, int64_t arrived_us);
void reactor_destroy(reactor **self);

/* Puts `work` on the request queue, for a worker. Any thread. */
void reactor_defer(reactor *self, task *work, task_function *run);

/* Any thread. */
server_stats reactor_stats(reactor *self);

/* The keys that it admits, for the other servers. Any thread. */
shoal_status reactor_keys(reactor *self, const keys_item *asked, arena *memory, keys_result *out,
                          shoal_error *error);

/* What that key may do now. ACCESS_NONE in a server without keys. Any thread. */
access_level reactor_access_of(reactor *self, const public_key *key);

reactor *request_reactor(const request *self);

/* SHOAL_DENIED, naming `operation`, unless the sender has the access that it needs. */
shoal_status request_permit(const request *self, access_level needed, const char *operation,
                            shoal_error *error);

/* Asks for room for `size_bytes` more of reply, before making it. False means not now: try later
 * or answer SHOAL_BUSY. A connection that is owed little can always have a little. */
bool request_reserve(request *self, size_t size_bytes);

/* Whether the sender is known to have gone, so that any reply will do: it will be dropped. */
bool request_is_abandoned(const request *self);

/* Counts memory that the server holds for this request against the request budget. */
void request_charge(request *self, size_t size_bytes);

/* Takes the request off that budget. For one that is about to wait on another node, under a bound
 * of the server's own: two nodes that each stopped reading until the other answered would deadlock.
 */
void request_discharge(request *self);

/* Answers and frees the request, from any thread. Takes both buffers and leaves them empty. The
 * header frame starts at `header_offset`. With a NULL `data` there is no second frame. */
void request_reply(request *self, buffer *header, size_t header_offset, buffer *data);
