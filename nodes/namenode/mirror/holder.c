#include "nodes/namenode/mirror/holder.h"

#include "nodes/namenode/cluster/members.h"
#include "src/base/log.h"
#include "src/base/text.h"

#include <stdlib.h>

#define FRAME_EVERY_US (400 * US_PER_MS) /* each costs the node a sync */
#define ANSWER_US (10 * US_PER_S)
#define RETRY_US (500 * US_PER_MS)
#define SLICE_RETRY_US (10 * US_PER_S)
#define RENEWAL_MIN_MS (INT64_C(3600) * 1000)

enum {
    /* A file is replaced once it is this many times the size of its checkpoint, and some more. So
     * checkpoints cost a bounded share of what the batches do, however large the metadata is. */
    GROWTH_MAX = 3,
    SLACK_BYTES_MAX = 32 << 20,
};

holder *holder_new(const holder_ports *ports, uint64_t node_id)
{
    holder *self = memory_new(sizeof *self);
    self->ports = ports;
    self->node_id = node_id;
    return self;
}

void holder_destroy(holder *self)
{
    rpc_cancel(&self->call);
    framer_free(&self->latest);
    free(self);
}

const shoal_error *holder_slice_failure(const holder *self)
{
    bool failed = !self->framing && self->latest.slice_failure.status != SHOAL_OK;
    return failed ? &self->latest.slice_failure : NULL;
}

/* ---- Calls ----------------------------------------------------------------------------------- */

static const node *node_of(const holder *self)
{
    return members_find(self->ports->map, self->node_id);
}

static void ask(holder *self, const operation *op, rpc_callback *done)
{
    self->call = (rpc_call){
        .op = op, .item = &self->item, .done = done, .deadline_us = clock_now_us() + ANSWER_US};
    rpc_send(rpc_host_at(self->ports->calls, node_peer(node_of(self))), &self->call);
}

static order order_for(const holder *self)
{
    return (order){.now = history_now(self->ports->map), .node = self->node_id};
}

/* Gives the holder if the call succeeded. */
static holder *end_call(rpc_call *call, const void *result, const shoal_error *failure)
{
    holder *self = CONTAINER_OF(call, holder, call);
    const node *member = node_of(self);
    self->ports->changed(self->ports->context);
    framer_rest(&self->latest);
    if (result)
        return self;
    if (member && self->failure.status == SHOAL_OK && failure->status != SHOAL_UNAVAILABLE)
        log_warning("DataNode %s cannot keep a copy of the metadata: %s",
                    text_quote(bytes_of(member->name)).text, failure->message);
    self->failure = *failure;
    self->known = false;
    self->due_us = clock_now_us() + RETRY_US;
    return NULL;
}

/* ---- Finding out what it has ----------------------------------------------------------------- */

/* A file from before a recovery may have batches that our history has given up. */
static bool can_continue(const holder *self, const mirror_file *file)
{
    const mirror_state *state = &file->state;
    const cluster_map *map = self->ports->map;
    history_mark furthest = state->through;
    furthest.batch = MAX(furthest.batch, state->sliced_at);
    return !file->damaged && furthest.cluster == map->history.cluster &&
           history_contains(map, furthest) &&
           backlog_follows(store_backlog(self->ports->source), state->through.batch);
}

static bool is_further(const mirror_file *file, const mirror_file *other)
{
    if (file->state.through.batch != other->state.through.batch)
        return file->state.through.batch > other->state.through.batch;
    return file->state.follows == other->id;
}

static void note_position(holder *self)
{
    self->through = self->latest.file.state.through.batch;
    self->moment_ms = self->latest.file.state.moment_ms;
}

static void keep_only_latest(holder *self)
{
    self->untidy |= self->kept_count > 1;
    self->kept[0] = self->latest.file.id;
    self->kept_count = 1;
}

static void on_listed(rpc_call *call, const void *result, const shoal_error *failure)
{
    holder *self = end_call(call, result, failure);
    if (!self)
        return;
    mirror_files files = ((const mirror_listing *)result)->files;
    files.count = MIN(files.count, MIRROR_FILES_MAX - 1);
    const mirror_file *latest = NULL;
    for (size_t i = 0; i < files.count; i++) {
        const mirror_file *file = &files.items[i];
        if (can_continue(self, file) && (!latest || is_further(file, latest)))
            latest = file;
    }

    /* An old copy stays until a newer one is complete. */
    self->kept_count = 0;
    for (size_t i = 0; i < files.count; i++)
        if ((latest && files.items[i].id == latest->id) || mirror_base_of(files, &files.items[i]))
            self->kept[self->kept_count++] = files.items[i].id;
    self->untidy = self->kept_count < files.count;
    const mirror_file *base = latest ? mirror_base_of(files, latest) : NULL;
    self->restorable = base && !base->damaged;
    self->known = true;
    framer_resume(&self->latest, latest ? latest : &(mirror_file){0});
    note_position(self);
    if (mirror_is_complete(&self->latest.file.state))
        keep_only_latest(self);
}

