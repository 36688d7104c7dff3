#include "broker/zeromq/submitter.h"

#include "src/base/clock.h"
#include "src/base/table.h"
#include "src/net/loop_thread.h"

#include <stdatomic.h>

enum {
    COUNTERS = 1024,
    CLOSE_WAIT_MS = 2000,
    /* Nothing tells us when a peer reads, so lines that lack room to reply are tried on a timer. */
    RETRY_MIN_US = 1000,
    RETRY_MAX_US = 32000,
};

typedef TAILQ_HEAD(ticket_list, ticket) ticket_list;
typedef TAILQ_HEAD(line_list, line) line_list;

/* The waiting tickets of one connection. It exists only while it has some. */
typedef struct line {
    uint64_t connection;
    table_entry entry;
    ticket_list begun; /* of requests that already have their place in the order */
    ticket_list fresh;
    line_list *list; /* the submitter's `ready` or `parked` */
    TAILQ_ENTRY(line) link;
} line;

struct submitter {
    shoal *client; /* NULL once it is closed */
    loop *events;
    loop_thread thread;

    /* Tickets that wait, by a hash of their connection: zero proves that there is no line to join.
     * Connections that share a counter only lose the short cut. */
    atomic_uint waiting[COUNTERS];
    atomic_bool full; /* a line waits for libshoal, so newcomers must not take the next room */
    atomic_bool pump_posted;
    task pump;

    /* The submitter's thread's own. */
    table lines;
    line_list ready;
    line_list parked; /* for lack of room to reply */
    loop_timer retry;
    int64_t retry_us;
};

static void pump(task *work);

static atomic_uint *waiting_count(const ticket *self)
{
    return &self->submitter->waiting[self->origin->connection % COUNTERS];
}

static void request_pump(submitter *self)
{
    if (!atomic_exchange(&self->pump_posted, true))
        loop_post(self->events, &self->pump, pump);
}

/* ---- One ticket ------------------------------------------------------------------------------ */

static void finish(ticket *self, shoal_status status, const char *message)
{
    /* Only our own shutdown cancels, and a client should take that as it takes our absence. */
    if (status == SHOAL_CANCELLED) {
        status = SHOAL_UNAVAILABLE;
        message = "the broker is stopping";
    }
    self->done(self, &(shoal_result){.status = status, .message = message});
}

static void on_result(void *context, const shoal_result *result)
{
    ticket *self = context;
    submitter *owner = self->submitter;
    if (result->status == SHOAL_CANCELLED)
        finish(self, result->status, result->message);
    else
        self->done(self, result);
    if (atomic_load(&owner->full))
        request_pump(owner);
}

typedef enum { PASSED, NO_ROOM_TO_REPLY, LIBRARY_FULL } attempt;

/* After PASSED the ticket is no longer ours: it has been finished, or libshoal will finish it. */
static attempt try_to_pass(ticket *self, int64_t now_us)
{
    bool nobody_will_read = self->reply_bytes > 0 && request_is_abandoned(self->origin);
    if (!self->submitter->client || nobody_will_read) {
        finish(self, SHOAL_CANCELLED, "");
        return PASSED;
    }
    if (self->reply_bytes > 0) {
        if (!request_reserve(self->origin, self->reply_bytes))
            return NO_ROOM_TO_REPLY;
        self->reply_bytes = 0;
        self->begun = true;
    }
    if (!self->call.op) {
        finish(self, SHOAL_OK, "");
        return PASSED;
    }

    self->call.timeout_ms = (uint32_t)MAX(1, howmany(self->deadline_us - now_us, US_PER_MS));
    self->call.scope = self->origin->connection;
    self->call.callback = on_result;
    self->call.context = self;
    shoal_error error;
    shoal_status status = shoal_submit(self->submitter->client, &self->call, NULL, &error);
    if (status == SHOAL_BUSY)
        return LIBRARY_FULL;
    if (status != SHOAL_OK)
        finish(self, status, error.message);
    return PASSED;
}

/* ---- Lines ----------------------------------------------------------------------------------- */

static ticket_list *list_for(line *self, const ticket *entry)
{
    return entry->begun ? &self->begun : &self->fresh;
}

static ticket *line_first(const line *self)
{
    return TAILQ_FIRST(TAILQ_EMPTY(&self->begun) ? &self->fresh : &self->begun);
}

static void line_move(line *self, line_list *to)
{
    TAILQ_REMOVE(self->list, self, link);
    TAILQ_INSERT_TAIL(to, self, link);
    self->list = to;
}

static line *line_of(submitter *self, uint64_t connection)
{
    table_entry *found = table_find(&self->lines, table_key(&connection));
    if (found)
        return CONTAINER_OF(found, line, entry);
    line *made = memory_new(sizeof *made);
    made->connection = connection;
    made->list = &self->ready;
    TAILQ_INIT(&made->begun);
    TAILQ_INIT(&made->fresh);
    TAILQ_INSERT_TAIL(&self->ready, made, link);
    table_add(&self->lines, &made->entry, table_key(&made->connection));
    return made;
}

/* Frees the line if it is empty, and says whether it was. */
static bool line_end_if_empty(submitter *self, line *queue)
{
    if (line_first(queue))
        return false;
    TAILQ_REMOVE(queue->list, queue, link);
    table_remove(&self->lines, &queue->entry);
    free(queue);
    return true;
}

static void line_take(ticket *entry)
{
    TAILQ_REMOVE(list_for(entry->line, entry), entry, link);
    loop_timer_stop(entry->submitter->events, &entry->timer);
}

