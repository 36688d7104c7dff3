#include "client/lib/read/chunk_read.h"

#include "client/lib/client.h"
#include "client/lib/direct.h"
#include "client/lib/read/local_read.h"
#include "src/base/clock.h"
#include "src/base/crc32c.h"

#include <stdlib.h>

enum {
    COMPLAINTS_MAX = 64,
    BUSY_PATIENCE = 8, /* times longer, for a node that is answering our other reads */
};

#define AVOID_US (1 * US_PER_S)
#define REMOTE_US (60 * US_PER_S) /* before a node is asked again where its files are */

/* What only a read that has met a failure needs. A round tries each replica once. */
typedef struct read_trouble {
    chunk_read *owner;
    unsigned rounds;
    bool hopeful;        /* in this round, a replica failed in a way that may pass */
    shoal_error passing; /* the latest such failure */
    shoal_error lasting; /* the most telling of the other kind */
    query checking;
} read_trouble;

static void try_next(chunk_read *self);

static int64_t now_us(const chunk_read *self)
{
    return loop_now_us(self->client->events);
}

static read_trouble *trouble_of(chunk_read *self)
{
    if (!self->trouble) {
        self->trouble = memory_new(sizeof *self->trouble);
        self->trouble->owner = self;
    }
    return self->trouble;
}

void chunk_read_stop(chunk_read *self)
{
    for (size_t i = 0; i < READ_ATTEMPTS_MAX; i++)
        if (rpc_in_flight(&self->attempts[i].call))
            rpc_cancel(&self->attempts[i].call);
    loop_timer_stop(self->client->events, &self->timer);
    location_request_cancel(&self->locating);
    if (self->trouble)
        query_stop(&self->trouble->checking);
    free(self->trouble);
    self->trouble = NULL;
}

static void fail(chunk_read *self, const shoal_error *error)
{
    shoal_error kept = *error;
    chunk_read_stop(self);
    self->done(self, NULL, &kept);
}

static void on_complained(void *context, const void *result, const shoal_error *error)
{
    (void)result, (void)error;
    ((read_history *)context)->complaints--;
}

static void complain(chunk_read *self, const datanode_link *node)
{
    read_history *history = &self->client->reads;
    if (history->complaints == COMPLAINTS_MAX)
        return;
    history->complaints++;
    complain_item item = {self->item.volume, self->item.slot,
                          bytes_of(datanode_link_address(node))};
    direct_spawn(self->client, &(direct_request){.op = &op_complain,
                                                 .item = &item,
                                                 .callback = on_complained,
                                                 .context = history});
}

/* For when the chunk is known to be in use, so that a whole replica should have had it. */
static void complain_of_missing(chunk_read *self)
{
    for (size_t i = 0; self->missing && i < self->where.healthy; i++)
        if (self->missing >> i & 1)
            complain(self, self->where.nodes[i]);
}

/* ---- Rounds ---------------------------------------------------------------------------------- */

static void on_located(location_request *request, const location *found, const shoal_error *error)
{
    chunk_read *self = CONTAINER_OF(request, chunk_read, locating);
    if (error) {
        fail(self, error);
        return;
    }
    self->where = *found;
    self->fresh = true;
    self->tried = 0;
    self->missing = 0;
    if (self->trouble)
        self->trouble->hopeful = false;
    try_next(self);
}

static void locate(loop_timer *timer)
{
    chunk_read *self = CONTAINER_OF(timer, chunk_read, timer);
    self->locating.done = on_located;
    location_cache_fetch(&self->client->locations, self->item.volume, &self->locating);
}

/* A verdict takes two rounds, since a copy may move between a locate and a read. */
static void judge_round(chunk_read *self)
{
    read_trouble *trouble = trouble_of(self);
    if (self->where.count == 0) {
        trouble->hopeful = true;
        error_format(&trouble->passing, SHOAL_UNAVAILABLE, "no DataNode is known to have a copy");
    }
    if (++trouble->rounds >= 2 && !trouble->hopeful) {
        complain_of_missing(self);
        if (trouble->lasting.status == SHOAL_CORRUPT)
            error_prefix(&trouble->lasting, "no good copy is left");
        fail(self, &trouble->lasting);
        return;
    }
    loop_timer_start(self->client->events, &self->timer,
                     retry_due_us(self->client, trouble->rounds), locate);
}

