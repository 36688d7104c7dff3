#include "nodes/namenode/names/names_private.h"

#include "nodes/namenode/names/listing.h"
#include "nodes/namenode/names/pieces.h"

enum {
    PROCESSOR_BYTES_MAX = 64 << 10, /* a longer message would keep other connections waiting */
    UNRESERVED_BYTES_MAX = 16 << 10,
};

typedef union {
    lookup_result lookup;
    layout_result layout;
    list_result list;
} read_result;

typedef shoal_status read_function(const tree *from, const operation *op, const void *item,
                                   reply_size *room, read_result *out, shoal_error *error);

static shoal_status read_lookup(const tree *from, const operation *op, const void *item,
                                reply_size *room, read_result *out, shoal_error *error)
{
    (void)op;
    place where;
    shoal_status status = tree_find(from, ((const lookup_item *)item)->path, &where, error);
    if (status != SHOAL_OK)
        return status;
    out->lookup = (lookup_result){entry_describe(from->state, &where.entry), where.entry.runs};
    reply_size size = reply_size_of_entry((bytes){0}, &out->lookup.info, out->lookup.runs);
    return reply_room_take(room, size) ? SHOAL_OK : reply_is_full(error);
}

static shoal_status read_layout(const tree *from, const operation *op, const void *item,
                                reply_size *room, read_result *out, shoal_error *error)
{
    (void)op;
    shoal_status status = version_layout(from->state, item, &out->layout, error);
    if (status == SHOAL_OK && !reply_room_take(room, reply_size_of_runs(out->layout.runs)))
        return reply_is_full(error);
    return status;
}

static shoal_status read_list(const tree *from, const operation *op, const void *item,
                              reply_size *room, read_result *out, shoal_error *error)
{
    return listing_for(op)(from, item, room, &out->list, error);
}

/* The part of a call's progress that it takes along from a processor to a worker. */
typedef struct {
    reply_size room;
    size_t unreserved_bytes;
} reading;

static shoal_status read_item(call *incoming, const tree *from, read_function *read,
                              read_result *out, shoal_error *error)
{
    reading *self = incoming->state;
    size_t before = self->room.bytes;
    shoal_status status = read(from, incoming->op, call_next(incoming), &self->room, out, error);
    if (view_failure(from->state))
        return error_copy(error, view_failure(from->state));
    if (status != SHOAL_OK)
        return status;

    /* In steps, to keep a counter that all threads share out of each lookup. */
    self->unreserved_bytes += before - self->room.bytes;
    if (self->unreserved_bytes > UNRESERVED_BYTES_MAX) {
        if (!request_reserve(incoming->request, self->unreserved_bytes)) {
            self->room = (reply_size){0};
            return reply_is_full(error);
        }
        self->unreserved_bytes = 0;
    }
    return SHOAL_OK;
}

/* Answers items from one view, until they end or the view fails. A view that only lacks the disk
 * leaves its item unanswered. */
static void answer_from(call *incoming, view *state, read_function *read)
{
    const names *self = incoming->context;
    if (!incoming->state) {
        reading *progress = arena_new(&incoming->request->memory, sizeof *progress);
        progress->room = REPLY_ROOM;
        incoming->state = progress;
    }
    tree from = tree_of(state, self->readers_cache);
    do {
        read_result result;
        shoal_error error;
        shoal_status status = read_item(incoming, &from, read, &result, &error);
        if (status == SHOAL_OK)
            call_answer(incoming, &result);
        else if (status != SHOAL_BUSY || !view_failure(state))
            call_fail(incoming, &error);
        arena_clear(view_memory(state));
    } while (call_next(incoming) && !view_failure(state));
    view_release(&state);
}

static void answer_on_worker(const names *self, call *incoming, read_function *read)
{
    if (!names_admit(self, incoming))
        return;
    /* A damaged record fails its own item, and the rest go on in a new view. */
    while (call_next(incoming))
        answer_from(incoming, store_view(self->options.store), read);
    call_finish(incoming);
}

static void lookup_on_worker(void *context, call *incoming)
{
    answer_on_worker(context, incoming, read_lookup);
}

void serve_lookup(void *context, call *incoming)
{
    const names *self = context;
    if (!names_admit(self, incoming))
        return;
    if (call_next(incoming) && incoming->request->header.size <= PROCESSOR_BYTES_MAX)
        answer_from(incoming, store_cached_view(self->options.store), read_lookup);
    if (call_next(incoming))
        call_defer(incoming, lookup_on_worker);
    else
        call_finish(incoming);
}

void serve_layout(void *context, call *incoming)
{
    answer_on_worker(context, incoming, read_layout);
}

void serve_list(void *context, call *incoming)
{
    answer_on_worker(context, incoming, read_list);
}
