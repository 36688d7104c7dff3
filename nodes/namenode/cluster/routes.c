/* The cluster's operations. A processor hands each call to the cluster's thread, where it waits for
 * the next step, and for longer if its answer has to. */
#include "nodes/namenode/cluster/audit.h"
#include "nodes/namenode/cluster/clients.h"
#include "nodes/namenode/cluster/credentials.h"
#include "nodes/namenode/cluster/edge.h"
#include "nodes/namenode/cluster/nonmembers.h"
#include "nodes/namenode/cluster/overview.h"
#include "nodes/namenode/cluster/reports.h"
#include "nodes/namenode/cluster/retirement.h"
#include "src/base/text.h"

#include <sys/statvfs.h>

#define ADOPTION_TIMEOUT_US (20 * US_PER_S)

/* A call's `state`. */
typedef struct {
    int64_t asked_us;
    uint64_t saved_by; /* the record batch that must be durable before it is answered */
} call_progress;

/* ---- Items that are answered in one go ------------------------------------------------------- */

typedef union {
    heartbeat_result heartbeat;
    lease_result lease;
    locate_result locate;
    check_progress check;
    lost_result lost;
    drain_progress drain;
    resume_result resume;
} any_result;

static bool changes_a_record(const operation *op)
{
    return op == &op_drain || op == &op_undrain || op == &op_forget || op == &op_resume_reclaim;
}

static shoal_status serve_operator(cluster_map *map, const operation *op, const void *item,
                                   arena *memory, any_result *out, shoal_error *error)
{
    shoal_status status = history_require_trust(&map->history, error);
    if (status != SHOAL_OK)
        return status;
    if (op == &op_check)
        return audit_begin(map, item, &out->check, error);
    if (op == &op_check_progress)
        return audit_progress(map, ((const check_progress_item *)item)->check, &out->check, error);
    if (op == &op_lost)
        return audit_lost(map, item, memory, &out->lost, error);
    if (op == &op_resume_reclaim) {
        out->resume.was_paused = history_resume_reclaiming(map);
        return SHOAL_OK;
    }
    bytes name = ((const node_item *)item)->name;
    if (op == &op_drain)
        return retirement_drain(map, name, memory, &out->drain, error);
    if (op == &op_drain_progress)
        return retirement_progress(map, name, memory, &out->drain, error);
    if (op == &op_undrain)
        return retirement_undrain(map, name, error);
    return retirement_forget(map, name, error);
}

static shoal_status serve_heartbeat(cluster_map *map, request *sender, const heartbeat_item *beat,
                                    heartbeat_result *out, shoal_error *error)
{
    shoal_status status = credentials_check(map, beat, sender, error);
    if (status != SHOAL_OK)
        return status;
    return reports_hear(map, beat, &sender->key, &sender->memory, out, error);
}

static shoal_status serve_item(cluster_map *map, call *self, const void *item, any_result *out,
                               shoal_error *error)
{
    const call_progress *progress = self->state;
    arena *memory = &self->request->memory;
    if (self->op == &op_heartbeat)
        return serve_heartbeat(map, self->request, item, &out->heartbeat, error);
    if (self->op == &op_lease)
        return clients_lease(map, item, progress->asked_us, memory, &out->lease, error);
    if (self->op == &op_locate)
        return clients_locate(map, item, memory, &out->locate, error);
    if (self->op == &op_announce)
        return nonmembers_announce(map, item, &self->request->key, error);
    if (self->op != &op_complain)
        return serve_operator(map, self->op, item, memory, out, error);
    clients_complain(map, item);
    return SHOAL_OK;
}

/* The trash is never emptied to make room, so whoever is refused should hear of it. */
static void mention_trash(call *self, shoal_error *refusal)
{
    const cluster_options *options = &((cluster *)self->context)->options;
    cluster_status status = {0};
    options->describe(options->context, &self->request->memory, &status);
    shoal_error plain = *refusal;
    if (status.trash_bytes > 0)
        error_format(refusal, plain.status, "%s. The trash holds %s: `shoal trash empty` frees it",
                     plain.message, text_size(status.trash_bytes).text);
}

