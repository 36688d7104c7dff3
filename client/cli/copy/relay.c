#include "client/cli/copy/relay.h"

#include "client/cli/copy/download.h"
#include "client/cli/copy/metadata.h"
#include "client/cli/copy/upload.h"
#include "src/base/arena.h"

#include <stdlib.h>

enum { RELAY_ARENA_BYTES = 512 };

/* It passes through `checks` if the copy is resumed, then `reads`, and ends as an upload. */
typedef struct {
    job job;
    transfer *run;
    arena memory;
    const char *source;
    const char *target;
    shoal_info info;
    bool is_stored;
    void *data;
} relay;

static relay *relay_new(transfer *run, const char *source, const char *target,
                        const shoal_info *info)
{
    relay *self = memory_new(sizeof *self);
    arena_init(&self->memory, RELAY_ARENA_BYTES);
    self->run = run;
    self->source = (const char *)arena_copy(&self->memory, bytes_of(source)).data;
    self->target = (const char *)arena_copy(&self->memory, bytes_of(target)).data;
    self->info = metadata_copy(info, &self->memory);
    return self;
}

static void relay_free(relay *self)
{
    free(self->data);
    arena_free(&self->memory);
    free(self);
}

/* The source's checksum goes with the bytes, so that nothing can change them on their way. */
static shoal_request request_like(const relay *self, const shoal_info *info)
{
    return (shoal_request){.path = self->target,
                           .to = info->target,
                           .overwrite = self->run->settings->force && info->type != SHOAL_DIRECTORY,
                           .attributes = info->attributes,
                           .attribute_count = info->attribute_count,
                           .mtime_ns = &info->mtime_ns,
                           .crc32c = info->type == SHOAL_FILE ? &info->crc32c : NULL};
}

/* ---- Large files ----------------------------------------------------------------------------- */

static bool write_block(void *context, bytes block)
{
    return upload_writer_write(context, block);
}

static void relay_stream(const relay *self)
{
    shoal_reader *reader = download_open(self->run, self->source);
    if (!reader)
        return;
    shoal_request request = request_like(self, shoal_reader_info(reader));
    upload_writer out;
    if (upload_writer_open(&out, self->run, &request))
        upload_writer_close(&out,
                            download_pour(self->run, self->source, reader, write_block, &out));
    shoal_reader_close(&reader);
}

/* ---- The rest -------------------------------------------------------------------------------- */

static void send_fetched(relay *self)
{
    static const shoal_op ops[] = {
        [SHOAL_FILE] = SHOAL_PUT, [SHOAL_DIRECTORY] = SHOAL_MKDIR, [SHOAL_LINK] = SHOAL_SYMLINK};
    shoal_request request = request_like(self, &self->info);
    request.op = ops[self->info.type];
    request.size = self->job.size_bytes;
    upload_request(self->run, &request, self->data);
    self->data = NULL;
}

static bool is_large(const shoal_info *info)
{
    return info->type == SHOAL_FILE && info->size > WINDOW_FILE_BYTES;
}

static void finish_read(job *work)
{
    relay *self = CONTAINER_OF(work, relay, job);
    /* A file that has been replaced since it was listed may now be of any size. */
    bool streams = is_large(&self->info) || work->outcome.status == SHOAL_CHANGED;
    if (streams && transfer_active(self->run))
        relay_stream(self);
    else if (work->outcome.status != SHOAL_OK)
        download_fail_remotely(self->run, self->source, &work->outcome);
    else if (transfer_active(self->run))
        send_fetched(self);
    relay_free(self);
}

static void start_read(relay *self)
{
    self->job = (job){.finish = finish_read};
    if (self->info.type == SHOAL_FILE && !is_large(&self->info))
        self->data = download_fetch(&self->run->reads, &self->job, self->source, &self->info);
    else
        window_add(&self->run->reads, &self->job, NULL);
}

static void compare(job *work, const shoal_result *found)
{
    relay *self = CONTAINER_OF(work, relay, job);
    self->is_stored = metadata_same_content(&self->info, &found->info);
}

static void finish_check(job *work)
{
    relay *self = CONTAINER_OF(work, relay, job);
    if (self->is_stored) {
        transfer_count_skipped(self->run, self->info.size);
        relay_free(self);
    } else {
        start_read(self);
    }
}

void relay_entry(transfer *run, const char *source, const char *target, const shoal_info *info)
{
    relay *self = relay_new(run, source, target, info);
    if (!run->settings->resume || info->type == SHOAL_DIRECTORY) {
        start_read(self);
        return;
    }
    self->job = (job){.finish = finish_check, .inspect = compare};
    window_add(&run->checks, &self->job, &(shoal_request){.op = SHOAL_STAT, .path = self->target});
}