static void on_version_checked(query *checking, const void *result, const shoal_error *error)
{
    (void)result;
    chunk_read *self = CONTAINER_OF(checking, read_trouble, checking)->owner;
    if (error)
        fail(self, error);
    else
        judge_round(self);
}

static void end_round(chunk_read *self)
{
    loop_timer_stop(self->client->events, &self->timer);
    if (self->fresh && (self->missing || self->where.count == 0))
        query_send(&trouble_of(self)->checking, self->client, &op_layout, &self->place,
                   on_version_checked);
    else if (self->fresh)
        judge_round(self);
    else
        locate(&self->timer);
}

/* ---- Attempts -------------------------------------------------------------------------------- */

static void note_failure(chunk_read *self, const read_attempt *failed, const shoal_error *error)
{
    datanode_link *node = self->where.nodes[failed->replica];
    read_trouble *trouble = trouble_of(self);
    bool passing = retry_is_worthwhile(error->status);
    trouble->hopeful |= passing;
    if (error->status == SHOAL_NOT_FOUND)
        self->missing |= 1U << failed->replica;
    if (error->status == SHOAL_CORRUPT || error->status == SHOAL_IO)
        complain(self, node);
    else
        location_cache_doubt(&self->client->locations, self->item.volume);
    if (!passing && trouble->lasting.status == SHOAL_CORRUPT)
        return;

    shoal_error *cause = passing ? &trouble->passing : &trouble->lasting;
    error_copy(cause, error);
    if (error->status == SHOAL_NOT_FOUND)
        cause->status = SHOAL_CORRUPT;
    if (failed->call.answered)
        error_prefix(cause, "the DataNode at %s", datanode_link_address(node));
}

static bool is_good(const chunk_read *self, const read_result *got)
{
    return got->data.size == self->item.length && crc32c_extend(0, got->data) == got->crc32c &&
           (!self->crc32c.present || self->crc32c.value == got->crc32c);
}

static void succeed(chunk_read *self, const read_attempt *winner, const read_result *got)
{
    self->where.nodes[winner->replica]->last_read_us = now_us(self);
    read_history_add(&self->client->reads, self->item.length, now_us(self) - winner->sent_us);
    for (size_t i = 0; i < READ_ATTEMPTS_MAX; i++) {
        const read_attempt *loser = &self->attempts[i];
        if (rpc_in_flight(&loser->call) && loser->sent_us < winner->sent_us)
            self->where.nodes[loser->replica]->avoid_reads_until_us = now_us(self) + AVOID_US;
    }
    complain_of_missing(self);
    chunk_read_stop(self);
    self->done(self, got, NULL);
}

static void on_reply(rpc_call *call, const void *result, const shoal_error *error)
{
    read_attempt *attempt = CONTAINER_OF(call, read_attempt, call);
    chunk_read *self = attempt->owner;
    if (result && is_good(self, result)) {
        succeed(self, attempt, result);
        return;
    }
    shoal_error mismatch;
    if (result)
        error_format(&mismatch, SHOAL_CORRUPT, "the bytes do not match their checksum");
    note_failure(self, attempt, result ? &mismatch : error);
    try_next(self);
}

static rpc_call call_for_bytes(chunk_read *self)
{
    return (rpc_call){.op = &op_read,
                      .item = &self->item,
                      .done = on_reply,
                      .deadline_us = retry_call_deadline_us(self->client),
                      .reply_bytes = self->item.length};
}

/* ---- A DataNode on this machine -------------------------------------------------------------- */

static bool may_read_locally(const chunk_read *self)
{
    return self->client->reads_local_volumes && self->whole_room &&
           self->item.length >= LARGE_READ_BYTES;
}

static bool read_locally(chunk_read *self, datanode_link *node, const chunk_file_result *where,
                         read_result *out)
{
    /* With no bytes to read, opening the file still shows whether the node is here. */
    if (where->length != self->item.length && where->length != 0)
        return false;
    local_read_outcome outcome = local_read(self->item.volume, where, self->whole_room);
    if (outcome == LOCAL_READ_ELSEWHERE)
        node->remote_until_us = now_us(self) + REMOTE_US;
    *out = (read_result){where->crc32c, bytes_at(self->whole_room, where->length)};
    return outcome == LOCAL_READ_DONE && is_good(self, out);
}

