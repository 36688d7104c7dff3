#include "nodes/namenode/names/reclaim.h"

#include "nodes/namenode/names/multipart.h"
#include "nodes/namenode/names/sessions.h"
#include "nodes/namenode/names/tokens.h"
#include "nodes/namenode/names/trash.h"
#include "nodes/namenode/names/uploads.h"
#include "src/base/log.h"
#include "src/base/text.h"

enum {
    STEP_RECORDS = 256, /* about a millisecond of the writer's time */
    STEP_RECORDS_MAX = 8192,
};

/* A key's size, less its letter. */
enum { KEY_ID_MIN = 1 + ID_SIZE, KEY_ID_MAX = STORE_KEY_MAX - 1 };

static const struct {
    chore_function *serve;
    size_t id_size_min;
    size_t id_size_max;
} kinds[CHORE_KINDS] = {
    [CHORE_FILE] = {version_reclaim, ID_SIZE, ID_SIZE},
    [CHORE_TREE] = {tree_reclaim, 0, SHOAL_NAME_MAX + 1},
    [CHORE_RUNS] = {content_reclaim_runs, 0, 0},
    [CHORE_SESSION] = {session_expire, 0, 0},
    [CHORE_TOKEN] = {token_expire, 1, TOKEN_MAX},
    [CHORE_UPLOAD] = {upload_expire, ID_SIZE, ID_SIZE},
    [CHORE_MULTIPART] = {multipart_expire, KEY_ID_MIN, KEY_ID_MAX},
    [CHORE_BUCKET] = {multiparts_discard, 0, 0},
    [CHORE_TRASH] = {trash_expire, KEY_ID_MIN, KEY_ID_MAX},
};

/* In the order that they are served, since each may add to the next. */
static const chore_queue queues[] = {QUEUE_TRASH, QUEUE_EXPIRY, QUEUE_GARBAGE};

static uint64_t due_ms(view *state, chore_queue queue, const names_settings *settings,
                       uint64_t now_ms, bool at_once)
{
    if (queue == QUEUE_TRASH)
        return trash_due_ms(state, settings, now_ms);
    if (queue == QUEUE_EXPIRY)
        return now_ms;
    return at_once ? UINT64_MAX : now_ms - MIN(now_ms, settings->reclaim_after_ms);
}

bool reclaim_is_due(view *state, const names_settings *settings, uint64_t now_ms, bool at_once)
{
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        if (chores_due(state, queues[i], due_ms(state, queues[i], settings, now_ms, at_once), 1)
                .count)
            return true;
    return false;
}

/* One queue's share of a step. */
typedef struct {
    editor *edit;
    chore_queue queue;
    bool at_once;
    size_t budget;
    chore_list due;
    chore work; /* a copy, since an attempt that fails may have changed it */
} serving;

static void find_due(void *context)
{
    serving *self = context;
    editor *edit = self->edit;
    uint64_t until_ms =
        due_ms(edit->state, self->queue, edit->settings, edit->now_ms, self->at_once);
    self->due = chores_due(edit->state, self->queue, until_ms, self->budget);
}

static void serve_chore(void *context)
{
    serving *self = context;
    if (kinds[self->work.kind].serve(self->edit, &self->work, &self->budget))
        chore_remove(self->edit, self->queue, &self->work);
    else
        chore_update(self->edit, self->queue, &self->work);
}

static bool is_sound(const chore *work)
{
    for (size_t i = 0; i < work->runs.count; i++)
        if (work->runs.items[i].chunk_size == 0)
            return false;
    return work->kind < CHORE_KINDS && work->id.size >= kinds[work->kind].id_size_min &&
           work->id.size <= kinds[work->kind].id_size_max;
}

/* Damage costs the space that its own chore would have freed, and holds up nothing else. */
static void serve_or_set_aside(serving *self, const chore *work)
{
    editor *edit = self->edit;
    if (!is_sound(work)) {
        log_error("a damaged record of background work is dropped, so some space may stay in use");
        chore_remove(edit, self->queue, work);
        return;
    }
    shoal_error error;
    self->work = *work;
    if (batch_try(edit->changes, serve_chore, self, &error) == SHOAL_OK)
        return;
    log_error("some reclaiming is put off for %s: %s", text_duration(RECLAIM_RETRY_MS).text,
              error.message);
    chore_remove(edit, self->queue, work);
    chore_add(edit, QUEUE_EXPIRY, edit->now_ms + RECLAIM_RETRY_MS, *work);
}

static void serve_queue(serving *self)
{
    editor *edit = self->edit;
    /* A queue that cannot be read to its end is served as far as it can. */
    (void)batch_try(edit->changes, find_due, self, NULL);
    uint64_t added = counters_read(edit->state).chores;
    for (size_t i = 0; i < self->due.count && self->budget > 0; i++) {
        /* One that this step has added may belong before it. */
        if (counters_read(edit->state).chores == added)
            chores_start_at(edit, self->queue, &self->due.items[i]);
        serve_or_set_aside(self, &self->due.items[i]);
    }
}

void reclaim_step(editor *edit, bool at_once, size_t budget)
{
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        serve_queue(&(serving){edit, queues[i], at_once, budget});
}

void reclaim_keep_up(editor *edit, bool at_once, uint64_t *chores_seen)
{
    uint64_t chores = counters_read(edit->state).chores;
    uint64_t added = chores - MIN(chores, *chores_seen); /* a failed batch takes the count back */
    reclaim_step(edit, at_once, MIN(STEP_RECORDS + added, STEP_RECORDS_MAX));
    *chores_seen = counters_read(edit->state).chores;
}
