/* A reader: reads of consecutive ranges, kept a few ahead of the caller. */
#include "client/lib/read/file.h"
#include "client/lib/stream.h"
#include "src/base/crc32c.h"
#include "src/base/text.h"

enum { RANGE_BYTES = 4 << 20 };

struct shoal_reader {
    stream stream;
    shoal_file *file;
    uint64_t start;
    uint64_t size;
    uint64_t requested; /* ranges */
    uint64_t delivered;
    uint32_t crc32c;
};

static uint64_t range_count(const shoal_reader *self)
{
    return howmany(self->size, RANGE_BYTES);
}

/* Fills every slot. The caller is done with the last range that it was given. */
static void read_ahead(shoal_reader *self)
{
    for (; self->requested < MIN(range_count(self), self->delivered + STREAM_SLOTS);
         self->requested++) {
        stream_slot *slot = &self->stream.slots[self->requested % STREAM_SLOTS];
        uint64_t done = self->requested * RANGE_BYTES;
        uint64_t length = MIN(self->size - done, RANGE_BYTES);
        if (!stream_allocate(&self->stream, slot, length))
            return;
        stream_start(&self->stream, slot,
                     (request_args){.op = SHOAL_READ,
                                    .file = self->file,
                                    .offset = self->start + done,
                                    .length = length,
                                    .buffer = slot->buffer,
                                    .timeout_ms = self->stream.args.timeout_ms});
    }
}

shoal_status shoal_reader_open(shoal *client, const shoal_request *request, shoal_reader **reader,
                               shoal_error *error)
{
    if (!reader)
        return error_set(error, SHOAL_INVALID, "there is nowhere to put the reader");
    *reader = NULL;
    stream *base = NULL;
    shoal_status status = stream_open(client, request, SHOAL_GET, sizeof **reader, &base, error);
    if (status != SHOAL_OK)
        return status;
    shoal_reader *self = CONTAINER_OF(base, shoal_reader, stream);
    base->args.op = SHOAL_OPEN;
    job *opened = stream_run(base, base->args);
    if (!opened) {
        status = error_copy(error, &base->failure);
        stream_close(base);
        return status;
    }
    self->file = opened->result.file;
    job_free(opened);
    self->size = file_version_clip(&self->file->version, &base->args, &self->start);
    *reader = self;
    return SHOAL_OK;
}

const shoal_info *shoal_reader_info(const shoal_reader *reader)
{
    return reader ? &reader->file->version.info : NULL;
}

static bytes take_range(shoal_reader *self)
{
    read_ahead(self);
    job *ended = stream_wait(&self->stream, &self->stream.slots[self->delivered % STREAM_SLOTS]);
    if (!ended)
        return bytes_at(NULL, 0);
    bytes range = bytes_at(ended->result.data, ended->result.size);
    self->crc32c = crc32c_join(self->crc32c, ended->data_crc32c, range.size);
    job_free(ended);

    /* Before the last range is given, so that nobody can take a bad file for a whole one. */
    const file_version *file = &self->file->version;
    if (++self->delivered == range_count(self) && self->size == file->info.size &&
        self->crc32c != file->info.crc32c)
        error_format(&self->stream.failure, SHOAL_CORRUPT,
                     "the bytes of %s do not match its checksum", text_quote(file->path).text);
    return range;
}

shoal_status shoal_reader_next(shoal_reader *reader, const void **data, size_t *size,
                               shoal_error *error)
{
    if (!reader || !data || !size)
        return error_set(error, SHOAL_INVALID, "the reader, `data` or `size` is NULL");
    *data = "";
    *size = 0;
    shoal_status status = stream_check(&reader->stream, error);
    if (status != SHOAL_OK || reader->delivered == range_count(reader))
        return status;
    bytes range = take_range(reader);
    status = stream_check(&reader->stream, error);
    if (status == SHOAL_OK) {
        *data = range.data;
        *size = range.size;
    }
    return status;
}

void shoal_reader_close(shoal_reader **reader)
{
    if (!reader || !*reader)
        return;
    shoal_file_close(&(*reader)->file);
    stream_close(&(*reader)->stream);
    *reader = NULL;
}
