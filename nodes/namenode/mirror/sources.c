#include "nodes/namenode/mirror/sources.h"

#include "nodes/namenode/cluster/history.h"
#include "nodes/namenode/mirror/packing.h"
#include "nodes/namenode/store_copy.h"
#include "src/base/clock.h"
#include "src/net/rpc.h"

#include <inttypes.h>
#include <stdlib.h>

#define LIST_US (3 * US_PER_S)
#define READ_US (30 * US_PER_S)

struct sources {
    loop *events;
    rpc *calls;
    const atomic_bool *stopping;
    arena memory;
    buffer found; /* of source */
    size_t unanswered;
    source sound_part; /* of the latest to be loaded, if that met damage; else zero */
};

shoal_status sources_new(const key_pair *keys, const atomic_bool *stopping, sources **out,
                         shoal_error *error)
{
    sources *self = *out = memory_new(sizeof *self);
    self->stopping = stopping;
    arena_init(&self->memory, 4096);
    shoal_status status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = rpc_new(self->events, keys, &self->calls, error);
    if (status != SHOAL_OK)
        sources_destroy(out);
    return status;
}

void sources_destroy(sources **self)
{
    if (!*self)
        return;
    rpc_destroy(&(*self)->calls);
    loop_destroy(&(*self)->events);
    arena_free(&(*self)->memory);
    buffer_free(&(*self)->found);
    free(*self);
    *self = NULL;
}

/* ---- Surveying ------------------------------------------------------------------------------- */

typedef struct {
    rpc_call call;
    sources *owner;
    peer node;
    bool whole;
} inquiry;

static void on_listed(rpc_call *call, const void *result, const shoal_error *failure)
{
    (void)failure;
    inquiry *asked = CONTAINER_OF(call, inquiry, call);
    sources *self = asked->owner;
    const mirror_listing *listing = result;
    asked->whole = listing && !listing->partial;
    for (size_t i = 0; listing && i < listing->files.count; i++) {
        const mirror_file *last = &listing->files.items[i];
        const mirror_file *base = mirror_base_of(listing->files, last);
        if (!base)
            continue;
        source way = {asked->node, *base, *last};
        way.base.state.next_key = way.last.state.next_key = (bytes){0};
        buffer_append(&self->found, bytes_at(&way, sizeof way));
    }
    if (--self->unanswered == 0)
        loop_stop(self->events);
}

/* Batch numbers start again where a recovery left them, so they alone cannot tell. */
static int latest_first(const void *a, const void *b)
{
    history_mark first = ((const source *)a)->last.state.through;
    history_mark second = ((const source *)b)->last.state.through;
    if (epoch_recoveries(first.epoch) != epoch_recoveries(second.epoch))
        return epoch_recoveries(first.epoch) > epoch_recoveries(second.epoch) ? -1 : 1;
    return (first.batch < second.batch) - (first.batch > second.batch);
}

static source_list sort_found(sources *self)
{
    source_list list = {(const void *)self->found.data, self->found.size / sizeof(source)};
    if (list.count > 0)
        qsort(self->found.data, list.count, sizeof(source), latest_first);
    return list;
}

source_list sources_pass_over(sources *self)
{
    self->found.size -= sizeof(source);
    memmove(self->found.data, self->found.data + sizeof(source), self->found.size);
    if (self->sound_part.last.id)
        buffer_append(&self->found, bytes_at(&self->sound_part, sizeof(source)));
    return sort_found(self);
}

source_list sources_survey(sources *self, peer_list nodes, bool *whole)
{
    arena_clear(&self->memory);
    self->found.size = 0;
    self->unanswered = nodes.count;
    inquiry *asked = arena_new(&self->memory, (nodes.count + 1) * sizeof *asked);
    for (size_t i = 0; i < nodes.count; i++) {
        asked[i] = (inquiry){{.op = &op_mirror_list,
                              .item = &asked[i],
                              .done = on_listed,
                              .deadline_us = clock_now_us() + LIST_US},
                             self,
                             nodes.items[i]};
        rpc_send(rpc_host_at(self->calls, nodes.items[i]), &asked[i].call);
    }
    if (nodes.count > 0)
        loop_run(self->events);
    for (size_t i = 0; whole && i < nodes.count; i++)
        whole[i] = asked[i].whole;
    return sort_found(self);
}

/* ---- Loading --------------------------------------------------------------------------------- */

typedef struct {
    rpc_call call;
    sources *owner;
    peer node;
    store *target;
    const mirror_file *file;
    bool with_slices;
    uint64_t through; /* the last batch that has been loaded; 0 before the first frame */
    uint64_t offset;  /* of `input` */
    buffer input;
    buffer plain;
    source sound; /* the copy that has been loaded so far; zero until that is a whole one */
    shoal_error failure;
} loading;

