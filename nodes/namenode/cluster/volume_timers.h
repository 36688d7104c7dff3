/* The volumes that wait for a time, soonest first: a binary heap. Zero is an empty one. */
#pragma once

#include "nodes/namenode/cluster/model.h"

typedef struct {
    struct volume_timer *heap; /* from index 1 */
    size_t count;
    size_t capacity;
} volume_timers;

/* Sets the volume's time, unless it already has an earlier one. */
void volume_timers_add(volume_timers *self, volume *subject, int64_t due_us);

/* Accepts a volume that is not there. */
void volume_timers_remove(volume_timers *self, volume *subject);

/* NEVER if it is empty. */
int64_t volume_timers_next_us(const volume_timers *self);

/* Removes and returns a volume whose time has come, or NULL. */
volume *volume_timers_take(volume_timers *self, int64_t now_us);

void volume_timers_free(volume_timers *self);
