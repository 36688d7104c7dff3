#include "nodes/namenode/cluster/volume_timers.h"

#include <stdlib.h>

typedef struct volume_timer {
    int64_t due_us;
    volume *subject;
} volume_timer;

static void put(volume_timers *self, size_t position, volume_timer item)
{
    self->heap[position] = item;
    item.subject->timer_position = position;
}

/* Moves the hole at `position` to where `item` belongs, and fills it. */
static void settle(volume_timers *self, size_t position, volume_timer item)
{
    for (; position > 1 && self->heap[position / 2].due_us > item.due_us; position /= 2)
        put(self, position, self->heap[position / 2]);
    for (size_t child; (child = position * 2) <= self->count; position = child) {
        child += child < self->count && self->heap[child + 1].due_us < self->heap[child].due_us;
        if (self->heap[child].due_us >= item.due_us)
            break;
        put(self, position, self->heap[child]);
    }
    put(self, position, item);
}

void volume_timers_add(volume_timers *self, volume *subject, int64_t due_us)
{
    size_t position = subject->timer_position;
    if (position && self->heap[position].due_us <= due_us)
        return;
    if (!position)
        position = ++self->count;
    if (position >= self->capacity) {
        self->capacity = 2 * position;
        self->heap = memory_resize(self->heap, self->capacity * sizeof *self->heap);
    }
    settle(self, position, (volume_timer){due_us, subject});
}

void volume_timers_remove(volume_timers *self, volume *subject)
{
    size_t position = subject->timer_position;
    if (!position)
        return;
    subject->timer_position = 0;
    volume_timer last = self->heap[self->count--];
    if (position <= self->count)
        settle(self, position, last);
}

int64_t volume_timers_next_us(const volume_timers *self)
{
    return self->count ? self->heap[1].due_us : NEVER;
}

volume *volume_timers_take(volume_timers *self, int64_t now_us)
{
    if (volume_timers_next_us(self) > now_us)
        return NULL;
    volume *subject = self->heap[1].subject;
    volume_timers_remove(self, subject);
    return subject;
}

void volume_timers_free(volume_timers *self)
{
    free(self->heap);
    *self = (volume_timers){0};
}