void holder_watch(holder *self, const node *member)
{
    bool present = member && member->up && member->disks > 0;
    if (!present || member->up_since_us != self->up_since_us ||
        member->disk_set != self->disk_set) {
        rpc_cancel(&self->call);
        self->known = false;
        self->failure.status = SHOAL_OK;
        self->due_us = 0;
    }
    if (!present || self->known || holder_is_busy(self) || clock_now_us() < self->due_us)
        return;
    self->up_since_us = member->up_since_us;
    self->disk_set = member->disk_set;
    ask(self, &op_mirror_list, on_listed);
}

/* ---- Removing files -------------------------------------------------------------------------- */

static void on_tidied(rpc_call *call, const void *result, const shoal_error *failure)
{
    holder *self = end_call(call, result, failure);
    if (self)
        self->untidy = false;
}

static void tidy(holder *self)
{
    self->item.keep = (mirror_keep_item){order_for(self), {self->kept, self->kept_count}};
    ask(self, &op_mirror_keep, on_tidied);
}

void holder_release(holder *self)
{
    if (!self->known || holder_is_busy(self) || (self->kept_count == 0 && !self->untidy))
        return;
    self->kept_count = 0;
    self->restorable = false;
    framer_resume(&self->latest, &(mirror_file){0});
    tidy(self);
}

/* ---- Adding frames --------------------------------------------------------------------------- */

static void on_appended(rpc_call *call, const void *result, const shoal_error *failure)
{
    holder *self = end_call(call, result, failure);
    if (!self)
        return;
    self->failure.status = SHOAL_OK;
    note_position(self);
    if (mirror_is_complete(&self->latest.file.state)) {
        self->restorable = true;
        keep_only_latest(self);
    }
}

static void send_frame(task *work)
{
    holder *self = CONTAINER_OF(work, holder, job);
    const framer *latest = &self->latest;
    self->framing = false;
    self->known &= self->framed && node_of(self);
    if (latest->slice_failure.status != SHOAL_OK && self->slice_due_us <= clock_now_us()) {
        log_error("cannot copy the metadata: %s", latest->slice_failure.message);
        self->slice_due_us = clock_now_us() + SLICE_RETRY_US;
    }
    if (!self->known) {
        self->ports->changed(self->ports->context);
        return;
    }
    uint64_t reserve_bytes =
        MAX(GROWTH_MAX * latest->file.state.checkpoint_bytes, latest->file.size_bytes);
    self->item.append = (mirror_append_item){order_for(self), latest->file.id, latest->offset,
                                             reserve_bytes, buffer_bytes(&latest->frame)};
    ask(self, &op_mirror_append, on_appended);
}

static void make_frame(task *work)
{
    holder *self = CONTAINER_OF(work, holder, job);
    self->framed =
        framer_next(&self->latest, self->ports->source, clock_now_us() >= self->slice_due_us);
    loop_post(self->ports->events, work, send_frame);
}

/* Writing a file afresh is also its scrub. */
static bool is_worn(const holder *self)
{
    const cluster_map *map = self->ports->map;
    const mirror_file *file = &self->latest.file;
    uint64_t slack_bytes = MIN(map->settings->volume_size_bytes / 4, SLACK_BYTES_MAX);
    int64_t age_ms = map->now_us / US_PER_MS - file->state.begun_ms;
    return mirror_is_complete(&file->state) &&
           (file->size_bytes > GROWTH_MAX * file->state.checkpoint_bytes + slack_bytes ||
            age_ms > MAX((int64_t)map->settings->scrub_period_ms, RENEWAL_MIN_MS));
}

static void begin_file(holder *self)
{
    cluster_map *map = self->ports->map;
    uint64_t follows = self->latest.file.id;
    mirror_file file = {cluster_map_new_id(map),
                        .state = {.through.batch = follows
                                                       ? self->through
                                                       : store_batch_number(self->ports->source),
                                  .follows = follows,
                                  .begun_ms = map->now_us / US_PER_MS}};
    framer_resume(&self->latest, &file);
    self->through = file.state.through.batch;
    self->kept[self->kept_count++] = file.id;
}

static bool has_frame_due(const holder *self, bool hurry)
{
    int64_t now_us = clock_now_us();
    const mirror_state *state = &self->latest.file.state;
    if (!state->sliced && now_us >= self->slice_due_us)
        return true;
    /* The last slice may be ahead of the batches, and the file is of no use until they arrive. */
    hurry |= self->latest.behind || (state->sliced && !mirror_is_complete(state));
    return self->through < store_batch_number(self->ports->source) &&
           (hurry || now_us >= self->due_us);
}

void holder_feed(holder *self, bool hurry)
{
    if (!self->known || holder_is_busy(self))
        return;
    if (self->untidy) {
        tidy(self);
        return;
    }
    if (!self->latest.file.id || is_worn(self))
        begin_file(self);
    if (!has_frame_due(self, hurry))
        return;
    mirror_state *state = &self->latest.file.state;
    history_mark now = history_now(self->ports->map);
    state->through = (history_mark){now.cluster, now.epoch, state->through.batch};
    state->datanodes = self->ports->datanodes;
    self->due_us = clock_now_us() + FRAME_EVERY_US;
    self->framing = true;
    work_pool_push(self->ports->framing, &self->job, make_frame);
}
