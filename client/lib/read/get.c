/* A get or a read: find the version, then fetch its chunks a few at a time. */
#include "client/lib/client.h"
#include "client/lib/read/file.h"
#include "src/base/crc32c.h"
#include "src/base/text.h"

#include <stdlib.h>

enum { WINDOW_CHUNKS = 8 };

typedef struct get_job get_job;

typedef struct piece {
    chunk_read read;
    get_job *owner;
    STAILQ_ENTRY(piece) link;
    bool arrived;
    uint32_t crc32c;
} piece;

struct get_job {
    job job;
    query query;
    union {
        lookup_item lookup;
        layout_item layout;
    } item;
    file_version found;
    const file_version *file;
    budget_claim budget;

    /* Offsets in the file. */
    uint64_t start;
    uint64_t end;
    uint64_t next;       /* of the first byte that has not been asked for */
    uint64_t run_offset; /* of the first of `runs` */
    run_list runs;

    uint8_t *out;                /* NULL if the only chunk can be shown where it arrives */
    STAILQ_HEAD(, piece) pieces; /* in order, from the first that is not in the checksum yet */
    size_t piece_count;
};

static void pump(get_job *self);

static void fail(get_job *self, const shoal_error *cause)
{
    shoal_error error = *cause;
    error_prefix(&error, "read %s", text_quote(self->file->path).text);
    job_finish(&self->job, &error);
}

static bool is_whole_file(const get_job *self, uint64_t length)
{
    return length == self->file->info.size;
}

static void succeed(get_job *self, const void *data)
{
    uint64_t size = self->end - self->start;
    if (is_whole_file(self, size) && self->job.data_crc32c != self->file->info.crc32c) {
        shoal_error error;
        error_format(&error, SHOAL_CORRUPT, "the bytes do not match the file's checksum");
        fail(self, &error);
        return;
    }
    self->job.result.info = self->file->info;
    self->job.result.data = data;
    self->job.result.size = size;
    job_finish(&self->job, NULL);
}

/* ---- Chunks ---------------------------------------------------------------------------------- */

static void add_to_checksum(get_job *self)
{
    for (piece *first; (first = STAILQ_FIRST(&self->pieces)) && first->arrived;) {
        uint32_t *crc = &self->job.data_crc32c;
        *crc = first->read.place.offset == self->start
                   ? first->crc32c
                   : crc32c_join(*crc, first->crc32c, first->read.item.length);
        STAILQ_REMOVE_HEAD(&self->pieces, link);
        self->piece_count--;
        free(first);
    }
}

static void on_chunk(chunk_read *read, const read_result *got, const shoal_error *error)
{
    piece *arrived = CONTAINER_OF(read, piece, read);
    get_job *self = arrived->owner;
    if (error) {
        fail(self, error);
        return;
    }
    if (self->out && got->data.data != read->whole_room)
        memcpy(self->out + (read->place.offset - self->start), got->data.data, got->data.size);
    arrived->arrived = true;
    arrived->crc32c = got->crc32c;
    add_to_checksum(self);
    job_note_progress(&self->job);
    if (self->next == self->end && self->piece_count == 0)
        succeed(self, self->out ? self->out : got->data.data);
    else
        pump(self);
}

/* Finds the range of a chunk that starts at `next`. False if the runs in hand do not reach it. */
static bool next_range(get_job *self, read_item *range)
{
    while (self->runs.count > 0 && self->next - self->run_offset >= self->runs.items->length) {
        self->run_offset += self->runs.items->length;
        self->runs = (run_list){self->runs.items + 1, self->runs.count - 1};
    }
    if (self->runs.count == 0)
        return false;
    const run *current = self->runs.items;
    uint64_t within = self->next - self->run_offset;
    uint64_t left = MIN(current->length - within, self->end - self->next);
    range->unchecked = true;
    range->volume = current->volume;
    range->slot = current->slot + (uint32_t)(within / current->chunk_size);
    range->offset = (uint32_t)(within % current->chunk_size);
    range->length = (uint32_t)MIN(left, current->chunk_size - range->offset);
    return true;
}

static layout_item next_place(const get_job *self)
{
    return (layout_item){bytes_at(self->file->version, ID_SIZE), self->next};
}

/* For the range that next_range() has just given. */
static bool is_whole_chunk(const get_job *self, read_item range)
{
    const run *current = self->runs.items;
    uint64_t left = current->length - (self->next - self->run_offset);
    return range.offset == 0 && range.length == MIN(left, current->chunk_size);
}

static void read_range(get_job *self, read_item range)
{
    piece *added = memory_new(sizeof *added);
    added->owner = self;
    added->read.client = self->job.client;
    added->read.item = range;
    added->read.crc32c = (optional_int){is_whole_file(self, range.length), self->file->info.crc32c};
    added->read.place = next_place(self);
    if (self->out && is_whole_chunk(self, range))
        added->read.whole_room = self->out + (self->next - self->start);
    added->read.done = on_chunk;
    STAILQ_INSERT_TAIL(&self->pieces, added, link);
    self->piece_count++;
    self->next += range.length;
    chunk_read_start(&added->read);
}