/* False if the call has to wait. */
static bool serve_items(cluster_map *map, call *self)
{
    call_progress *progress = self->state;
    for (const void *item; (item = call_next(self));) {
        any_result result;
        shoal_error error;
        shoal_status status = serve_item(map, self, item, &result, &error);
        if (status == SHOAL_BUSY && self->op == &op_lease)
            return false;
        if (status == SHOAL_NO_SPACE && self->op == &op_lease)
            mention_trash(self, &error);
        if (status != SHOAL_OK) {
            call_fail(self, &error);
            continue;
        }
        call_answer(self, &result);
        if (changes_a_record(self->op))
            progress->saved_by = records_pending(&map->log);
    }
    shoal_error error;
    if (map->log.written >= progress->saved_by) {
        call_finish(self);
    } else if (map->log.failure.status != SHOAL_OK) {
        error_format(&error, SHOAL_UNKNOWN_OUTCOME, "the NameNode cannot write its journal: %s",
                     map->log.failure.message);
        call_abort(self, &error);
    } else {
        return false;
    }
    return true;
}

/* ---- Status ---------------------------------------------------------------------------------- */

typedef struct {
    cluster_status status;
    node_status *own_row;
} status_draft;

static void describe_namenode(const cluster_options *options, node_status *row)
{
    const server_settings *server = &options->settings->server;
    *row = (node_status){
        .name = bytes_of("namenode"),
        .role = bytes_of("namenode"),
        .state = bytes_of("up"),
        .peer = {bytes_of(server->advertise), public_key_bytes(&server->key.pair.public)},
    };
    struct statvfs disk;
    if (statvfs(options->data_dir, &disk) != 0 || disk.f_blocks == 0)
        return;
    row->total_bytes = (uint64_t)disk.f_blocks * disk.f_frsize;
    row->free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    row->fullest_disk_percent = (uint32_t)(100 * (disk.f_blocks - disk.f_bavail) / disk.f_blocks);
}

/* On a worker, since it reads the disk. */
static void finish_status(void *context, call *self)
{
    const cluster_options *options = &((cluster *)context)->options;
    status_draft *draft = self->state;
    describe_namenode(options, draft->own_row);
    options->describe(options->context, &self->request->memory, &draft->status);
    while (call_next(self))
        call_answer(self, &draft->status);
    call_finish(self);
}

static void begin_status(const cluster *owner, call *self)
{
    status_draft *draft = arena_new(&self->request->memory, sizeof *draft);
    draft->own_row = overview_take(owner->map, &self->request->memory, &draft->status);
    mirror_describe(owner->copy, &self->request->memory, &draft->status);
    self->state = draft;
    call_defer(self, finish_status);
}

/* ---- Replacing disks ------------------------------------------------------------------------- */

typedef struct disk_adoption {
    TAILQ_ENTRY(disk_adoption) link;
    call *asker;
    rpc_call sent;
    order item;
} disk_adoption;

/* The operation is `alone`, so the call has one item. */
static void finish_adoption(call *self, const void *result, const shoal_error *failure)
{
    if (result)
        call_answer(self, result);
    else
        call_fail(self, failure);
    call_finish(self);
}

static void on_adopted(rpc_call *sent, const void *result, const shoal_error *failure)
{
    disk_adoption *adoption = CONTAINER_OF(sent, disk_adoption, sent);
    cluster *owner = adoption->asker->context;
    TAILQ_REMOVE(&owner->adoptions, adoption, link);
    finish_adoption(adoption->asker, result, failure);
}

