#include "broker/zeromq/file_request.h"

#include "broker/zeromq/reply.h"
#include "src/base/text.h"
#include "src/protocol/names.h"

#include <endian.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdatomic.h>

enum {
    READ_AT_ONCE_BYTES = 16 << 10, /* a file this small is read without first reserving room */
    JOB_HEAP_BYTES = 512,          /* a job's result and open file, for the budget */
    ENTRY_BYTES_MAX = 2 * SHOAL_PATH_MAX + ATTRIBUTE_BYTES_MAX + 1024,
    PAGE_BYTES_MAX = 3 << 20, /* the NameNode's largest page, with the names of the fields added */
};

typedef struct file_request file_request;

/* Jobs run at once on several threads, so each touches only itself. */
typedef struct {
    ticket ticket;
    file_request *owner;
    buffer result; /* a map, ready to send */
    shoal_file *file;
    uint64_t offset;
    uint64_t length; /* asked for; once open, what will be read; 0 after a failure */
    size_t position; /* of those bytes in the data frame */
    bool failed;
} job;

typedef void file_request_function(file_request *self);

struct file_request {
    submitter *submitter;
    request *origin;
    const command *command;
    msgpack_object id;
    int64_t deadline_us;
    buffer data;
    atomic_size_t unfinished;
    file_request_function *after_round;
    size_t count;
    job jobs[];
};

/* ---- Rounds ---------------------------------------------------------------------------------- */

/* Whoever begins a round holds a share of it too, so that it cannot end while jobs are starting. */
static void round_begin(file_request *self, file_request_function *after)
{
    self->after_round = after;
    atomic_store_explicit(&self->unfinished, 1, memory_order_relaxed);
}

static void round_leave(file_request *self)
{
    if (atomic_fetch_sub(&self->unfinished, 1) == 1)
        self->after_round(self);
}

static void job_submit(job *self, ticket_function *done)
{
    file_request *owner = self->owner;
    self->ticket.origin = owner->origin;
    self->ticket.deadline_us = owner->deadline_us;
    self->ticket.done = done;
    atomic_fetch_add(&owner->unfinished, 1);
    submitter_submit(owner->submitter, &self->ticket);
}

static const msgpack_object *job_id(const job *self)
{
    return self->owner->command->batch ? NULL : &self->owner->id;
}

static void job_fail(job *self, shoal_status status, const char *message)
{
    reply_failure(&self->result, job_id(self), status, message);
    self->failed = true;
    self->length = 0;
}

/* ---- Replying -------------------------------------------------------------------------------- */

/* A read that failed leaves a gap, which the bytes after it move down to close. */
static void settle_data(file_request *self)
{
    for (job *each = self->jobs; each < self->jobs + self->count; each++) {
        shoal_file_close(&each->file);
        if (each->length > 0 && each->position != self->data.size)
            memmove(self->data.data + self->data.size, self->data.data + each->position,
                    each->length);
        self->data.size += each->length;
    }
}

static buffer join_results(file_request *self)
{
    buffer header = {0};
    reply_begin(&header, &self->id, 1);
    wire_put_text(&header, bytes_of("results"));
    wire_put_array(&header, self->count);
    for (job *each = self->jobs; each < self->jobs + self->count; each++) {
        buffer_append(&header, buffer_bytes(&each->result));
        buffer_free(&each->result);
    }
    return header;
}

static void send_reply(file_request *self)
{
    bool batch = self->command->batch;
    bool reads = self->command->gives == GIVES_BYTES;
    if (reads)
        settle_data(self);
    /* It lives in the request's memory, which the reply frees. */
    buffer header = batch ? join_results(self) : self->jobs[0].result;
    buffer data = self->data;
    bool has_data = reads && (batch || !self->jobs[0].failed);
    request_reply(self->origin, &header, 0, has_data ? &data : NULL);
    buffer_free(&data);
}

/* ---- The second round of a read -------------------------------------------------------------- */

static void on_read(ticket *entry, const shoal_result *result)
{
    job *self = CONTAINER_OF(entry, job, ticket);
    if (result->status != SHOAL_OK)
        job_fail(self, result->status, result->message);
    round_leave(self->owner);
}

