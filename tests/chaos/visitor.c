#include "tests/chaos/visitor.h"

#include "src/base/crc32c.h"
#include "src/base/memory.h"

#include <stdlib.h>

enum { STREAM_PIECE_BYTES = 100000 };

typedef struct submission {
    chronicle *record;
    event_ticket ticket;
    room_event request;
    manner how;
    struct submission *next;
} submission;

/* ---- What a read saw ------------------------------------------------------------------------- */

static file_mark read_mark(const shoal_info *info, room_event *outcome)
{
    file_mark mark = (file_mark)info->mtime_ns;
    outcome->partial |= info->size != file_mark_content(mark).size;
    return mark;
}

static void read_bytes(const shoal_info *info, bytes found, manner how, room_event *outcome)
{
    outcome->mark = read_mark(info, outcome);
    buffer whole = content_bytes(file_mark_content(outcome->mark));
    size_t offset = MIN(how.offset, whole.size);
    size_t length = MIN(how.length ? how.length : SIZE_MAX, whole.size - offset);
    outcome->garbled = !bytes_equal(found, bytes_at(whole.data + offset, length)) ||
                       info->crc32c != crc32c_extend(0, buffer_bytes(&whole));
    buffer_free(&whole);
}

static void read_entry(const shoal_info *entry, room_event *outcome)
{
    room_spot spot = 0;
    while (spot < SPOT_ROOM && strcmp(room_spot_path(spot) + 1, entry->name) != 0)
        spot++;
    if (spot < ROOM_FILES && entry->type == SHOAL_FILE)
        outcome->listed.files[spot] = read_mark(entry, outcome);
    else if (spot >= ROOM_FILES && spot < SPOT_ROOM && entry->type == SHOAL_DIRECTORY)
        outcome->listed.directories |= UINT64_C(1) << (spot - SPOT_FIRST_DIRECTORY);
    else
        outcome->garbled = true;
}

/* ---- Requests -------------------------------------------------------------------------------- */

static void on_result(void *context, const shoal_result *result)
{
    const submission *self = context;
    room_event outcome = self->request;
    outcome.status = result->status;
    if (outcome.spot == SPOT_ROOM && result->status == SHOAL_NOT_FOUND)
        outcome.status = SHOAL_OK; /* see room_state */
    if (outcome.act == ACT_GET && result->status == SHOAL_OK)
        read_bytes(&result->info, bytes_at(result->data, result->size), self->how, &outcome);
    for (size_t i = 0; i < result->entry_count; i++)
        read_entry(&result->entries[i], &outcome);
    chronicle_end(self->record, self->ticket, &outcome, result->message);
}

shoal_id visitor_submit(visitor *self, room *where, room_event request, manner how)
{
    static const shoal_op ops[ACT_COUNT] = {SHOAL_PUT, SHOAL_RENAME, SHOAL_REMOVE, SHOAL_GET,
                                            SHOAL_LIST};
    request.client = self->number;
    submission *sent = memory_new(sizeof *sent);
    *sent = (submission){
        .record = self->record, .request = request, .how = how, .next = self->submissions};
    self->submissions = sent;

    bool put = request.act == ACT_PUT;
    buffer data = put ? content_bytes(file_mark_content(request.mark)) : (buffer){0};
    int64_t mtime_ns = (int64_t)request.mark;
    room_path path = room_path_of(where, request.spot);
    room_path to = room_path_of(where, request.to);
    shoal_request call = {.op = ops[request.act],
                          .path = path.text,
                          .to = request.act == ACT_RENAME ? to.text : NULL,
                          .data = data.data,
                          .size = data.size,
                          .overwrite = request.overwrite,
                          .recursive = request.act == ACT_REMOVE || request.act == ACT_LIST,
                          .mtime_ns = put ? &mtime_ns : NULL,
                          .offset = how.offset,
                          .length = how.length,
                          .timeout_ms = how.timeout_ms,
                          .callback = on_result,
                          .context = sent};
    shoal_id id = 0;
    shoal_error error;
    sent->ticket = chronicle_begin(self->record, where, &request);
    if (shoal_submit(self->client, &call, &id, &error) != SHOAL_OK)
        on_result(sent, &(shoal_result){.status = error.status, .message = error.message});
    buffer_free(&data);
    return id;
}

void visitor_close(visitor *self)
{
    shoal_close(&self->client, 0, NULL);
    while (self->submissions) {
        submission *done = self->submissions;
        self->submissions = done->next;
        free(done);
    }
}

/* ---- Streams --------------------------------------------------------------------------------- */

static shoal_status write_pieces(shoal_writer *writer, file_mark mark, shoal_error *error)
{
    buffer data = content_bytes(file_mark_content(mark));
    shoal_status status = SHOAL_OK;
    for (size_t at = 0; at < data.size && status == SHOAL_OK; at += STREAM_PIECE_BYTES)
        status = shoal_writer_write(writer, data.data + at, MIN(STREAM_PIECE_BYTES, data.size - at),
                                    error);
    buffer_free(&data);
    return status;
}

void visitor_write_stream(visitor *self, room *where, room_spot file, file_mark mark)
{
    room_path path = room_path_of(where, file);
    int64_t mtime_ns = (int64_t)mark;
    shoal_request put = {.path = path.text, .overwrite = true, .mtime_ns = &mtime_ns};
    room_event event = {self->number, ACT_PUT, file, .overwrite = true, .mark = mark};
    shoal_writer *writer = NULL;
    shoal_error error = {0};
    event.status = shoal_writer_open(self->client, &put, &writer, &error);
    if (event.status == SHOAL_OK)
        event.status = write_pieces(writer, mark, &error);

    /* Only now, so that a file that shows before its commit breaks the history. */
    event_ticket ticket = chronicle_begin(self->record, where, &event);
    if (event.status == SHOAL_OK)
        event.status = shoal_writer_commit(&writer, NULL, &error);
    shoal_writer_abort(&writer);
    /* An outage has outlasted the upload's short life. */
    if (event.status == SHOAL_NOT_FOUND)
        event.status = SHOAL_TIMEOUT;
    chronicle_end(self->record, ticket, &event, error.message);
}

static shoal_status read_pieces(shoal_reader *reader, room_event *outcome, shoal_error *error)
{
    buffer found = {0};
    const void *data = NULL;
    size_t size = 0;
    shoal_status status;
    while ((status = shoal_reader_next(reader, &data, &size, error)) == SHOAL_OK && size > 0)
        buffer_append(&found, bytes_at(data, size));
    if (status == SHOAL_OK)
        read_bytes(shoal_reader_info(reader), buffer_bytes(&found), (manner){0}, outcome);
    buffer_free(&found);
    return status;
}

void visitor_read_stream(visitor *self, room *where, room_spot file)
{
    room_path path = room_path_of(where, file);
    room_event event = {self->number, ACT_GET, file};
    shoal_reader *reader = NULL;
    shoal_error error = {0};
    event_ticket ticket = chronicle_begin(self->record, where, &event);
    event.status =
        shoal_reader_open(self->client, &(shoal_request){.path = path.text}, &reader, &error);
    if (event.status == SHOAL_OK)
        event.status = read_pieces(reader, &event, &error);
    shoal_reader_close(&reader);
    chronicle_end(self->record, ticket, &event, error.message);
}