static void on_layout(query *asked, const void *result, const shoal_error *error)
{
    get_job *self = CONTAINER_OF(asked, get_job, query);
    const layout_result *page = result;
    if (!page) {
        fail(self, error);
        return;
    }
    shoal_error malformed;
    read_item unused;
    self->runs = run_list_copy(page->runs, &self->job.memory);
    self->run_offset = page->offset;
    if (run_list_check(page->runs, &malformed) != SHOAL_OK) {
        fail(self, &malformed);
    } else if (!next_range(self, &unused)) {
        error_format(&malformed, SHOAL_IO, "the NameNode sent a layout with a gap");
        fail(self, &malformed);
    } else {
        pump(self);
    }
}

static void pump(get_job *self)
{
    while (self->next < self->end && self->piece_count < WINDOW_CHUNKS && !self->query.active) {
        read_item range;
        if (next_range(self, &range)) {
            read_range(self, range);
        } else {
            self->item.layout = next_place(self);
            query_send(&self->query, self->job.client, &op_layout, &self->item, on_layout);
        }
    }
}

/* ---- Starting -------------------------------------------------------------------------------- */

static void start_reading(budget_claim *claim)
{
    get_job *self = CONTAINER_OF(claim, get_job, budget);
    uint64_t size = self->end - self->start;
    read_item first;
    bool borrows =
        job_reports_at_once(&self->job) && next_range(self, &first) && first.length == size;
    self->out = self->job.args.buffer;
    if (!self->out && !borrows) {
        shoal_error error;
        if (file_bytes_new(size, &self->job.owned, &error) != SHOAL_OK) {
            fail(self, &error);
            return;
        }
        self->out = self->job.owned;
    }
    pump(self);
}

static void plan(get_job *self, const file_version *file)
{
    const request_args *wanted = &self->job.args;
    self->file = file;
    self->runs = file->runs;
    uint64_t size = file_version_clip(file, wanted, &self->start);
    self->next = self->start;
    self->end = self->start + size;
    STAILQ_INIT(&self->pieces);
    if (size == 0) {
        succeed(self, wanted->buffer ? wanted->buffer : "");
        return;
    }
    self->budget.owner = &self->job;
    self->budget.size = wanted->buffer ? MIN(size, (uint64_t)WINDOW_CHUNKS * CHUNK_MAX) : size;
    self->budget.granted = start_reading;
    /* A thread that waits has one result at a time, and may be the one that frees the budget. */
    if (self->job.role == JOB_CALLBACK)
        read_budget_take(&self->budget);
    else
        start_reading(&self->budget);
}

static void on_lookup(query *asked, const void *result, const shoal_error *error)
{
    get_job *self = CONTAINER_OF(asked, get_job, query);
    const lookup_result *found = result;
    uint64_t read_up_to = self->job.args.read_up_to;
    shoal_error refusal;
    if (found && read_up_to > 0 && found->info.size > read_up_to) {
        bool opened = open_file_for_job(&self->job, found, &refusal) == SHOAL_OK;
        job_finish(&self->job, opened ? NULL : &refusal);
        return;
    }
    if (found && file_version_from_lookup(&self->job.args, found, &self->job.memory, &self->found,
                                          &refusal) != SHOAL_OK)
        error = &refusal;
    if (error) {
        job_finish(&self->job, error);
        return;
    }
    /* The version is settled, so later changes need not wait for its bytes. */
    path_locks_release(&self->job.client->locks, &self->job.claim);
    plan(self, &self->found);
}

static void find_version(job *base)
{
    get_job *self = CONTAINER_OF(base, get_job, job);
    if (base->args.file) {
        plan(self, &base->args.file->version);
        return;
    }
    self->item.lookup.path = base->args.name.path;
    query_send(&self->query, base->client, &op_lookup, &self->item, on_lookup);
}

static void interrupt(job *base, shoal_error *why)
{
    get_job *self = CONTAINER_OF(base, get_job, job);
    if (self->piece_count > 0)
        chunk_read_explain(&STAILQ_FIRST(&self->pieces)->read, why);
    else if (self->budget.waiting && why->status == SHOAL_TIMEOUT)
        error_prefix(why, "waiting for the memory that earlier gets hold");
    else
        query_explain(&self->query, why);
}

static void stop(job *base)
{
    get_job *self = CONTAINER_OF(base, get_job, job);
    query_stop(&self->query);
    read_budget_cancel(&self->budget);
    for (piece *each = STAILQ_FIRST(&self->pieces), *next; each; each = next) {
        next = STAILQ_NEXT(each, link);
        chunk_read_stop(&each->read);
        free(each);
    }
}

const job_kind get_kind = {
    .size = sizeof(get_job), .run = find_version, .interrupt = interrupt, .stop = stop};
