/* The history of every room, kept outside the cluster. Any thread may add to it. */
#pragma once

#include "tests/chaos/checker.h"

enum { CHRONICLE_CLIENTS_MAX = 8 };

typedef struct chronicle chronicle;
typedef struct room room;

typedef struct {
    char text[48];
} room_path;

/* Where an event is, for ending it. */
typedef struct {
    room *where;
    size_t index;
} event_ticket;

chronicle *chronicle_new(void);
void chronicle_destroy(chronicle **self);

/* ---- Choosing a room. Rooms last as long as the chronicle. ----------------------------------- */

/* Rooms take changes until they have a short history. A few hundred are then kept as they are, for
 * faults to work on, and the others are due for removal. */
room *chronicle_own_room(chronicle *self, uint8_t client);
room *chronicle_shared_room(chronicle *self);
room *chronicle_kept_room(chronicle *self, uint64_t choice); /* or NULL */
room *chronicle_take_due_room(chronicle *self);              /* or NULL */

/* All of them, from 0. NULL past the end. */
room *chronicle_room(chronicle *self, size_t number);

room_path room_path_of(const room *where, room_spot spot);

/* ---- Recording ------------------------------------------------------------------------------- */

file_mark chronicle_new_mark(chronicle *self, size_t size);

/* Call it just before submitting. It first waits until the client has few enough in flight. */
event_ticket chronicle_begin(chronicle *self, room *where, const room_event *request);

/* Call it for each completion. `outcome` is the request with its results filled in. */
void chronicle_end(chronicle *self, event_ticket ticket, const room_event *outcome,
                   const char *message);

/* ---- Judging --------------------------------------------------------------------------------- */

typedef struct {
    uint64_t in_flight;
    uint64_t by_act[ACT_COUNT];
    uint64_t by_status[SHOAL_IO + 1];
    uint64_t changes; /* acknowledged */
    uint64_t unanswered;
    uint64_t rooms;
} chronicle_tally;

chronicle_tally chronicle_so_far(chronicle *self);

/* Prints the first few rooms with bad histories, and gives the number of them all. */
size_t chronicle_judge(chronicle *self);
