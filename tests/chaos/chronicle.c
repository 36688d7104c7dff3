#include "tests/chaos/chronicle.h"

#include "src/base/memory.h"
#include "src/base/random.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WINDOW = 24, /* of one client's requests */
    /* The search doubles with each unknown outcome, and with each request that overlaps. */
    OPEN_EVENTS = 48,
    OPEN_UNKNOWNS = 2,
    OPEN_IN_FLIGHT = 12,
    KEPT_EVENTS = CHECKER_EVENTS_MAX - 64, /* which leaves enough for the end */
    KEPT_ROOMS = 256,
    KEEP_ONE_IN = 16, /* once there are that many, so that some grow old */
    ROOMS_SHOWN = 3,
};

struct room {
    size_t number;
    buffer events;
    size_t unknowns;
    size_t in_flight;
    room *next_due;
};

struct chronicle {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    uint64_t ticks;
    uint64_t marks;
    prng random;
    buffer rooms; /* of pointers */
    room *own[CHRONICLE_CLIENTS_MAX];
    room *shared;
    room *kept[KEPT_ROOMS];
    size_t kept_count;
    room *due;
    size_t in_flight[CHRONICLE_CLIENTS_MAX];
    chronicle_tally tally;
};

static room **rooms_of(const chronicle *self)
{
    return (room **)(void *)self->rooms.data;
}

static room_event *events_of(const room *where)
{
    return (room_event *)(void *)where->events.data;
}

static size_t event_count(const room *where)
{
    return where->events.size / sizeof(room_event);
}

chronicle *chronicle_new(void)
{
    chronicle *self = memory_new(sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->ended, NULL);
    return self;
}

void chronicle_destroy(chronicle **self)
{
    for (size_t i = 0; i < (*self)->tally.rooms; i++) {
        buffer_free(&rooms_of(*self)[i]->events);
        free(rooms_of(*self)[i]);
    }
    buffer_free(&(*self)->rooms);
    free(*self);
    *self = NULL;
}

/* ---- Choosing a room ------------------------------------------------------------------------- */

static void retire(chronicle *self, room *old)
{
    if (self->kept_count < KEPT_ROOMS) {
        self->kept[self->kept_count++] = old;
        return;
    }
    if (prng_below(&self->random, KEEP_ONE_IN) == 0) {
        room **place = &self->kept[prng_below(&self->random, KEPT_ROOMS)];
        room *replaced = *place;
        *place = old;
        old = replaced;
    }
    old->next_due = self->due;
    self->due = old;
}

static bool takes_changes(const room *where)
{
    return event_count(where) < OPEN_EVENTS && where->unknowns < OPEN_UNKNOWNS &&
           where->in_flight < OPEN_IN_FLIGHT;
}

static room *open_room(chronicle *self, room **current)
{
    pthread_mutex_lock(&self->lock);
    if (!*current || !takes_changes(*current)) {
        if (*current)
            retire(self, *current);
        *current = memory_new(sizeof **current);
        (*current)->number = self->tally.rooms++;
        buffer_append(&self->rooms, bytes_at(current, sizeof *current));
    }
    room *chosen = *current;
    pthread_mutex_unlock(&self->lock);
    return chosen;
}

room *chronicle_own_room(chronicle *self, uint8_t client)
{
    return open_room(self, &self->own[client]);
}

room *chronicle_shared_room(chronicle *self)
{
    return open_room(self, &self->shared);
}

room *chronicle_kept_room(chronicle *self, uint64_t choice)
{
    pthread_mutex_lock(&self->lock);
    room *chosen = self->kept_count ? self->kept[choice % self->kept_count] : NULL;
    if (chosen && (event_count(chosen) >= KEPT_EVENTS || chosen->in_flight >= OPEN_IN_FLIGHT))
        chosen = NULL;
    pthread_mutex_unlock(&self->lock);
    return chosen;
}

room *chronicle_take_due_room(chronicle *self)
{
    pthread_mutex_lock(&self->lock);
    room *taken = self->due;
    if (taken)
        self->due = taken->next_due;
    pthread_mutex_unlock(&self->lock);
    return taken;
}

room *chronicle_room(chronicle *self, size_t number)
{
    pthread_mutex_lock(&self->lock);
    room *found = number < self->tally.rooms ? rooms_of(self)[number] : NULL;
    pthread_mutex_unlock(&self->lock);
    return found;
}