static void turn_away(ticket *entry, shoal_status status, const char *message)
{
    line_take(entry);
    line_end_if_empty(entry->submitter, entry->line);
    atomic_fetch_sub(waiting_count(entry), 1);
    finish(entry, status, message);
}

static void on_deadline(loop_timer *timer)
{
    ticket *entry = CONTAINER_OF(timer, ticket, timer);
    turn_away(entry, SHOAL_TIMEOUT,
              entry->line->list == &entry->submitter->parked
                  ? "timed out in the broker, waiting for earlier replies to be read"
                  : "timed out in the broker, behind other requests");
}

static void line_add(ticket *entry, bool at_head)
{
    ticket_list *list = list_for(entry->line, entry);
    if (at_head)
        TAILQ_INSERT_HEAD(list, entry, link);
    else
        TAILQ_INSERT_TAIL(list, entry, link);
    loop_timer_start(entry->submitter->events, &entry->timer, entry->deadline_us, on_deadline);
}

/* ---- Taking turns ---------------------------------------------------------------------------- */

static void on_retry(loop_timer *timer)
{
    submitter *self = CONTAINER_OF(timer, submitter, retry);
    self->retry_us = MIN(self->retry_us * 2, RETRY_MAX_US);
    while (!TAILQ_EMPTY(&self->parked))
        line_move(TAILQ_FIRST(&self->parked), &self->ready);
    request_pump(self);
}

/* Gives a line its turn. False if libshoal is full, which leaves it first for the next room. */
static bool take_turn(submitter *self, line *queue)
{
    ticket *entry = line_first(queue);
    atomic_uint *count = waiting_count(entry);
    bool needed_room = entry->reply_bytes > 0;
    line_take(entry);
    attempt outcome = try_to_pass(entry, loop_now_us(self->events));
    if (outcome != PASSED) {
        line_add(entry, true);
        if (outcome == NO_ROOM_TO_REPLY)
            line_move(queue, &self->parked);
        return outcome != LIBRARY_FULL;
    }
    /* Only now, or the connection's next ticket could take the short cut and overtake this one. */
    atomic_fetch_sub(count, 1);
    if (needed_room)
        self->retry_us = RETRY_MIN_US;
    if (!line_end_if_empty(self, queue))
        line_move(queue, &self->ready);
    return true;
}

static void pump(task *work)
{
    submitter *self = CONTAINER_OF(work, submitter, pump);
    atomic_store(&self->pump_posted, false);
    while (!TAILQ_EMPTY(&self->ready)) {
        /* After raising the flag, try once more: a request that ended just before did not see it.
         */
        if (!take_turn(self, TAILQ_FIRST(&self->ready)) && atomic_exchange(&self->full, true))
            break;
    }
    if (TAILQ_EMPTY(&self->ready))
        atomic_store(&self->full, false);

    int64_t due_us = loop_now_us(self->events) + self->retry_us;
    if (!TAILQ_EMPTY(&self->parked) &&
        (!loop_timer_running(&self->retry) || self->retry.due_us > due_us))
        loop_timer_start(self->events, &self->retry, due_us, on_retry);
}

static void on_arrival(task *work)
{
    ticket *entry = CONTAINER_OF(work, ticket, arrival);
    submitter *self = entry->submitter;
    entry->line = line_of(self, entry->origin->connection);
    /* A call that has begun holds room to reply, which the rest of its line may be waiting for. */
    line_add(entry, entry->begun && entry->call.op);
    if (line_first(entry->line) == entry) {
        line_move(entry->line, &self->ready);
        request_pump(self);
    }
}

void submitter_submit(submitter *self, ticket *entry)
{
    entry->submitter = self;
    entry->begun = !entry->call.op || entry->call.op == SHOAL_READ;
    bool nobody_waits = !atomic_load(&self->full) && atomic_load(waiting_count(entry)) == 0;
    bool may_try = nobody_waits || entry->call.op == SHOAL_READ || !self->client;
    if (may_try && try_to_pass(entry, clock_now_us()) == PASSED)
        return;
    atomic_fetch_add(waiting_count(entry), 1);
    loop_post(self->events, &entry->arrival, on_arrival);
}

/* ---- Life ------------------------------------------------------------------------------------ */

shoal_status submitter_start(shoal *client, submitter **out, shoal_error *error)
{
    submitter *self = memory_new(sizeof *self);
    self->client = client;
    self->retry_us = RETRY_MIN_US;
    TAILQ_INIT(&self->ready);
    TAILQ_INIT(&self->parked);
    shoal_status status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = loop_thread_start(&self->thread, "submitter", self->events, error);
    if (status != SHOAL_OK) {
        loop_destroy(&self->events);
        shoal_close(&client, 0, NULL);
        free(self);
        return status;
    }
    *out = self;
    return SHOAL_OK;
}

void submitter_destroy(submitter **self)
{
    submitter *ending = *self;
    if (!ending)
        return;
    loop_thread_stop(&ending->thread);

    /* Callbacks still submit while the client closes, so the submitter keeps its pointer until
     * then. */
    shoal *client = ending->client;
    shoal_close(&client, CLOSE_WAIT_MS, NULL);
    ending->client = NULL;

    loop_drain(ending->events);
    for (table_entry *first; (first = table_first(&ending->lines));)
        turn_away(line_first(CONTAINER_OF(first, line, entry)), SHOAL_CANCELLED, "");
    loop_timer_stop(ending->events, &ending->retry);
    loop_destroy(&ending->events);
    free(ending);
    *self = NULL;
}
