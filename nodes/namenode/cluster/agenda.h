/* The volumes that wait for a time, soonest first: a binary heap. Zero is an empty agenda. */
#pragma once

#include "nodes/namenode/cluster/model.h"

typedef struct {
    struct appointment *heap; /* from index 1 */
    size_t count;
    size_t capacity;
} agenda;

/* Sets the volume's time, unless it already has an earlier one. */
void agenda_add(agenda *self, volume *subject, int64_t due_us);

/* Accepts a volume that is not there. */
void agenda_remove(agenda *self, volume *subject);

/* NEVER if it is empty. */
int64_t agenda_next_us(const agenda *self);

/* Removes and returns a volume whose time has come, or NULL. */
volume *agenda_take(agenda *self, int64_t now_us);

void agenda_free(agenda *self);
