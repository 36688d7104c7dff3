#include "nodes/namenode/mirror/framer.h"

#include "nodes/namenode/mirror/packing.h"

enum {
    SLICE_BYTES = 1 << 20,
    /* With one more batch and a slice, this is well within MIRROR_FRAME_MAX. */
    BATCHES_BYTES = 4 << 20,
};

void framer_resume(framer *self, const mirror_file *file)
{
    self->file = *file;
    self->slice.next_key.size = 0;
    buffer_append(&self->slice.next_key, file->state.next_key);
    self->file.state.next_key = buffer_bytes(&self->slice.next_key);
}

static bool add_batch(void *context, bytes encoded)
{
    framer *self = context;
    mirror_frame_add_batch(&self->plain, encoded);
    self->behind = self->plain.size >= BATCHES_BYTES;
    return !self->behind;
}

static bytes take_slice(framer *self, store *source)
{
    mirror_state *state = &self->file.state;
    self->slice_failure.status = SHOAL_OK;
    if (store_read_slice(source, SLICE_BYTES, &self->slice, &self->slice_failure) != SHOAL_OK)
        return (bytes){0};
    state->next_key = buffer_bytes(&self->slice.next_key);
    state->sliced = state->next_key.size == 0;
    state->sliced_at = self->slice.batch_number;
    self->plain.size = 0;
    packing_pack(&self->plain, buffer_bytes(&self->slice.encoded));
    state->checkpoint_bytes += self->plain.size;
    return buffer_bytes(&self->plain);
}

bool framer_next(framer *self, store *source, bool with_slice)
{
    mirror_state *state = &self->file.state;
    backlog_position at = {state->through.batch};
    self->behind = false;
    self->plain.size = 0;
    if (!backlog_read(store_backlog(source), &at, add_batch, self))
        return false;
    state->through.batch = at.through;
    state->moment_ms = at.moment_ms;
    mirror_frame_begin(&self->frame);
    packing_pack(&self->frame, buffer_bytes(&self->plain));

    /* After the batches, since a slice that is older than one of them would undo it. */
    bytes slice = with_slice && !state->sliced ? take_slice(self, source) : (bytes){0};
    self->offset = self->file.size_bytes;
    mirror_frame_finish(&self->frame, slice, state, self->file.id, self->offset);
    self->file.size_bytes += self->frame.size;
    return true;
}

void framer_rest(framer *self)
{
    buffer_free(&self->frame);
    buffer_free(&self->plain);
    buffer_free(&self->slice.encoded);
}

void framer_free(framer *self)
{
    framer_rest(self);
    buffer_free(&self->slice.next_key);
}