static void on_room(ticket *entry, const shoal_result *result)
{
    file_request *self = CONTAINER_OF(entry, job, ticket)->owner;
    const job *last = &self->jobs[self->count - 1];
    if (result->status == SHOAL_OK)
        buffer_reserve(&self->data, last->position + last->length);
    for (job *each = self->jobs; each < self->jobs + self->count; each++) {
        if (each->length == 0)
            continue;
        if (result->status != SHOAL_OK) {
            job_fail(each, result->status, result->message);
            continue;
        }
        each->ticket.reply_bytes = 0;
        each->ticket.call = (shoal_request){.op = SHOAL_READ,
                                            .file = each->file,
                                            .offset = each->offset,
                                            .length = each->length,
                                            .buffer = self->data.data + each->position};
        job_submit(each, on_read);
    }
    round_leave(self);
}

static void read_opened_files(file_request *self)
{
    size_t data_bytes = 0;
    size_t header_bytes = 0;
    for (job *each = self->jobs; each < self->jobs + self->count; each++) {
        if (each->length > DATA_MAX - data_bytes) {
            reply_ask_again(&each->result);
            each->length = 0;
        }
        each->position = data_bytes;
        data_bytes += each->length;
        header_bytes += each->result.size;
    }
    round_begin(self, send_reply);
    if (data_bytes > 0 || self->count > 1) {
        /* Between rounds every ticket is idle, so the first can ask for room for them all. */
        self->jobs[0].ticket.call.op = 0;
        self->jobs[0].ticket.reply_bytes = header_bytes + data_bytes;
        job_submit(&self->jobs[0], on_room);
    }
    round_leave(self);
}

/* ---- The first round ------------------------------------------------------------------------- */

static shoal_status clip_range(job *self, uint64_t file_size, shoal_error *error)
{
    self->length = MIN(self->length, file_size - MIN(self->offset, file_size));
    if (self->length > DATA_MAX)
        return error_set(error, SHOAL_TOO_LARGE,
                         "%s: %" PRIu64 " bytes are more than the %s that one reply carries: "
                         "read it by ranges, with 'offset' and 'length'",
                         text_quote(bytes_of(self->ticket.call.path)).text, self->length,
                         text_size(DATA_MAX).text);
    return SHOAL_OK;
}

static void on_result(ticket *entry, const shoal_result *result)
{
    job *self = CONTAINER_OF(entry, job, ticket);
    shoal_error error;
    self->file = result->file;
    if (result->status != SHOAL_OK)
        job_fail(self, result->status, result->message);
    else if (self->file && clip_range(self, result->info.size, &error) != SHOAL_OK)
        job_fail(self, error.status, error.message);
    else
        reply_success(&self->result, job_id(self), self->owner->command->gives, result,
                      self->length);
    round_leave(self->owner);
}

static void on_opened_or_read(ticket *entry, const shoal_result *result)
{
    job *self = CONTAINER_OF(entry, job, ticket);
    if (result->status == SHOAL_OK && !result->file) {
        self->length = result->size;
        memcpy(buffer_reserve(&self->owner->data, result->size), result->data, result->size);
        self->owner->after_round = send_reply;
    }
    on_result(entry, result);
}

/* Whether a get may save itself the second round. A connection that is owed much must not. */
static bool may_read_at_once(const job *self)
{
    return !self->owner->command->batch && self->offset == 0 && self->length == UINT64_MAX &&
           request_reserve(self->owner->origin, 0);
}

/* A page's size is not known until it is here, and by then it is too late to wait. */
static size_t page_bytes_max(const shoal_request *call)
{
    size_t entries = call->limit ? call->limit : LIST_LIMIT_DEFAULT;
    return MIN((entries + 1) * ENTRY_BYTES_MAX, PAGE_BYTES_MAX);
}

