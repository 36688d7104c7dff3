#include "client/lib/job.h"

#include "client/lib/client.h"
#include "client/lib/read/file.h"
#include "src/base/clock.h"
#include "src/base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { JOB_ARENA_BYTES = 384, HUGE_PAGE_BYTES = 2 << 20, HUGE_FROM_BYTES = 16 << 20 };

typedef enum { ORDER_NONE, ORDER_READ, ORDER_CHANGE } path_order;

static const struct {
    const job_kind *kind;
    path_order order; /* of its `path` */
    bool on_upload;
} operations[] = {
    [SHOAL_PUT] = {&put_kind, ORDER_CHANGE, false},
    [SHOAL_GET] = {&get_kind, ORDER_READ, false},
    [SHOAL_STAT] = {&lookup_kind, ORDER_READ, false},
    [SHOAL_LIST] = {&list_kind, ORDER_READ, false},
    [SHOAL_MKDIR] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_SYMLINK] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_SET_ATTRIBUTES] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_RENAME] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_REMOVE] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_OPEN] = {&lookup_kind, ORDER_READ, false},
    [SHOAL_READ] = {&get_kind, ORDER_NONE, false},
    [SHOAL_UPLOAD_BEGIN] = {&change_kind, ORDER_READ, false},
    [SHOAL_UPLOAD_PART] = {&put_kind, ORDER_NONE, true},
    [SHOAL_UPLOAD_COMMIT] = {&change_kind, ORDER_CHANGE, true},
    [SHOAL_UPLOAD_ABORT] = {&change_kind, ORDER_NONE, true},
    [SHOAL_UPLOAD_RENEW] = {&change_kind, ORDER_NONE, true},
    [SHOAL_TRASH_LIST] = {&list_kind, ORDER_READ, false},
    [SHOAL_TRASH_RESTORE] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_TRASH_EMPTY] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_LIST_KEYS] = {&list_kind, ORDER_READ, false},
    [SHOAL_REMOVE_MARKER] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_MULTIPART_BEGIN] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_MULTIPART_COMPLETE] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_MULTIPART_ABORT] = {&change_kind, ORDER_CHANGE, false},
    [SHOAL_LIST_MULTIPARTS] = {&list_kind, ORDER_READ, false},
    [SHOAL_LIST_PARTS] = {&list_kind, ORDER_READ, false},
};

job *job_new_of_kind(shoal *client, job_role role, const request_args *wanted, const job_kind *kind)
{
    job *self = memory_new(kind->size);
    self->kind = kind;
    self->client = client;
    self->role = role;
    self->args = *wanted;
    if (self->args.timeout_ms == 0)
        self->args.timeout_ms = client->timeout_ms;
    self->result.message = "";
    sem_init(&self->done, 0, 0);
    arena_init(&self->memory, JOB_ARENA_BYTES);
    request_args_keep(&self->args, &self->memory);
    if (wanted->file)
        open_file_retain(wanted->file);
    return self;
}

static const job_kind *kind_for(const request_args *wanted)
{
    if (wanted->data.size > PAYLOAD_MAX)
        return &large_put_kind;
    if (wanted->read_up_to > 0)
        return &get_kind;
    return operations[wanted->op].kind;
}

job *job_new(shoal *client, job_role role, const request_args *wanted)
{
    return job_new_of_kind(client, role, wanted, kind_for(wanted));
}

void job_free(job *self)
{
    if (!self)
        return;
    shoal_file_close(&self->args.file);
    sem_destroy(&self->done);
    arena_free(&self->memory);
    free(self->owned);
    free(self);
}