static void begin_adoption(cluster *owner, call *self)
{
    const node_item *item = call_next(self);
    node *target = NULL;
    shoal_error error;
    shoal_status status = history_require_trust(&owner->map->history, &error);
    if (status == SHOAL_OK)
        status = retirement_replace_disk(owner->map, item->name, &target, &error);
    if (status != SHOAL_OK || !target) {
        finish_adoption(self, status == SHOAL_OK ? &(replace_disk_result){0} : NULL, &error);
        return;
    }
    disk_adoption *adoption = arena_new(&self->request->memory, sizeof *adoption);
    adoption->asker = self;
    adoption->item = (order){.now = history_now(owner->map), .node = target->id};
    adoption->sent = (rpc_call){.op = &op_adopt_disks,
                                .item = &adoption->item,
                                .done = on_adopted,
                                .deadline_us = clock_now_us() + ADOPTION_TIMEOUT_US};
    TAILQ_INSERT_TAIL(&owner->adoptions, adoption, link);
    rpc_send(rpc_host_at(owner->calls, node_peer(target)), &adoption->sent);
}

/* ---- Calls ----------------------------------------------------------------------------------- */

static void serve(cluster *owner, call *self)
{
    if (!self->state) {
        call_progress *progress = arena_new(&self->request->memory, sizeof *progress);
        progress->asked_us = owner->map->now_us;
        self->state = progress;
    }
    if (self->op == &op_status)
        begin_status(owner, self);
    else if (self->op == &op_replace_disk && self->count)
        begin_adoption(owner, self);
    else if (!serve_items(owner->map, self))
        STAILQ_INSERT_TAIL(&owner->waiting, &self->task, link);
}

void edge_serve_waiting(cluster *self)
{
    task_list due = STAILQ_HEAD_INITIALIZER(due);
    STAILQ_CONCAT(&due, &self->waiting);
    for (task *work; (work = task_list_pop(&due));)
        serve(self, CONTAINER_OF(work, call, task));
}

void edge_abort_calls(cluster *self)
{
    shoal_error stopping;
    error_format(&stopping, SHOAL_UNAVAILABLE, "the NameNode is stopping");
    for (task *work; (work = task_list_pop(&self->waiting));)
        call_abort(CONTAINER_OF(work, call, task), &stopping);
    for (disk_adoption *adoption; (adoption = TAILQ_FIRST(&self->adoptions));) {
        rpc_cancel(&adoption->sent);
        on_adopted(&adoption->sent, NULL, &stopping);
    }
}

static void arrive(task *work)
{
    call *self = CONTAINER_OF(work, call, task);
    cluster *owner = self->context;
    edge_enter(owner);
    /* A heartbeat comes before the step, so that the step acts on it. */
    if (self->op == &op_heartbeat)
        serve(owner, self);
    else
        STAILQ_INSERT_TAIL(&owner->waiting, work, link);
}

static void hand_over(void *context, call *self)
{
    const cluster *owner = context;
    loop_post(owner->events, &self->task, arrive);
}

const route cluster_routes[] = {
    {&op_lease, hand_over, ACCESS_WRITER, .on_processor = true},
    {&op_locate, hand_over, ACCESS_READER, .on_processor = true},
    {&op_complain, hand_over, ACCESS_READER, .on_processor = true},
    {&op_status, hand_over, ACCESS_READER, .on_processor = true, .unmetered = true},
    {&op_lost, hand_over, ACCESS_READER, .on_processor = true, .unmetered = true},
    {&op_check, hand_over, ACCESS_ADMIN, .on_processor = true, .unmetered = true},
    {&op_check_progress, hand_over, ACCESS_ADMIN, .on_processor = true, .unmetered = true},
    {&op_drain, hand_over, ACCESS_ADMIN, .on_processor = true, .unmetered = true},
    {&op_drain_progress, hand_over, ACCESS_ADMIN, .on_processor = true, .unmetered = true},
    {&op_undrain, hand_over, ACCESS_ADMIN, .on_processor = true, .unmetered = true},
    {&op_forget, hand_over, ACCESS_ADMIN, .on_processor = true, .unmetered = true},
    {&op_replace_disk, hand_over, ACCESS_ADMIN, .on_processor = true, .unmetered = true},
    {&op_resume_reclaim, hand_over, ACCESS_ADMIN, .on_processor = true, .unmetered = true},
    {&op_heartbeat, hand_over, ACCESS_NODE, .on_processor = true, .unmetered = true},
    {&op_announce, hand_over, ACCESS_NODE, .on_processor = true, .unmetered = true},
    {0},
};
