#include "nodes/namenode/names/chore.h"

static const wire_field chore_fields[] = {
    WIRE_FIELD(chore, kind, WIRE_U32),
    WIRE_FIELD(chore, id, WIRE_BINARY),
    WIRE_FIELD(chore, number, WIRE_U64),
    WIRE_NESTED(chore, runs, WIRE_LIST, &run_schema),
};
static const wire_schema chore_schema = WIRE_SCHEMA(chore, chore_fields);

static queue_position *head_of(counters *all, chore_queue queue)
{
    if (queue == QUEUE_TRASH)
        return &all->trash_head;
    return queue == QUEUE_GARBAGE ? &all->garbage_head : &all->expiry_head;
}

static bytes chore_key(store_key *key, chore_queue queue, queue_position position)
{
    key_for_number(key, (key_letter)queue, position.time_ms);
    return key_add_number(key, position.sequence);
}

void chore_update(editor *edit, chore_queue queue, const chore *self)
{
    store_key key;
    editor_put(edit, chore_key(&key, queue, self->position), &chore_schema, self);
}

void chore_remove(editor *edit, chore_queue queue, const chore *self)
{
    store_key key;
    batch_delete(edit->changes, chore_key(&key, queue, self->position));
}

void chore_add(editor *edit, chore_queue queue, uint64_t time_ms, chore work)
{
    counters *all = counters_edit(edit->changes);
    work.position = (queue_position){time_ms, ++all->chores};
    if (time_ms < head_of(all, queue)->time_ms) /* the clock has been set back */
        *head_of(all, queue) = work.position;
    chore_update(edit, queue, &work);
}

void chores_start_at(editor *edit, chore_queue queue, const chore *first)
{
    *head_of(counters_edit(edit->changes), queue) = first->position;
}

typedef struct {
    view *state;
    uint64_t until_ms;
    size_t limit;
    chore_list found;
} due_scan;

static bool take_if_due(void *context, bytes key, bytes value)
{
    due_scan *scan = context;
    queue_position position = {key_last_number(key, 1), key_last_number(key, 0)};
    if (position.time_ms > scan->until_ms)
        return false;
    chore *next = &scan->found.items[scan->found.count];
    arena *memory = view_memory(scan->state);
    if (wire_decode(arena_copy(memory, value), &chore_schema, memory, next, NULL) != SHOAL_OK)
        *next = (chore){.kind = CHORE_KINDS};
    next->position = position;
    return ++scan->found.count < scan->limit;
}

chore_list chores_due(view *state, chore_queue queue, uint64_t until_ms, size_t limit)
{
    due_scan scan = {state, until_ms, limit,
                     .found.items = arena_new(view_memory(state), limit * sizeof(chore))};
    counters all = counters_read(state);
    store_key key;
    bytes from = chore_key(&key, queue, *head_of(&all, queue));
    view_scan(state, bytes_slice(from, 0, 1), from, take_if_due, &scan, NULL);
    return scan.found;
}