shoal_status file_bytes_new(uint64_t size, void **out, shoal_error *error)
{
    *out = size <= PTRDIFF_MAX ? malloc(MAX(size, 1)) : NULL;
    if (!*out)
        return error_set(error, SHOAL_TOO_LARGE, "cannot allocate %s for a file's bytes",
                         text_size(size).text);
    /* A block this large is fresh from the kernel, and faulting it in by small pages costs more
     * than filling it. */
    if (size >= HUGE_FROM_BYTES) {
        size_t skipped = -(uintptr_t)*out % HUGE_PAGE_BYTES;
        size_t length = (size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
        madvise((char *)*out + skipped, length, MADV_HUGEPAGE);
    }
    return SHOAL_OK;
}

shoal_status job_wait(job *self, shoal_error *error)
{
    while (sem_wait(&self->done) != 0)
        continue; /* a signal handler ran */
    shoal_status status = self->result.status;
    return status == SHOAL_OK ? status : error_set(error, status, "%s", self->result.message);
}

/* ---- Ending ---------------------------------------------------------------------------------- */

bool job_reports_at_once(const job *self)
{
    return self->role == JOB_CALLBACK && self->client->queue.descriptor < 0;
}

void job_finish(job *self, const shoal_error *error)
{
    shoal *client = self->client;
    if (error) {
        const uint8_t *message = arena_copy(&self->memory, bytes_of(error->message)).data;
        /* A code that only servers should see is never passed on. */
        self->result = (shoal_result){.id = self->result.id,
                                      .status = MIN(error->status, SHOAL_IO),
                                      .message = (const char *)message};
    }
    self->finished = true;
    TAILQ_REMOVE(&client->jobs.active, self, link);
    if (self->indexed)
        table_remove(&client->jobs.by_id, &self->entry);
    loop_timer_stop(client->events, &self->timer);
    self->kind->stop(self);
    path_locks_release(&client->locks, &self->claim);

    if (self->role != JOB_INNER) {
        job_queue_deliver(&client->queue, self);
        return;
    }
    if (self->callback)
        self->callback(self->context, &self->result);
    job_free(self);
}

static void interrupt(job *self, shoal_error *why)
{
    if (self->kind->interrupt)
        self->kind->interrupt(self, why);
    if (why->status == SHOAL_TIMEOUT && path_claim_waiting(&self->claim) &&
        !query_blame_namenode(self->client, why))
        error_prefix(why, "waiting for an earlier request on the same path");
    job_finish(self, why);
}

void job_cancel(job *self)
{
    shoal_error why;
    error_format(&why, SHOAL_CANCELLED, "the request was cancelled");
    interrupt(self, &why);
}

void job_abandon(job **inner)
{
    job *self = *inner;
    *inner = NULL;
    if (!self)
        return;
    self->callback = NULL;
    job_cancel(self);
}

void job_note_progress(job *self)
{
    if (self->clock)
        self->clock->progress_us = loop_now_us(self->client->events);
}

static int64_t stream_deadline_us(const job *self, int64_t now_us)
{
    int64_t since_us = atomic_load(&self->clock->waiting_since_us);
    return MAX(since_us ? since_us : now_us, self->clock->progress_us) +
           self->args.timeout_ms * US_PER_MS;
}

static void on_deadline(loop_timer *timer)
{
    job *self = CONTAINER_OF(timer, job, timer);
    loop *events = self->client->events;
    int64_t due_us = self->clock ? stream_deadline_us(self, loop_now_us(events)) : 0;
    if (due_us > loop_now_us(events)) {
        loop_timer_start(events, timer, due_us, on_deadline);
        return;
    }
    shoal_error why;
    error_format(&why, SHOAL_TIMEOUT, "timed out after %s",
                 text_duration(self->args.timeout_ms).text);
    interrupt(self, &why);
}

/* ---- Beginning ------------------------------------------------------------------------------- */

/* An upload is locked as a directory of its parts, so parts are ordered with its commit or abort,
 * and with each other only if they have the same number. */
static bytes upload_lock_path(job *self)
{
    char path[SHOAL_ID_TEXT_SIZE + 24];
    char *below = path + SHOAL_ID_TEXT_SIZE - 1;
    size_t room = sizeof path - SHOAL_ID_TEXT_SIZE;
    id_to_text(bytes_at(self->args.upload, ID_SIZE), path);
    if (self->args.op == SHOAL_UPLOAD_PART)
        (void)snprintf(below, room, "/%" PRIu64, self->args.part);
    else if (self->args.op == SHOAL_UPLOAD_RENEW)
        (void)snprintf(below, room, "/renew");
    return arena_copy(&self->memory, bytes_of(path));
}

static void on_granted(path_claim *claim)
{
    job *self = CONTAINER_OF(claim, job, claim);
    self->kind->run(self);
}

/* True if the job may run now. */
static bool claim_paths(job *self)
{
    path_order order = operations[self->args.op].order;
    bool on_upload = operations[self->args.op].on_upload;
    path_claim *claim = &self->claim;
    size_t count = 0;
    if (order != ORDER_NONE && self->args.name.path.data)
        claim->paths[count++] = self->args.name.path;
    if (on_upload)
        claim->paths[count++] = upload_lock_path(self);
    else if (self->args.to.data && self->args.op != SHOAL_SYMLINK)
        claim->paths[count++] = self->args.to;
    claim->scope = self->args.scope;
    claim->change = order == ORDER_CHANGE || on_upload;
    claim->granted = on_granted;
    return count == 0 || path_locks_claim(&self->client->locks, claim);
}

static void begin(task *work)
{
    job *self = CONTAINER_OF(work, job, task);
    shoal *client = self->client;
    TAILQ_INSERT_TAIL(&client->jobs.active, self, link);
    if (client->jobs.cancelled && self->role != JOB_INNER) {
        job_cancel(self);
        return;
    }
    loop_timer_start(client->events, &self->timer, self->deadline_us, on_deadline);
    if (self->kind->prepare)
        self->kind->prepare(self);
    if (self->role == JOB_INNER || claim_paths(self))
        self->kind->run(self);
}

void job_post(job *self)
{
    if (self->deadline_us == 0)
        self->deadline_us = clock_now_us() + self->args.timeout_ms * US_PER_MS;
    loop_post(self->client->events, &self->task, begin);
}

void job_spawn(job *self, shoal_callback *callback, void *context)
{
    self->callback = callback;
    self->context = context;
    self->deadline_us = loop_now_us(self->client->events) + self->args.timeout_ms * US_PER_MS;
    begin(&self->task);
}

/* ---- The job set ----------------------------------------------------------------------------- */

void job_set_init(job_set *self)
{
    *self = (job_set){0};
    TAILQ_INIT(&self->active);
}

void job_set_cancel(job_set *self, shoal_id id)
{
    /* The jobs that began since the last cancel are the end of the list. */
    for (job *each = TAILQ_LAST(&self->active, job_list); each;
         each = TAILQ_PREV(each, job_list, link)) {
        if (each->indexed)
            break;
        each->indexed = each->role != JOB_INNER;
        if (each->indexed)
            table_add(&self->by_id, &each->entry, table_key(&each->result.id));
    }
    table_entry *found = table_find(&self->by_id, table_key(&id));
    if (found)
        job_cancel(CONTAINER_OF(found, job, entry));
}

void job_set_cancel_all(job_set *self)
{
    self->cancelled = true;
    while (!TAILQ_EMPTY(&self->active))
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a job leaves the list before it is freed */
        job_cancel(TAILQ_FIRST(&self->active));
}
