#include "nodes/namenode/names/reclaim.h"

#include "nodes/namenode/names/sessions.h"
#include "nodes/namenode/names/tokens.h"
#include "nodes/namenode/names/uploads.h"

enum {
    STEP_RECORDS = 256, /* about a millisecond of the writer's time */
    STEP_RECORDS_MAX = 8192,
};

static chore_function *const functions[CHORE_KINDS] = {
    [CHORE_FILE] = content_reclaim,      [CHORE_TREE] = tree_reclaim,
    [CHORE_RUNS] = content_reclaim_runs, [CHORE_SESSION] = session_expire,
    [CHORE_TOKEN] = token_expire,        [CHORE_UPLOAD] = upload_expire,
};

static uint64_t garbage_due_ms(const names_settings *settings, uint64_t now_ms, bool at_once)
{
    return at_once ? UINT64_MAX : now_ms - MIN(now_ms, settings->reclaim_after_ms);
}

bool reclaim_is_due(view *state, const names_settings *settings, uint64_t now_ms, bool at_once)
{
    return chores_due(state, QUEUE_GARBAGE, garbage_due_ms(settings, now_ms, at_once), 1).count ||
           chores_due(state, QUEUE_EXPIRY, now_ms, 1).count;
}

static void serve_queue(editor *edit, chore_queue queue, uint64_t until_ms, size_t budget)
{
    chore_list due = chores_due(edit->state, queue, until_ms, budget);
    uint64_t added = counters_read(edit->state).chores;
    for (size_t i = 0; i < due.count && budget > 0; i++) {
        chore *work = &due.items[i];
        /* One that this step has added may belong before it. */
        if (counters_read(edit->state).chores == added)
            chores_start_at(edit, queue, work);
        assert(work->kind < CHORE_KINDS);
        if (functions[work->kind](edit, work, &budget))
            chore_remove(edit, queue, work);
        else
            chore_update(edit, queue, work);
    }
}

void reclaim_step(editor *edit, bool at_once, size_t budget)
{
    serve_queue(edit, QUEUE_EXPIRY, edit->now_ms, budget);
    serve_queue(edit, QUEUE_GARBAGE, garbage_due_ms(edit->settings, edit->now_ms, at_once), budget);
}

void reclaim_keep_up(editor *edit, bool at_once, uint64_t *chores_seen)
{
    uint64_t chores = counters_read(edit->state).chores;
    uint64_t added = chores - MIN(chores, *chores_seen); /* a failed batch takes the count back */
    reclaim_step(edit, at_once, MIN(STEP_RECORDS + added, STEP_RECORDS_MAX));
    *chores_seen = counters_read(edit->state).chores;
}