/* Whatever goes wrong here, an ordinary read from the same node decides what it means. */
static void on_chunk_file(rpc_call *call, const void *result, const shoal_error *error)
{
    read_attempt *attempt = CONTAINER_OF(call, read_attempt, call);
    chunk_read *self = attempt->owner;
    datanode_link *node = self->where.nodes[attempt->replica];
    read_result got;
    if (error && !call->answered) {
        on_reply(call, NULL, error);
    } else if (result && read_locally(self, node, result, &got)) {
        succeed(self, attempt, &got);
    } else {
        *call = call_for_bytes(self);
        rpc_send(node->host, call);
    }
}

static rpc_call call_for_file(chunk_read *self)
{
    return (rpc_call){.op = &op_chunk_file,
                      .item = &self->item,
                      .done = on_chunk_file,
                      .deadline_us = retry_call_deadline_us(self->client)};
}

/* ---- Choosing and waiting -------------------------------------------------------------------- */

static const read_attempt *latest_attempt(const chunk_read *self)
{
    const read_attempt *latest = NULL;
    for (size_t i = 0; i < READ_ATTEMPTS_MAX; i++) {
        const read_attempt *each = &self->attempts[i];
        if (rpc_in_flight(&each->call) && (!latest || each->sent_us > latest->sent_us))
            latest = each;
    }
    return latest;
}

/* A node that is working through a queue of our own reads gets longer, or a burst of them would
 * all be sent twice. */
static void on_slow(loop_timer *timer)
{
    chunk_read *self = CONTAINER_OF(timer, chunk_read, timer);
    const read_attempt *slow = latest_attempt(self);
    int64_t patience_us = read_history_patience_us(&self->client->reads, self->item.length);
    int64_t heard_us = MAX(self->where.nodes[slow->replica]->last_read_us, slow->sent_us);
    int64_t due_us = MIN(heard_us + patience_us, slow->sent_us + BUSY_PATIENCE * patience_us);
    if (due_us > now_us(self))
        loop_timer_start(self->client->events, timer, due_us, on_slow);
    else
        try_next(self);
}

static void send_attempt(chunk_read *self, read_attempt *attempt, int replica)
{
    self->tried |= 1U << replica;
    bool local = may_read_locally(self) &&
                 datanode_link_may_be_local(self->where.nodes[replica], now_us(self));
    *attempt = (read_attempt){
        .call = local ? call_for_file(self) : call_for_bytes(self),
        .owner = self,
        .replica = replica,
        .sent_us = now_us(self),
    };
    rpc_send(self->where.nodes[replica]->host, &attempt->call);
    int64_t patience_us = read_history_patience_us(&self->client->reads, self->item.length);
    loop_timer_start(self->client->events, &self->timer, now_us(self) + patience_us, on_slow);
}

static void try_next(chunk_read *self)
{
    int replica = replica_choose(&self->where, self->tried, may_read_locally(self), now_us(self));
    for (size_t i = 0; replica >= 0 && i < READ_ATTEMPTS_MAX; i++) {
        if (!rpc_in_flight(&self->attempts[i].call)) {
            send_attempt(self, &self->attempts[i], replica);
            return;
        }
    }
    if (!latest_attempt(self))
        end_round(self);
}

void chunk_read_start(chunk_read *self)
{
    const location *cached = location_cache_find(&self->client->locations, self->item.volume);
    if (!cached) {
        locate(&self->timer);
        return;
    }
    self->where = *cached;
    try_next(self);
}

void chunk_read_explain(const chunk_read *self, shoal_error *why)
{
    if (why->status != SHOAL_TIMEOUT)
        return;
    const read_attempt *waiting = latest_attempt(self);
    if (self->trouble && self->trouble->passing.status != SHOAL_OK) {
        retry_explain(&self->trouble->passing, why);
    } else if (waiting) {
        datanode_link_explain(self->where.nodes[waiting->replica], why);
    } else {
        location_request_explain(&self->locating, why);
        if (self->trouble)
            query_explain(&self->trouble->checking, why);
    }
}
