#include "client/cli/copy/upload.h"

#include "client/cli/copy/metadata.h"
#include "client/cli/copy/operands.h"
#include "client/cli/copy/walk.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { STREAM_READ_BYTES = 1 << 20 };

/* ---- Failures -------------------------------------------------------------------------------- */

static short_text local_name(const upload *self)
{
    return operand_quote_below(self->operand, self->below);
}

void upload_fail_locally(const upload *self, int cause)
{
    shoal_error error;
    error_system(&error, cause, "read %s", local_name(self).text);
    transfer_fail(self->run, &error);
}

void upload_fail_remotely(transfer *run, const char *remote, const shoal_error *cause)
{
    shoal_error error = *cause;
    transfer_name_path(&error, remote);
    switch (error.status) {
    case SHOAL_UNAVAILABLE:
    case SHOAL_TIMEOUT:
    case SHOAL_UNKNOWN_OUTCOME:
    case SHOAL_NO_SPACE:
    case SHOAL_DENIED:
        transfer_stop(run, &error);
        break;
    default:
        transfer_fail(run, &error);
    }
}

/* Unlike the other time, the status time cannot be set back. But it also moves when the file only
 * gains or loses a name, as when an editor puts a new one in its place. */
static bool was_touched(const struct stat *before, const struct stat *after)
{
    return after->st_nlink == before->st_nlink &&
           (after->st_ctim.tv_sec != before->st_ctim.tv_sec ||
            after->st_ctim.tv_nsec != before->st_ctim.tv_nsec);
}

/* What was read may be part old and part new if the file has changed since `before`. */
static bool stayed_the_same(const upload *self, int descriptor, const struct stat *before)
{
    struct stat after;
    if (fstat(descriptor, &after) != 0) {
        upload_fail_locally(self, errno);
        return false;
    }
    if (after.st_size == before->st_size &&
        metadata_mtime_ns(&after) == metadata_mtime_ns(before) && !was_touched(before, &after))
        return true;
    shoal_error error;
    error_format(&error, SHOAL_CHANGED, "%s changed while it was being read, and was not stored",
                 local_name(self).text);
    transfer_fail(self->run, &error);
    return false;
}

/* ---- In one request -------------------------------------------------------------------------- */

typedef struct {
    job job;
    transfer *run;
    bool is_file; /* or a link */
    void *data;
    char remote[];
} send_job;

static void finish_send(job *work)
{
    send_job *self = CONTAINER_OF(work, send_job, job);
    if (work->outcome.status != SHOAL_OK)
        upload_fail_remotely(self->run, self->remote, &work->outcome);
    else if (self->is_file)
        transfer_count_file(self->run, work->size_bytes);
    free(self->data);
    free(self);
}

void upload_request(transfer *run, const shoal_request *request, void *data)
{
    size_t remote_size = strlen(request->path) + 1;
    send_job *sending = memory_new(sizeof *sending + remote_size);
    sending->job.size_bytes = request->size;
    sending->job.finish = finish_send;
    sending->run = run;
    sending->is_file = request->op == SHOAL_PUT || request->op == SHOAL_SYMLINK;
    sending->data = data;
    memcpy(sending->remote, request->path, remote_size);
    shoal_request lending = *request;
    lending.data = data;
    lending.lend = data != NULL;
    /* A mkdir has the same result before or after its contents. If they waited for it, each level
     * of a tree would cost a sync of its own. */
    if (request->op == SHOAL_MKDIR)
        lending.scope = table_hash(bytes_of(request->path), 0);
    window_add(&run->copies, &sending->job, &lending);
}

static void send_request(const upload *self, shoal_request request, void *data,
                         const struct stat *local)
{
    request.path = self->remote;
    request.overwrite = self->run->settings->force && request.op != SHOAL_MKDIR;
    stored_metadata metadata;
    metadata_attach(&request, local, &metadata);
    upload_request(self->run, &request, data);
}