static void job_start(file_request *owner, job *self, const arguments *given, bytes data)
{
    self->owner = owner;
    self->offset = given->offset;
    self->length = arguments_have(given, FIELD_LENGTH) ? given->length : UINT64_MAX;
    shoal_request *call = &self->ticket.call;
    shoal_error error;
    if (command_to_call(owner->command, given, &owner->origin->memory, call, &error) != SHOAL_OK) {
        job_fail(self, error.status, error.message);
        return;
    }
    call->data = data.data;
    call->size = data.size;
    call->lend = owner->command->takes_data;
    if (call->op == SHOAL_LIST)
        self->ticket.reply_bytes = page_bytes_max(call);
    if (call->op == SHOAL_OPEN && may_read_at_once(self)) {
        request_charge(owner->origin, READ_AT_ONCE_BYTES);
        call->read_up_to = READ_AT_ONCE_BYTES;
    }
    job_submit(self, call->read_up_to ? on_opened_or_read : on_result);
}

/* ---- Batches --------------------------------------------------------------------------------- */

/* All before any starts, so that a batch that is refused has changed nothing. */
static shoal_status decode_files(request *incoming, const command *what, msgpack_object_array files,
                                 arguments *out, shoal_error *error)
{
    size_t left = incoming->data.size;
    for (uint32_t i = 0; i < files.size; i++) {
        shoal_status status =
            command_decode_file(what, &files.ptr[i], &incoming->memory, &out[i], error);
        if (status == SHOAL_OK && out[i].size > left)
            status = error_set(error, SHOAL_INVALID, "'size' runs past the end of the data frame");
        if (status != SHOAL_OK)
            return error_wrap(error, status, "files[%" PRIu32 "]", i);
        left -= out[i].size;
    }
    if (left > 0)
        return error_set(error, SHOAL_INVALID,
                         "the data frame has %zu bytes more than the sizes in 'files'", left);
    return SHOAL_OK;
}

/* A batch's token stands for one per file, which depends on the file's place in the batch. */
static bytes file_token(bytes batch_token, uint64_t index, arena *memory)
{
    const uint64_t key[2] = {htole64(index), 0};
    uint8_t *token = arena_new(memory, crypto_generichash_BYTES);
    crypto_generichash(token, crypto_generichash_BYTES, batch_token.data, batch_token.size,
                       (const uint8_t *)key, sizeof key);
    return bytes_at(token, crypto_generichash_BYTES);
}

static shoal_status start_files(file_request *self, const arguments *given, shoal_error *error)
{
    request *incoming = self->origin;
    arguments *files = memory_new((self->count + 1) * sizeof *files);
    shoal_status status =
        decode_files(incoming, self->command, given->files.via.array, files, error);
    size_t position = 0;
    for (size_t i = 0; status == SHOAL_OK && i < self->count; i++) {
        if (given->token.data && !files[i].token.data)
            files[i].token = file_token(given->token, i, &incoming->memory);
        job_start(self, &self->jobs[i], &files[i],
                  bytes_slice(incoming->data, position, files[i].size));
        position += files[i].size;
    }
    free(files);
    return status;
}

void file_request_start(submitter *way_in, request *incoming, const command *what,
                        const arguments *given, int64_t deadline_us)
{
    size_t count = what->batch ? given->files.via.array.size : 1;
    size_t size = sizeof(file_request) + count * sizeof(job);
    /* The header is held three times: as it came, parsed, and as C strings. */
    size_t parsed_bytes = MIN(incoming->header.size, WIRE_VALUES_MAX) * sizeof(msgpack_object);
    request_charge(incoming, size + count * JOB_HEAP_BYTES + incoming->header.size +
                                 (what->batch ? parsed_bytes : 0));
    incoming->weight = MAX(count, 1);

    file_request *self = arena_new(&incoming->memory, size);
    self->submitter = way_in;
    self->origin = incoming;
    self->command = what;
    self->id = given->id;
    self->deadline_us = deadline_us;
    self->count = count;
    round_begin(self, what->gives == GIVES_BYTES ? read_opened_files : send_reply);

    shoal_error error;
    if (!what->batch) {
        job_start(self, &self->jobs[0], given, incoming->data);
    } else if (start_files(self, given, &error) != SHOAL_OK) {
        reply_refuse(incoming, &given->id, &error);
        return;
    }
    round_leave(self);
}
