#include "nodes/namenode/names/names_private.h"

#include "nodes/namenode/names/change.h"
#include "nodes/namenode/names/sessions.h"
#include "src/base/clock.h"

/* One message's changes. Answers are written as they are applied, and sent once all are durable. */
typedef struct {
    writer_job job;
    call *call;
    bool some_are_durable; /* whatever becomes of this batch */
} change_job;

static void apply_item(change_job *self, editor *edit, const shoal_error *refusal)
{
    call *incoming = self->call;
    shoal_error error;
    shoal_status status;
    session_result session;
    change_outcome outcome = {0};
    if (incoming->op == &op_session)
        status = session_open(edit, &session, &error);
    else
        status = change_apply(edit, incoming->op, call_next(incoming), refusal, &outcome, &error);

    self->some_are_durable |= outcome.is_repeat;
    if (status != SHOAL_OK)
        call_fail(incoming, &error);
    else if (incoming->op == &op_session)
        call_answer(incoming, &session);
    else
        call_answer(incoming, &outcome.result);
}

static shoal_status apply_call(writer_job *job, batch *changes, shoal_error *error)
{
    change_job *self = CONTAINER_OF(job, change_job, job);
    names *owner = self->call->context;
    editor *edit = &owner->edit;
    editor_begin(edit, changes, clock_wall_ns());
    shoal_error no_space;
    const shoal_error *refusal = names_lack_space(owner, &no_space) ? &no_space : NULL;

    while (self->call->answered < self->call->count && !batch_is_full(changes)) {
        apply_item(self, edit, refusal);
        arena_clear(view_memory(edit->state));
        if (view_failure(edit->state)) {
            edit->has_met_damage = true;
            self->some_are_durable = true; /* for all we know: their answers could not be read */
            return error_copy(error, view_failure(edit->state));
        }
    }
    job->unfinished = self->call->answered < self->call->count;
    /* Those that we have not looked at yet may be repeats, and next time these will be durable. */
    self->some_are_durable |= job->unfinished;
    return SHOAL_OK;
}

static void finish_call(writer_job *job, const shoal_error *failure)
{
    change_job *self = CONTAINER_OF(job, change_job, job);
    if (failure) {
        editor_forget(&((names *)self->call->context)->edit);
        shoal_error error = *failure;
        if (self->some_are_durable)
            error.status = SHOAL_UNKNOWN_OUTCOME;
        call_abort(self->call, &error);
    } else if (!job->unfinished) {
        call_finish(self->call);
    }
}

void serve_change(void *context, call *incoming)
{
    const names *owner = context;
    if (!names_admit(owner, incoming))
        return;
    change_job *self = arena_new(&incoming->request->memory, sizeof *self);
    *self = (change_job){.job = {.apply = apply_call, .done = finish_call}, .call = incoming};
    writer_submit(owner->options.writer, &self->job);
}