void upload_directory(const upload *self, const struct stat *local)
{
    send_request(self, (shoal_request){.op = SHOAL_MKDIR}, NULL, local);
}

/* Gives `local` and, if it is a link, its `target`. */
static bool look_at(const upload *self, struct stat *local, char target[static PATH_MAX + 1])
{
    int cause = metadata_look(self->directory, self->name, self->follow, local, target);
    if (cause != 0)
        upload_fail_locally(self, cause);
    return cause == 0;
}

void upload_link(const upload *self)
{
    struct stat local;
    char target[PATH_MAX + 1];
    if (look_at(self, &local, target))
        send_request(self, (shoal_request){.op = SHOAL_SYMLINK, .to = target}, NULL, &local);
}

/* False if there is more than the file's size led us to expect, as in /proc. */
static bool send_whole(const upload *self, int descriptor, const struct stat *local)
{
    /* Asking for one byte too many finds the end of the file without a second read. */
    size_t expected = (size_t)local->st_size;
    uint8_t *data = memory_resize(NULL, expected + 1);
    size_t size = 0;
    ssize_t got;
    do {
        got = pread(descriptor, data + size, expected + 1 - size, (off_t)size);
        size += (size_t)MAX(got, 0);
    } while (got > 0 && size < expected);

    if (got < 0) {
        upload_fail_locally(self, errno);
    } else if (size <= expected && stayed_the_same(self, descriptor, local)) {
        send_request(self, (shoal_request){.op = SHOAL_PUT, .size = size}, data, local);
        return true;
    }
    free(data);
    return size <= expected;
}

/* ---- As a stream ----------------------------------------------------------------------------- */

bool upload_writer_open(upload_writer *self, transfer *run, const shoal_request *request)
{
    *self = (upload_writer){.run = run, .remote = request->path};
    shoal_error error;
    if (shoal_writer_open(run->call->client, request, &self->writer, &error) == SHOAL_OK)
        return true;
    upload_fail_remotely(run, self->remote, &error);
    return false;
}

bool upload_writer_write(upload_writer *self, bytes block)
{
    shoal_error error;
    if (shoal_writer_write(self->writer, block.data, block.size, &error) != SHOAL_OK) {
        upload_fail_remotely(self->run, self->remote, &error);
        return false;
    }
    self->size_bytes += block.size;
    self->run->bar.stream_bytes = (int64_t)self->size_bytes;
    return true;
}

void upload_writer_close(upload_writer *self, bool commit)
{
    shoal_error error;
    shoal_status status = commit ? shoal_writer_commit(&self->writer, NULL, &error) : SHOAL_OK;
    shoal_writer_abort(&self->writer);
    self->run->bar.stream_bytes = 0;
    if (status != SHOAL_OK)
        upload_fail_remotely(self->run, self->remote, &error);
    else if (commit)
        transfer_count_file(self->run, self->size_bytes);
}

/* Whether all of the input went to `out`. */
static bool pump(const upload *self, int descriptor, upload_writer *out)
{
    uint8_t *block = memory_resize(NULL, STREAM_READ_BYTES);
    bool ended = false;
    while (!ended && transfer_active(self->run)) {
        ssize_t got = read(descriptor, block, STREAM_READ_BYTES);
        if (got < 0 && errno == EAGAIN) { /* whoever started us left it non-blocking */
            poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, -1);
            continue;
        }
        if (got < 0) {
            upload_fail_locally(self, errno);
            break;
        }
        if (got > 0 && !upload_writer_write(out, bytes_at(block, (size_t)got)))
            break;
        ended = got == 0;
    }
    free(block);
    /* Ctrl-C also ends whatever feeds a pipe, and that looks like the end of the input. */
    return ended && transfer_active(self->run);
}

