#include "src/protocol/mirror.h"

#include "src/base/crc32c.h"

#include <assert.h>
#include <inttypes.h>

static const wire_field state_fields[] = {
    WIRE_NESTED(mirror_state, through, WIRE_STRUCT, &history_mark_schema),
    WIRE_FIELD(mirror_state, moment_ms, WIRE_I64),
    WIRE_FIELD(mirror_state, datanodes, WIRE_U32),
    WIRE_FIELD(mirror_state, follows, WIRE_U64),
    WIRE_FIELD(mirror_state, begun_ms, WIRE_I64),
    WIRE_FIELD(mirror_state, checkpoint_bytes, WIRE_U64),
    WIRE_FIELD(mirror_state, sliced_at, WIRE_U64),
    WIRE_FIELD(mirror_state, sliced, WIRE_BOOL),
    WIRE_FIELD(mirror_state, next_key, WIRE_BINARY),
};
static const wire_schema state_schema = WIRE_SCHEMA(mirror_state, state_fields);

const mirror_file *mirror_base_of(mirror_files files, const mirror_file *last)
{
    if (mirror_is_complete(&last->state))
        return last;
    for (size_t i = 0; i < files.count; i++)
        if (files.items[i].id == last->state.follows && mirror_is_complete(&files.items[i].state))
            return &files.items[i];
    return NULL;
}

/* ---- Frames ---------------------------------------------------------------------------------- */

/* The three parts come after it, in this order. */
typedef struct {
    uint32_t crc32c;
    uint32_t batches_size;
    uint32_t slice_size;
    uint32_t state_size;
} frame_head;

static_assert(sizeof(frame_head) == MIRROR_HEAD_SIZE, "it is stored as it is in memory");

static uint32_t frame_checksum(bytes frame, uint64_t file, uint64_t offset)
{
    const uint64_t place[] = {file, offset};
    size_t skipped = offsetof(frame_head, batches_size);
    return crc32c_extend(crc32c_extend(0, bytes_at(place, sizeof place)),
                         bytes_slice(frame, skipped, frame.size - skipped));
}

void mirror_frame_begin(buffer *out)
{
    out->size = 0;
    buffer_append(out, bytes_at(&(frame_head){0}, sizeof(frame_head)));
}

void mirror_frame_add_batch(buffer *batches, bytes encoded)
{
    uint32_t size = (uint32_t)encoded.size;
    buffer_append(batches, bytes_at(&size, sizeof size));
    buffer_append(batches, encoded);
}

void mirror_frame_finish(buffer *out, bytes slice, const mirror_state *state, uint64_t file,
                         uint64_t offset)
{
    frame_head head = {.batches_size = (uint32_t)(out->size - sizeof head),
                       .slice_size = (uint32_t)slice.size};
    buffer_append(out, slice);
    size_t state_at = out->size;
    wire_put(out, NULL, &state_schema, state);
    head.state_size = (uint32_t)(out->size - state_at);
    memcpy(out->data, &head, sizeof head);
    head.crc32c = frame_checksum(buffer_bytes(out), file, offset);
    memcpy(out->data, &head, sizeof head);
}

uint64_t mirror_frame_size(const uint8_t *head)
{
    frame_head sizes;
    memcpy(&sizes, head, sizeof sizes);
    return sizeof sizes + (uint64_t)sizes.batches_size + sizes.slice_size + sizes.state_size;
}

shoal_status mirror_frame_decode(bytes input, uint64_t file, uint64_t offset, arena *memory,
                                 mirror_frame *out, shoal_error *error)
{
    frame_head head = {0};
    bool fits = input.size >= sizeof head && input.size == mirror_frame_size(input.data);
    if (fits)
        memcpy(&head, input.data, sizeof head);
    if (!fits || head.crc32c != frame_checksum(input, file, offset) ||
        wire_decode(bytes_slice(input, input.size - head.state_size, head.state_size),
                    &state_schema, memory, &out->state, NULL) != SHOAL_OK)
        return error_set(error, SHOAL_CORRUPT,
                         "mirror file %016" PRIx64 " is damaged at byte %" PRIu64, file, offset);
    out->batches = bytes_slice(input, sizeof head, head.batches_size);
    out->slice = bytes_slice(input, sizeof head + head.batches_size, head.slice_size);
    return SHOAL_OK;
}

bool mirror_frame_next_batch(mirror_frame *self, bytes *encoded)
{
    uint32_t size;
    if (self->batches.size < sizeof size)
        return false;
    memcpy(&size, self->batches.data, sizeof size);
    size_t left = self->batches.size - sizeof size;
    if (size > left)
        return false;
    *encoded = bytes_slice(self->batches, sizeof size, size);
    self->batches = bytes_slice(self->batches, sizeof size + size, left - size);
    return true;
}

/* ---- Operations ------------------------------------------------------------------------------ */

static const wire_field file_fields[] = {
    WIRE_FIELD(mirror_file, id, WIRE_U64),
    WIRE_FIELD(mirror_file, size_bytes, WIRE_U64),
    WIRE_NESTED(mirror_file, state, WIRE_STRUCT, &state_schema),
    WIRE_FIELD(mirror_file, damaged, WIRE_BOOL),
};
static const wire_schema file_schema = WIRE_SCHEMA(mirror_file, file_fields);

static const wire_field listing_fields[] = {
    WIRE_NESTED(mirror_listing, files, WIRE_LIST, &file_schema),
    WIRE_FIELD(mirror_listing, partial, WIRE_BOOL),
};
static const wire_schema listing_schema = WIRE_SCHEMA(mirror_listing, listing_fields);

static const wire_field read_item_fields[] = {
    WIRE_FIELD(mirror_read_item, file, WIRE_U64),
    WIRE_FIELD(mirror_read_item, offset, WIRE_U64),
    WIRE_FIELD(mirror_read_item, size_bytes, WIRE_U32),
};
static const wire_schema read_item_schema = WIRE_SCHEMA(mirror_read_item, read_item_fields);

static const wire_field read_result_fields[] = {
    WIRE_FIELD(mirror_read_result, data, WIRE_DATA),
};
static const wire_schema read_result_schema = WIRE_SCHEMA(mirror_read_result, read_result_fields);

static const wire_field append_fields[] = {
    WIRE_NESTED(mirror_append_item, order, WIRE_STRUCT, &order_schema),
    WIRE_FIELD(mirror_append_item, file, WIRE_U64),
    WIRE_FIELD(mirror_append_item, offset, WIRE_U64),
    WIRE_FIELD(mirror_append_item, reserve_bytes, WIRE_U64),
    WIRE_FIELD(mirror_append_item, frame, WIRE_DATA),
};
static const wire_schema append_schema = WIRE_SCHEMA(mirror_append_item, append_fields);

static const wire_field keep_fields[] = {
    WIRE_NESTED(mirror_keep_item, order, WIRE_STRUCT, &order_schema),
    WIRE_NESTED(mirror_keep_item, files, WIRE_LIST, &wire_number),
};
static const wire_schema keep_schema = WIRE_SCHEMA(mirror_keep_item, keep_fields);

const operation op_mirror_list = {"mirror_list", &wire_empty, &listing_schema, .alone = true};
const operation op_mirror_read = {"mirror_read", &read_item_schema, &read_result_schema,
                                  .alone = true};
const operation op_mirror_append = {"mirror_append", &append_schema, &wire_empty, .alone = true};
const operation op_mirror_keep = {"mirror_keep", &keep_schema, &wire_empty, .alone = true};