static void on_read(rpc_call *call, const void *result, const shoal_error *failure)
{
    loading *self = CONTAINER_OF(call, loading, call);
    if (result)
        buffer_append(&self->input, ((const mirror_read_result *)result)->data);
    else
        self->failure = *failure;
    loop_stop(self->owner->events);
}

static shoal_status read_more(loading *self, shoal_error *error)
{
    if (self->owner->stopping && *self->owner->stopping)
        return error_set(error, SHOAL_CANCELLED, "the NameNode is stopping");
    uint64_t from = self->offset + self->input.size;
    mirror_read_item item = {self->file->id, from,
                             (uint32_t)MIN(self->file->size_bytes - from, MIRROR_READ_MAX)};
    self->call = (rpc_call){.op = &op_mirror_read,
                            .item = &item,
                            .done = on_read,
                            .deadline_us = clock_now_us() + READ_US};
    rpc_send(rpc_host_at(self->owner->calls, self->node), &self->call);
    loop_run(self->owner->events);
    if (self->failure.status != SHOAL_OK)
        return error_copy(error, &self->failure);
    if (self->offset + self->input.size != from + item.size_bytes)
        return error_set(error, SHOAL_CORRUPT, "it sent the wrong number of bytes");
    return SHOAL_OK;
}

static shoal_status load_frame(loading *self, mirror_frame *frame, shoal_error *error)
{
    shoal_status status = packing_unpack(&frame->batches, &self->plain, error);
    uint64_t count = 0;
    for (bytes encoded; status == SHOAL_OK && mirror_frame_next_batch(frame, &encoded); count++)
        status = store_load(self->target, encoded, error);
    if (status == SHOAL_OK && self->through && self->through + count != frame->state.through.batch)
        return error_set(error, SHOAL_CORRUPT, "the batch after %" PRIu64 " is missing",
                         self->through);
    self->through = frame->state.through.batch;
    if (status != SHOAL_OK || !self->with_slices || frame->slice.size == 0)
        return status;
    status = packing_unpack(&frame->slice, &self->plain, error);
    return status == SHOAL_OK ? store_load(self->target, frame->slice, error) : status;
}

static void note_loaded(loading *self, mirror_state state, uint64_t end)
{
    state.next_key = (bytes){0};
    mirror_file so_far = {self->file->id, end, state};
    if (self->with_slices && !mirror_is_complete(&state))
        return;
    self->sound.last = so_far;
    if (self->with_slices)
        self->sound.base = so_far;
}

/* Loads the frames that have arrived whole, and keeps the rest of `input`. */
static shoal_status load_input(loading *self, arena *scratch, shoal_error *error)
{
    bool is_last = self->offset + self->input.size == self->file->size_bytes;
    bytes rest = buffer_bytes(&self->input);
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && rest.size > 0) {
        uint64_t size =
            rest.size < MIRROR_HEAD_SIZE ? MIRROR_HEAD_SIZE : mirror_frame_size(rest.data);
        if (size > rest.size && size <= MIRROR_FRAME_MAX && !is_last)
            break;
        size = MIN(size, rest.size); /* which then fails its check */
        mirror_frame frame;
        status = mirror_frame_decode(bytes_slice(rest, 0, size), self->file->id, self->offset,
                                     scratch, &frame, error);
        if (status == SHOAL_OK)
            status = load_frame(self, &frame, error);
        if (status == SHOAL_OK)
            note_loaded(self, frame.state, self->offset + size);
        arena_clear(scratch);
        self->offset += size;
        rest = bytes_slice(rest, size, rest.size - size);
    }
    if (rest.data && self->input.data)
        memmove(self->input.data, rest.data, rest.size);
    self->input.size = rest.size;
    return status;
}

static shoal_status load_file(loading *self, const mirror_file *file, bool with_slices,
                              shoal_error *error)
{
    arena scratch;
    arena_init(&scratch, 1024);
    self->file = file;
    self->with_slices = with_slices;
    self->offset = 0;
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && self->offset < file->size_bytes) {
        status = read_more(self, error);
        if (status == SHOAL_OK)
            status = load_input(self, &scratch, error);
    }
    arena_free(&scratch);
    return status;
}

shoal_status sources_load(sources *self, const source *from, const char *folder, store **out,
                          shoal_error *error)
{
    *out = NULL;
    shoal_status status = store_begin_restore(folder, out, error);
    loading progress = {
        .owner = self, .node = from->node, .target = *out, .sound.node = from->node};
    if (status == SHOAL_OK)
        status = load_file(&progress, &from->base, true, error);
    /* Its slices may be ahead of its batches. */
    if (status == SHOAL_OK && from->last.id != from->base.id)
        status = load_file(&progress, &from->last, false, error);
    self->sound_part = status == SHOAL_CORRUPT ? progress.sound : (source){0};
    buffer_free(&progress.input);
    buffer_free(&progress.plain);
    return status;
}