static void stream(const upload *self, int descriptor, const struct stat *local, bool with_metadata)
{
    shoal_request request = {.path = self->remote, .overwrite = self->run->settings->force};
    stored_metadata metadata;
    if (with_metadata)
        metadata_attach(&request, local, &metadata);
    upload_writer out;
    if (!upload_writer_open(&out, self->run, &request))
        return;
    bool is_whole = pump(self, descriptor, &out) &&
                    (!S_ISREG(local->st_mode) || stayed_the_same(self, descriptor, local));
    upload_writer_close(&out, is_whole);
}

void upload_stream(const upload *self, int descriptor)
{
    /* A larger pipe means fewer switches between us and its writer. Other files refuse this. */
    fcntl(descriptor, F_SETPIPE_SZ, STREAM_READ_BYTES);
    struct stat local;
    if (fstat(descriptor, &local) == 0)
        stream(self, descriptor, &local, false);
    else
        upload_fail_locally(self, errno);
}

void upload_file(const upload *self)
{
    /* O_NONBLOCK, in case it has become a named pipe since we looked. */
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (self->follow ? 0 : O_NOFOLLOW);
    int descriptor = openat(self->directory, self->name, flags);
    struct stat local;
    if (descriptor < 0 || fstat(descriptor, &local) != 0)
        upload_fail_locally(self, errno);
    else if (S_ISBLK(local.st_mode) && self->follow)
        stream(self, descriptor, &local, false);
    else if (!S_ISREG(local.st_mode))
        upload_fail_locally(self, S_ISDIR(local.st_mode) ? EISDIR : ENOTSUP);
    else if (local.st_size > WINDOW_FILE_BYTES || !send_whole(self, descriptor, &local))
        stream(self, descriptor, &local, true);
    if (descriptor >= 0)
        close(descriptor);
}

void upload_by_path(const upload *self, bool is_link)
{
    upload file = *self;
    bool is_nested = strchr(self->below, '/') != NULL;
    if (is_nested) {
        file.directory = walk_open_parent(self->directory, self->name, &file.name);
        if (file.directory < 0) {
            upload_fail_locally(self, errno);
            return;
        }
    }
    (is_link ? upload_link : upload_file)(&file);
    if (is_nested)
        close(file.directory);
}

/* ---- After a look at what is stored ---------------------------------------------------------- */

typedef struct {
    job job;
    upload file; /* with its own copies of `below`, `remote` and `name` */
    struct stat local;
    char *target;
    bool is_stored;
} check_job;

static void compare(job *work, const shoal_result *found)
{
    check_job *self = CONTAINER_OF(work, check_job, job);
    self->is_stored = metadata_matches(&self->local, self->target, &found->info);
}

static void finish_check(job *work)
{
    check_job *self = CONTAINER_OF(work, check_job, job);
    const upload *file = &self->file;
    if (work->outcome.status != SHOAL_OK && work->outcome.status != SHOAL_NOT_FOUND)
        upload_fail_remotely(file->run, file->remote, &work->outcome);
    else if (self->is_stored)
        transfer_count_skipped(file->run, S_ISREG(self->local.st_mode) ? self->local.st_size : 0);
    else if (transfer_active(file->run))
        upload_by_path(file, S_ISLNK(self->local.st_mode));
    free((char *)file->below);
    free((char *)file->remote);
    free((char *)file->name);
    free(self->target);
    free(self);
}

void upload_unless_stored(const upload *self)
{
    struct stat local;
    char target[PATH_MAX + 1];
    if (!look_at(self, &local, target))
        return;
    check_job *check = memory_new(sizeof *check);
    check->job.finish = finish_check;
    check->job.inspect = compare;
    check->local = local;
    check->target = memory_text(bytes_of(target));
    check->file = *self;
    check->file.below = memory_text(bytes_of(self->below));
    check->file.remote = memory_text(bytes_of(self->remote));
    check->file.name = memory_text(bytes_of(self->name));
    window_add(&self->run->checks, &check->job,
               &(shoal_request){.op = SHOAL_STAT, .path = self->remote});
}
