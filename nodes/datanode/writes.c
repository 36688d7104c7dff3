/*
 * A message of writes. A processor checks each chunk and hands it at once to its disk's appender
 * and, if it is to be forwarded, to the peer caller. Whichever of those finishes last sends the
 * reply.
 */
#include "nodes/datanode/appender.h"
#include "nodes/datanode/peer_caller.h"
#include "src/base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

#define FORWARD_PATIENCE_US (1500 * US_PER_MS)

typedef struct write_job write_job;

typedef struct {
    peer_call call;
    write_item item;
    write_job *job;
    shoal_error *failure;
} forwarding;

typedef struct {
    append local;
    forwarding *onward;
    bool holds; /* it has the use of `local.held` to give back; its neighbours may share that */
} chunk_write;

typedef struct {
    append_set set;
    write_job *job;
} disk_share;

struct write_job {
    datanode *node;
    call *call;
    chunk_write *writes;
    atomic_size_t unfinished;
    size_t forwarding_bytes;

    /* The last lease that was verified, since a message's chunks tend to share one. */
    bytes token;
    lease terms;
    holding *held;
};

static void reply(write_job *self)
{
    for (size_t i = 0; i < self->call->count; i++) {
        chunk_write *write = &self->writes[i];
        shoal_error *onward = write->onward ? write->onward->failure : NULL;
        if (write->local.failure || onward)
            call_fail(self->call, write->local.failure ? write->local.failure : onward);
        else
            call_answer(self->call, NULL);
        free(write->local.failure);
        free(onward);
        if (write->holds)
            catalog_release(self->node->catalog, write->local.held);
    }
    self->node->forwarding_bytes -= self->forwarding_bytes;
    call_finish(self->call);
}

static void finish_part(write_job *self)
{
    if (atomic_fetch_sub(&self->unfinished, 1) == 1)
        reply(self);
}

static void on_synced(task *work)
{
    finish_part(CONTAINER_OF(work, disk_share, set.task)->job);
}

static void on_forwarded(peer_call *work, const void *result, const shoal_error *error)
{
    forwarding *self = CONTAINER_OF(work, forwarding, call);
    if (!result) {
        appender_set_failure(&self->failure, error);
        error_prefix(self->failure, "forward to %.*s", (int)work->to.address.size,
                     (const char *)work->to.address.data);
    }
    finish_part(self->job);
}

/* Sets the write's terms, and the open replica that they name. */
static shoal_status check_lease(write_job *self, const write_item *item, chunk_write *write,
                                shoal_error *error)
{
    bool known = self->held && bytes_equal(item->lease, self->token) &&
                 item->slot >= self->terms.first_slot &&
                 item->slot - self->terms.first_slot < self->terms.slot_count;
    if (!known) {
        self->held = NULL;
        lease_key key;
        if (!membership_lease_key(&self->node->membership, &key))
            return error_set(error, STATUS_SEALED, "this node has restarted, so no volume is open");
        shoal_status status = lease_verify(item->lease, &key, item->slot, 1, &self->terms, error);
        if (status != SHOAL_OK)
            return status;
        self->token = item->lease;
        self->held = catalog_find_volume(self->node->catalog, self->terms.volume);
        write->holds = true;
    }
    write->local.held = self->held;
    write->local.terms = self->terms;
    if (!self->held || !self->held->open)
        return error_set(error, STATUS_SEALED, "volume %016" PRIx64 " is not open here",
                         self->terms.volume);
    return SHOAL_OK;
}

static shoal_status check_chunk(const write_item *item, chunk_write *write, shoal_error *error)
{
    if (item->data.size > CHUNK_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a chunk may have up to %d bytes, not %zu",
                         CHUNK_MAX, item->data.size);
    if (item->forward >= write->local.held->quota->replicas)
        return error_set(error, SHOAL_INVALID, "the volume has fewer than %u other replicas",
                         item->forward);
    record_init(&write->local.chunk, item->slot, item->data);
    if (record_crc32c(&write->local.chunk) != item->crc32c)
        return error_set(error, SHOAL_CORRUPT, "the chunk for slot %u arrived damaged", item->slot);
    return SHOAL_OK;
}

/* Moves the request from the reactor's budget to ours, where running out refuses and never waits.
 */
static shoal_status reserve_forwarding(write_job *self, shoal_error *error)
{
    if (self->forwarding_bytes > 0)
        return SHOAL_OK;
    request *incoming = self->call->request;
    size_t size = incoming->header.size + incoming->data.size +
                  self->call->count * (sizeof(chunk_write) + sizeof(forwarding));
    size_t before = atomic_fetch_add(&self->node->forwarding_bytes, size);
    if (before > 0 && before + size > self->node->settings->server.queue_bytes) {
        self->node->forwarding_bytes -= size;
        return error_set(error, SHOAL_BUSY, "too much is waiting to be forwarded");
    }
    self->forwarding_bytes = size;
    request_discharge(incoming);
    return SHOAL_OK;
}

static void forward(write_job *self, const write_item *item, chunk_write *write)
{
    forwarding *onward = write->onward = arena_new(&self->call->request->memory, sizeof *onward);
    onward->job = self;
    onward->item = *item;
    onward->item.forward--;
    onward->call = (peer_call){.to = write->local.held->quota->next,
                               .op = &op_write,
                               .item = &onward->item,
                               .patience_us = FORWARD_PATIENCE_US,
                               .done = on_forwarded};
    self->unfinished++;
    peer_caller_send(self->node->peer_caller, &onward->call);
}

static shoal_status begin_write(write_job *self, const write_item *item, chunk_write *write,
                                shoal_error *error)
{
    shoal_status status = check_lease(self, item, write, error);
    if (status == SHOAL_OK)
        status = check_chunk(item, write, error);
    if (status != SHOAL_OK || item->forward == 0)
        return status;
    status = reserve_forwarding(self, error);
    if (status == SHOAL_OK)
        forward(self, item, write);
    return status;
}

void serve_write(void *context, call *incoming)
{
    datanode *node = context;
    arena *memory = &incoming->request->memory;
    node->last_client_us = clock_now_us();
    request_charge(incoming->request, incoming->count * sizeof(chunk_write));
    write_job *self = arena_new(memory, sizeof *self);
    *self = (write_job){.node = node, .call = incoming, .unfinished = 1};
    self->writes = arena_new(memory, incoming->count * sizeof *self->writes);
    disk_share *shares = arena_new(memory, node->folder_count * sizeof *shares);
    for (size_t i = 0; i < node->folder_count; i++)
        STAILQ_INIT(&shares[i].set.appends);

    for (size_t i = 0; i < incoming->count; i++) {
        shoal_error error;
        append *local = &self->writes[i].local;
        if (begin_write(self, call_item(incoming, i), &self->writes[i], &error) == SHOAL_OK)
            STAILQ_INSERT_TAIL(&shares[local->held->folder - node->folders].set.appends, local,
                               link);
        else
            appender_set_failure(&local->failure, &error);
    }
    for (size_t i = 0; i < node->folder_count; i++) {
        if (STAILQ_EMPTY(&shares[i].set.appends))
            continue;
        shares[i].job = self;
        self->unfinished++;
        appender_submit(&node->folders[i], &shares[i].set, on_synced);
    }
    finish_part(self);
}
