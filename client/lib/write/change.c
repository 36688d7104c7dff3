#include "client/lib/write/change.h"

#include "client/lib/client.h"
#include "src/base/clock.h"

#include <stdlib.h>

static void dispatch(pending_change *self);

static change_log *log_of(const pending_change *self)
{
    return &self->owner->client->changes;
}

/* ---- The session ----------------------------------------------------------------------------- */

static bool session_wanted(query *opening)
{
    return !TAILQ_EMPTY(&CONTAINER_OF(opening, change_log, opening)->waiting);
}

void change_log_init(change_log *self, shoal *client)
{
    *self = (change_log){.client = client, .opening.before_repeat = session_wanted};
    TAILQ_INIT(&self->waiting);
    TAILQ_INIT(&self->unfinished);
}

void change_log_free(change_log *self)
{
    query_stop(&self->opening);
}

static void on_session(query *opening, const void *result, const shoal_error *error)
{
    change_log *self = CONTAINER_OF(opening, change_log, opening);
    const session_result *opened = result;
    if (opened) {
        self->session = opened->session;
        self->idle_us = (int64_t)MIN(opened->idle_ms, UINT32_MAX) * US_PER_MS;
        self->used_us = loop_now_us(self->client->events);
    }
    for (change_mark *mark; (mark = TAILQ_FIRST(&self->waiting));) {
        pending_change *next = CONTAINER_OF(mark, pending_change, mark);
        TAILQ_REMOVE(&self->waiting, mark, link);
        next->state = CHANGE_IDLE;
        if (opened)
            dispatch(next);
        else
            next->done(next, NULL, error);
    }
}

void change_log_prepare(change_log *self)
{
    /* If a change meets an expired session after a lost reply, nobody can tell what became of it.
     * So an idle session is left early, unless it is needed to fence off an abandoned change. */
    if (TAILQ_EMPTY(&self->unfinished) && self->unfenced == 0 &&
        loop_now_us(self->client->events) - self->used_us > self->idle_us / 2)
        self->session = 0;
    if (self->session == 0 && !self->opening.active)
        query_send(&self->opening, self->client, &op_session, NULL, on_session);
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static void take_number(pending_change *self)
{
    change_log *log = log_of(self);
    self->mark.number = ++log->last_number;
    TAILQ_INSERT_TAIL(&log->unfinished, &self->mark, link);
    self->state = CHANGE_SENT;
    self->sent_us = loop_now_us(log->client->events);
    self->item.stamp.number = self->mark.number;
    self->item.stamp.floor = TAILQ_FIRST(&log->unfinished)->number;
}

/* Raises the floor past the abandoned changes at the front. Only now may their successors go: they
 * will carry a floor that makes the NameNode refuse a delayed copy. */
static void raise_floor(change_log *self)
{
    change_marks passed = TAILQ_HEAD_INITIALIZER(passed);
    for (change_mark *mark; (mark = TAILQ_FIRST(&self->unfinished)) && mark->abandoned;) {
        TAILQ_REMOVE(&self->unfinished, mark, link);
        TAILQ_INSERT_TAIL(&passed, mark, link);
    }
    for (change_mark *mark = TAILQ_FIRST(&passed), *next; mark; mark = next) {
        next = TAILQ_NEXT(mark, link);
        path_locks_drop(&self->client->locks, mark->holds);
        free(mark);
    }
}

static void give_up_number(pending_change *self, bool abandoned)
{
    change_log *log = log_of(self);
    if (abandoned) {
        change_mark *left = memory_new(sizeof *left);
        left->number = self->mark.number;
        left->abandoned = true;
        left->holds = path_claim_detach(&self->owner->claim);
        TAILQ_INSERT_BEFORE(&self->mark, left, link);
        log->unfenced = MAX(log->unfenced, left->number);
    }
    TAILQ_REMOVE(&log->unfinished, &self->mark, link);
    self->state = CHANGE_IDLE;
    raise_floor(log);
}

/* A change that was certainly not applied goes again as a new one, since its number might only
 * bring the same refusal back from the NameNode's memory. */
static bool renumber(query *repeated)
{
    pending_change *self = CONTAINER_OF(repeated, pending_change, query);
    if (!repeated->in_doubt) {
        give_up_number(self, false);
        take_number(self);
    }
    return true;
}

/* ---- Sending --------------------------------------------------------------------------------- */

/* Whether the NameNode says this only after it has looked for an earlier copy of the change. Any
 * other failure may be that of a whole message or batch. */
static bool covers_earlier_copies(shoal_status status)
{
    return status == SHOAL_NOT_FOUND || status == SHOAL_EXISTS || status == SHOAL_NOT_A_DIRECTORY ||
           status == SHOAL_IS_A_DIRECTORY || status == SHOAL_NOT_EMPTY || status == SHOAL_CHANGED ||
           status == STATUS_SEALED;
}

static void make_unknown(shoal_error *why)
{
    why->status = SHOAL_UNKNOWN_OUTCOME;
    error_prefix(why, "the change may or may not have been applied");
}

static void on_answer(query *answered, const void *result, const shoal_error *error)
{
    pending_change *self = CONTAINER_OF(answered, pending_change, query);
    change_log *log = log_of(self);
    bool expired = error && error->status == STATUS_EXPIRED;
    if (expired && log->session == self->item.stamp.session)
        log->session = 0;
    if (!error) {
        log->used_us = MAX(log->used_us, self->sent_us);
        if (self->item.stamp.floor > log->unfenced)
            log->unfenced = 0;
    }

    bool unknown = error && answered->in_doubt && !covers_earlier_copies(error->status);
    give_up_number(self, unknown);
    if (unknown) {
        shoal_error why = *error;
        make_unknown(&why);
        self->done(self, NULL, &why);
    } else if (expired) {
        dispatch(self);
    } else {
        self->done(self, result, error);
    }
}

static void dispatch(pending_change *self)
{
    change_log *log = log_of(self);
    change_log_prepare(log);
    if (log->session == 0) {
        self->state = CHANGE_NEEDS_SESSION;
        TAILQ_INSERT_TAIL(&log->waiting, &self->mark, link);
        return;
    }
    self->item.stamp.session = log->session;
    take_number(self);
    self->query.before_repeat = renumber;
    query_send(&self->query, log->client, self->op, &self->item, on_answer);
}

void change_send(pending_change *self, job *owner, const operation *op, bytes token,
                 change_callback *done)
{
    self->owner = owner;
    self->op = op;
    self->done = done;
    self->item.stamp.token = token;
    dispatch(self);
}

void change_stop(pending_change *self)
{
    if (self->state == CHANGE_NEEDS_SESSION) {
        TAILQ_REMOVE(&log_of(self)->waiting, &self->mark, link);
        self->state = CHANGE_IDLE;
    } else if (self->state == CHANGE_SENT) {
        query_stop(&self->query);
        give_up_number(self, self->query.in_doubt);
    }
}

void change_interrupt(pending_change *self, shoal_error *why)
{
    if (self->state == CHANGE_IDLE)
        return;
    bool sent = self->state == CHANGE_SENT;
    query_explain(sent ? &self->query : &log_of(self)->opening, why);
    change_stop(self);
    if (sent && self->query.in_doubt)
        make_unknown(why);
}
