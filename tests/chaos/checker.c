/* The search is Wing and Gong's, with a memory of the dead ends that it has been in. */
#include "tests/chaos/checker.h"

#include "src/base/arena.h"
#include "src/base/table.h"

#include <assert.h>
#include <stdlib.h>

enum {
    SET_WORDS = CHECKER_EVENTS_MAX / 64,
    POSITIONS_MAX = 2000000,
    ARENA_BLOCK_BYTES = 1 << 16,
    /* Code, stacks, connections, and the NameNode's three write buffers of 16 MiB. */
    FIXED_BYTES = 96 << 20,
    QUEUES = 3, /* requests, replies and forwarded writes */
};

typedef struct {
    uint64_t words[SET_WORDS];
} event_set;

/* Dropping one rule at a time shows which promise a bad history broke. */
typedef struct {
    bool any_client_order;
    bool failures_may_apply;
} leniency;

typedef struct {
    event_set settled; /* put in the order, or left out for good */
    room_state state;
} position;

typedef struct {
    table_entry entry;
    position at;
} visit;

typedef struct {
    const room_event *events;
    size_t count;
    event_set required;                      /* those that got an answer */
    event_set optional;                      /* changes that may have been applied */
    event_set follows[CHECKER_EVENTS_MAX];   /* for each, the required ones that come before it */
    event_set overtakes[CHECKER_EVENTS_MAX]; /* and the optional ones that cannot come after it */
    table visited;
    arena memory;
} search;

static void set_add(event_set *set, size_t index)
{
    set->words[index / 64] |= UINT64_C(1) << index % 64;
}

static bool set_has(const event_set *set, size_t index)
{
    return set->words[index / 64] >> index % 64 & 1;
}

static bool set_covers(const event_set *set, const event_set *part)
{
    for (size_t i = 0; i < SET_WORDS; i++) {
        if (part->words[i] & ~set->words[i])
            return false;
    }
    return true;
}

static void set_join(event_set *set, const event_set *more)
{
    for (size_t i = 0; i < SET_WORDS; i++)
        set->words[i] |= more->words[i];
}

bool checker_is_answer(shoal_status status)
{
    return status == SHOAL_OK || status == SHOAL_NOT_FOUND || status == SHOAL_EXISTS ||
           status == SHOAL_NOT_EMPTY;
}

/* ---- The search ------------------------------------------------------------------------------ */

static void relate(search *self, size_t earlier, size_t later, leniency allowed)
{
    const room_event *first = &self->events[earlier];
    const room_event *second = &self->events[later];
    bool in_turn = !allowed.any_client_order && first->client == second->client &&
                   room_events_meet(first, second) &&
                   (room_event_is_change(first) || room_event_is_change(second));
    if (set_has(&self->required, earlier)) {
        if (in_turn || first->ended < second->began)
            set_add(&self->follows[later], earlier);
    } else if (in_turn && room_event_is_change(second)) {
        set_add(&self->overtakes[later], earlier);
    }
}

static void prepare(search *self, leniency allowed)
{
    for (size_t i = 0; i < self->count; i++) {
        const room_event *event = &self->events[i];
        if (checker_is_answer(event->status))
            set_add(&self->required, i);
        else if (event->status == SHOAL_UNKNOWN_OUTCOME ||
                 (allowed.failures_may_apply && room_event_is_change(event)))
            set_add(&self->optional, i);
        for (size_t earlier = 0; earlier < i; earlier++)
            relate(self, earlier, i, allowed);
    }
}

/* Moves `at` past the event, if it can be next. */
static bool step(const search *self, size_t index, position *at)
{
    const room_event *event = &self->events[index];
    shoal_status status = room_apply(&at->state, event);
    if (status != (set_has(&self->required, index) ? event->status : SHOAL_OK))
        return false;
    set_add(&at->settled, index);
    if (status != SHOAL_OK)
        return true;
    set_join(&at->settled, &self->overtakes[index]);
    return room_shows(&at->state, event);
}

static bool is_new(search *self, const position *at)
{
    if (table_count(&self->visited) == POSITIONS_MAX ||
        table_find(&self->visited, bytes_at(at, sizeof *at)))
        return false;
    visit *fresh = arena_new(&self->memory, sizeof *fresh);
    fresh->at = *at;
    table_add(&self->visited, &fresh->entry, bytes_at(&fresh->at, sizeof fresh->at));
    return true;
}

static bool can_finish(search *self, const position *at);

