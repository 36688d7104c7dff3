#include "nodes/namenode/cluster/agenda.h"

#include <stdlib.h>

typedef struct appointment {
    int64_t due_us;
    volume *subject;
} appointment;

static void put(agenda *self, size_t position, appointment item)
{
    self->heap[position] = item;
    item.subject->agenda_position = position;
}

/* Moves the hole at `position` to where `item` belongs, and fills it. */
static void settle(agenda *self, size_t position, appointment item)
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

void agenda_add(agenda *self, volume *subject, int64_t due_us)
{
    size_t position = subject->agenda_position;
    if (position && self->heap[position].due_us <= due_us)
        return;
    if (!position)
        position = ++self->count;
    if (position >= self->capacity) {
        self->capacity = 2 * position;
        self->heap = memory_resize(self->heap, self->capacity * sizeof *self->heap);
    }
    settle(self, position, (appointment){due_us, subject});
}

void agenda_remove(agenda *self, volume *subject)
{
    size_t position = subject->agenda_position;
    if (!position)
        return;
    subject->agenda_position = 0;
    appointment last = self->heap[self->count--];
    if (position <= self->count)
        settle(self, position, last);
}

int64_t agenda_next_us(const agenda *self)
{
    return self->count ? self->heap[1].due_us : NEVER;
}

volume *agenda_take(agenda *self, int64_t now_us)
{
    if (agenda_next_us(self) > now_us)
        return NULL;
    volume *subject = self->heap[1].subject;
    agenda_remove(self, subject);
    return subject;
}

void agenda_free(agenda *self)
{
    free(self->heap);
    *self = (agenda){0};
}