room_path room_path_of(const room *where, room_spot spot)
{
    room_path path;
    (void)snprintf(path.text, sizeof path.text, "/rooms/%zu%s", where->number,
                   room_spot_path(spot));
    return path;
}

/* ---- Recording ------------------------------------------------------------------------------- */

file_mark chronicle_new_mark(chronicle *self, size_t size)
{
    pthread_mutex_lock(&self->lock);
    uint64_t serial = ++self->marks;
    pthread_mutex_unlock(&self->lock);
    return file_mark_new(serial, size);
}

event_ticket chronicle_begin(chronicle *self, room *where, const room_event *request)
{
    pthread_mutex_lock(&self->lock);
    while (self->in_flight[request->client] == WINDOW)
        pthread_cond_wait(&self->ended, &self->lock);
    self->in_flight[request->client]++;
    self->tally.in_flight++;
    self->tally.by_act[request->act]++;
    where->in_flight++;
    event_ticket ticket = {where, event_count(where)};
    buffer_append(&where->events, bytes_at(request, sizeof *request));
    events_of(where)[ticket.index].began = ++self->ticks;
    pthread_mutex_unlock(&self->lock);
    return ticket;
}

static void count_outcome(chronicle *self, room *where, const room_event *event)
{
    self->in_flight[event->client]--;
    self->tally.in_flight--;
    self->tally.by_status[event->status]++;
    self->tally.changes += event->status == SHOAL_OK && room_event_is_change(event);
    self->tally.unanswered += !checker_is_answer(event->status);
    where->in_flight--;
    where->unknowns += event->status == SHOAL_UNKNOWN_OUTCOME;
}

void chronicle_end(chronicle *self, event_ticket ticket, const room_event *outcome,
                   const char *message)
{
    pthread_mutex_lock(&self->lock);
    room_event *event = &events_of(ticket.where)[ticket.index];
    if (event->completions++ == 0) {
        uint64_t began = event->began;
        *event = *outcome;
        event->began = began;
        event->ended = ++self->ticks;
        event->completions = 1;
        count_outcome(self, ticket.where, event);
    }
    checker_verdict verdict = checker_judge_alone(event);
    pthread_cond_broadcast(&self->ended);
    pthread_mutex_unlock(&self->lock);
    /* Now, so that it stands next to the fault that caused it. */
    if (verdict != VERDICT_GOOD)
        printf("%s: %s: %s %s\n", room_path_of(ticket.where, outcome->spot).text,
               checker_explain(verdict), shoal_status_name(outcome->status), message);
}

/* ---- Judging --------------------------------------------------------------------------------- */

chronicle_tally chronicle_so_far(chronicle *self)
{
    pthread_mutex_lock(&self->lock);
    chronicle_tally tally = self->tally;
    pthread_mutex_unlock(&self->lock);
    return tally;
}

static void show_event(const room_event *event)
{
    printf("  %8" PRIu64 " to %8" PRIu64 "  client %u  %s %s", event->began, event->ended,
           event->client, room_act_name(event->act), room_spot_path(event->spot));
    if (event->act == ACT_RENAME)
        printf(" %s", room_spot_path(event->to));
    printf("%s: %s", event->overwrite ? " overwriting" : "", shoal_status_name(event->status));
    if (event->mark)
        printf(" %" PRIx64, event->mark);
    for (room_spot file = 0; file < ROOM_FILES; file++) {
        if (event->listed.files[file])
            printf(" %s=%" PRIx64, room_spot_path(file), event->listed.files[file]);
    }
    printf("\n");
}

size_t chronicle_judge(chronicle *self)
{
    size_t bad = 0;
    for (size_t i = 0; i < self->tally.rooms; i++) {
        const room *where = rooms_of(self)[i];
        checker_verdict verdict = checker_judge(events_of(where), event_count(where));
        if (verdict == VERDICT_GOOD || ++bad > ROOMS_SHOWN)
            continue;
        printf("%s: %s\n", room_path_of(where, SPOT_ROOM).text, checker_explain(verdict));
        for (size_t j = 0; j < event_count(where); j++)
            show_event(&events_of(where)[j]);
    }
    return bad;
}