static bool can_finish_with_one_of(search *self, const position *at, const event_set *choices)
{
    for (size_t i = 0; i < self->count; i++) {
        if (!set_has(choices, i) || set_has(&at->settled, i) ||
            !set_covers(&at->settled, &self->follows[i]))
            continue;
        position next = *at;
        if (step(self, i, &next) && can_finish(self, &next))
            return true;
    }
    return false;
}

static bool can_finish(search *self, const position *at)
{
    if (set_covers(&at->settled, &self->required))
        return true;
    return is_new(self, at) && (can_finish_with_one_of(self, at, &self->required) ||
                                can_finish_with_one_of(self, at, &self->optional));
}

/* VERDICT_GOOD, VERDICT_LOST or VERDICT_UNDECIDED. */
static checker_verdict find_order(const room_event *events, size_t count, leniency allowed)
{
    search *self = memory_new(sizeof *self);
    self->events = events;
    self->count = count;
    arena_init(&self->memory, ARENA_BLOCK_BYTES);
    prepare(self, allowed);
    checker_verdict verdict = VERDICT_GOOD;
    if (!can_finish(self, &(position){0}))
        verdict = table_count(&self->visited) == POSITIONS_MAX ? VERDICT_UNDECIDED : VERDICT_LOST;
    for (table_entry *entry; (entry = table_first(&self->visited));)
        table_remove(&self->visited, entry);
    arena_free(&self->memory);
    free(self);
    return verdict;
}

/* ---- Verdicts -------------------------------------------------------------------------------- */

static bool is_honest_failure(const room_event *event)
{
    shoal_status status = event->status;
    if (status == SHOAL_UNAVAILABLE || status == SHOAL_TIMEOUT || status == SHOAL_CANCELLED)
        return true;
    /* A get is overtaken if its version is replaced and reclaimed while it waits for a DataNode. */
    return room_event_is_change(event) ? status == SHOAL_UNKNOWN_OUTCOME
                                       : event->act == ACT_GET && status == SHOAL_CHANGED;
}

checker_verdict checker_judge_alone(const room_event *event)
{
    if (event->completions != 1)
        return VERDICT_NOT_ONCE;
    if (event->partial)
        return VERDICT_PARTIAL;
    if (event->garbled)
        return VERDICT_GARBLED;
    if (event->status == SHOAL_CORRUPT)
        return VERDICT_DESTROYED;
    return checker_is_answer(event->status) || is_honest_failure(event) ? VERDICT_GOOD
                                                                        : VERDICT_STRANGE_STATUS;
}

checker_verdict checker_judge(const room_event *events, size_t count)
{
    assert(count <= CHECKER_EVENTS_MAX);
    checker_verdict verdict = VERDICT_GOOD;
    for (size_t i = 0; i < count && verdict == VERDICT_GOOD; i++)
        verdict = checker_judge_alone(&events[i]);
    if (verdict == VERDICT_GOOD)
        verdict = find_order(events, count, (leniency){0});
    if (verdict != VERDICT_LOST)
        return verdict;
    if (find_order(events, count, (leniency){.any_client_order = true}) == VERDICT_GOOD)
        return VERDICT_OUT_OF_ORDER;
    if (find_order(events, count, (leniency){.failures_may_apply = true}) == VERDICT_GOOD)
        return VERDICT_FAILURE_APPLIED;
    return VERDICT_LOST;
}

const char *checker_explain(checker_verdict verdict)
{
    static const char *const sentences[] = {
        [VERDICT_GOOD] = "every promise was kept",
        [VERDICT_LOST] = "promise 1, 3 or 4: a change was lost, not seen, or applied twice",
        [VERDICT_GARBLED] = "promise 2: a read gave something other than what was stored",
        [VERDICT_PARTIAL] = "promise 3: a file appeared with the wrong size",
        [VERDICT_NOT_ONCE] = "promise 4: a request did not complete exactly once",
        [VERDICT_FAILURE_APPLIED] = "promise 4: a change that failed was applied",
        [VERDICT_STRANGE_STATUS] = "promise 4: a request ended with a status that has no cause",
        [VERDICT_OUT_OF_ORDER] = "promise 5: a client's requests took effect out of order",
        [VERDICT_DESTROYED] = "promise 1 or 8: no copy is left of a file's bytes",
        [VERDICT_UNDECIDED] = "the checker gave up: there are too many orders to try",
    };
    return sentences[verdict];
}

uint64_t checker_memory_limit(memory_use use)
{
    return FIXED_BYTES + QUEUES * use.queue_bytes + use.cache_bytes;
}

bool checker_memory_is_bounded(memory_use use)
{
    return use.peak_bytes <= checker_memory_limit(use);
}
