#include "client/cli/copy/download.h"

#include "client/cli/copy/metadata.h"
#include "client/lib/internal.h"
#include "src/protocol/status.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { PROBE_TIMEOUT_MS = 2000 };

typedef struct {
    job job;
    tree *into;
    shoal_type type;
    mode_t mode; /* as stored, or NO_MODE */
    mode_t mask;
    int64_t mtime_ns;
    bool is_fetched;  /* `data` holds all of it, unless the request failed */
    bool has_content; /* the local file has, so only its time and mode are set */
    uint8_t *data;
    const char *remote;
    const char *target;
    char path[]; /* followed by `remote` and `target` */
} entry;

/* ---- Failures -------------------------------------------------------------------------------- */

static bool cluster_serves_reads(shoal *client)
{
    arena memory;
    arena_init(&memory, 4096);
    cluster_status cluster;
    const direct_request ask = {.op = &op_status, .timeout_ms = PROBE_TIMEOUT_MS};
    bool serves = false;
    if (client_ask(client, &ask, &memory, &cluster, NULL) == SHOAL_OK && !cluster.refusal.data) {
        for (size_t i = 0; i < cluster.nodes.count; i++) {
            const node_status *node = &cluster.nodes.items[i];
            serves |= bytes_equal(node->role, bytes_of("datanode")) &&
                      bytes_equal(node->state, bytes_of("up"));
        }
    }
    arena_free(&memory);
    return serves;
}

void download_fail_remotely(transfer *run, const char *remote, const shoal_error *cause)
{
    if (!transfer_active(run))
        return;
    shoal_error error = *cause;
    transfer_name_path(&error, remote);
    /* It may be only this file's DataNodes that are down. */
    bool unreachable = error.status == SHOAL_UNAVAILABLE || error.status == SHOAL_TIMEOUT;
    if (unreachable && !cluster_serves_reads(run->call->client))
        transfer_stop(run, &error);
    else
        transfer_fail(run, &error);
}

/* ---- Streams --------------------------------------------------------------------------------- */

shoal_reader *download_open(transfer *run, const char *remote)
{
    shoal_error error;
    shoal_reader *reader;
    if (shoal_reader_open(run->call->client, &(shoal_request){.path = remote}, &reader, &error) ==
        SHOAL_OK)
        return reader;
    download_fail_remotely(run, remote, &error);
    return NULL;
}

bool download_pour(transfer *run, const char *remote, shoal_reader *reader,
                   bool (*take)(void *context, bytes block), void *context)
{
    while (transfer_active(run)) {
        shoal_error error;
        const void *data;
        size_t size;
        if (shoal_reader_next(reader, &data, &size, &error) != SHOAL_OK) {
            download_fail_remotely(run, remote, &error);
            return false;
        }
        if (size == 0)
            return true;
        if (!take(context, bytes_at(data, size)))
            return false;
    }
    return false;
}

typedef struct {
    transfer *run;
    int cause; /* an errno value */
} drafting;

static bool write_block(void *context, bytes block)
{
    drafting *self = context;
    self->cause = draft_write(&self->run->draft, block);
    self->run->bar.stream_bytes += (int64_t)block.size;
    return self->cause == 0;
}

/* ---- Entries --------------------------------------------------------------------------------- */

/* A file that is stored with no mode must not open up the one that it replaces. */
static mode_t file_mode(const entry *self, const char *name, mode_t stored)
{
    if (stored != NO_MODE)
        return stored;
    struct stat found;
    bool replaces = self->into->run->settings->force &&
                    fstatat(self->into->current, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
                    S_ISREG(found.st_mode);
    return replaces ? found.st_mode & ACCESSPERMS : DEFFILEMODE & ~self->mask;
}

/* These give an errno value, or 0 if there is nothing more to report. */

static int publish(const entry *self, const char *name, int64_t mtime_ns, uint64_t size_bytes)
{
    transfer *run = self->into->run;
    int cause = draft_publish(&run->draft, name, mtime_ns, run->settings->force);
    if (cause == 0)
        transfer_count_file(run, size_bytes);
    return cause;
}

/* Publishing decides, but there is no sense in fetching gigabytes that it is sure to refuse. */
static int foresee_refusal(const entry *self, const char *name)
{
    struct stat found;
    if (fstatat(self->into->current, name, &found, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? 0 : errno;
    if (S_ISDIR(found.st_mode))
        return EISDIR;
    return self->into->run->settings->force ? 0 : EEXIST;
}

static int write_streamed(const entry *self, const char *name)
{
    transfer *run = self->into->run;
    int cause = foresee_refusal(self, name);
    shoal_reader *reader = cause == 0 ? download_open(run, self->remote) : NULL;
    if (!reader)
        return cause;
    const shoal_info *info = shoal_reader_info(reader);
    drafting out = {run, draft_open(&run->draft, self->into->current,
                                    file_mode(self, name, metadata_mode(info, NO_MODE)))};
    bool is_whole = out.cause == 0 && download_pour(run, self->remote, reader, write_block, &out);
    run->bar.stream_bytes = 0;
    cause = is_whole ? publish(self, name, info->mtime_ns, info->size) : out.cause;
    draft_discard(&run->draft);
    shoal_reader_close(&reader);
    return cause;
}

static int write_fetched(const entry *self, const char *name)
{
    draft *file = &self->into->run->draft;
    int cause = draft_open(file, self->into->current, file_mode(self, name, self->mode));
    if (cause == 0)
        cause = draft_write(file, bytes_at(self->data, self->job.size_bytes));
    if (cause == 0)
        cause = publish(self, name, self->mtime_ns, self->job.size_bytes);
    draft_discard(file);
    return cause;
}

static int write_metadata(const entry *self, const char *name)
{
    int at = self->into->current;
    if (utimensat(at, name, metadata_times(self->mtime_ns).both, AT_SYMLINK_NOFOLLOW) != 0 ||
        (self->type == SHOAL_FILE &&
         fchmodat(at, name, file_mode(self, name, self->mode), AT_SYMLINK_NOFOLLOW) != 0))
        return errno;
    return 0;
}

static int write_entry(const entry *self, const char *name)
{
    if (self->has_content)
        return write_metadata(self, name);
    transfer *run = self->into->run;
    shoal_status status = self->job.outcome.status;
    if (self->type == SHOAL_LINK) {
        int cause = draft_publish_link(&run->draft, self->into->current, name, self->target,
                                       self->mtime_ns, run->settings->force);
        if (cause == 0)
            transfer_count_file(run, 0);
        return cause;
    }
    /* A file that has been replaced since it was listed may now be of any size. */
    if (!self->is_fetched || status == SHOAL_CHANGED)
        return write_streamed(self, name);
    if (status == SHOAL_OK)
        return write_fetched(self, name);
    download_fail_remotely(run, self->remote, &self->job.outcome);
    return 0;
}

/* Whoever names a disk means to write to it, and a file in its place would look like success. */
static bool would_replace_device(const entry *self, const char *name)
{
    struct stat found;
    return self->into->run->settings->force &&
           fstatat(self->into->current, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
           (S_ISBLK(found.st_mode) || S_ISCHR(found.st_mode));
}

static void place(const entry *self)
{
    if (self->type == SHOAL_DIRECTORY) {
        bool is_default = self->mode == NO_MODE;
        mode_t mode = is_default ? ACCESSPERMS & ~self->mask : self->mode;
        tree_add_directory(self->into, self->path,
                           (directory_metadata){mode, self->mtime_ns, is_default});
        return;
    }
    const char *name = tree_reach(self->into, self->path);
    if (!name)
        return;
    int cause = would_replace_device(self, name) ? ENOTBLK : write_entry(self, name);
    if (cause != 0)
        tree_fail(self->into, self->path, cause);
}

static void finish_entry(job *work)
{
    entry *self = CONTAINER_OF(work, entry, job);
    if (transfer_active(self->into->run))
        place(self);
    free(self->data);
    free(self);
}

static bool is_there_already(const tree *into, const char *path, const shoal_info *info)
{
    struct stat local;
    char target[PATH_MAX + 1];
    return metadata_look(into->root, path, false, &local, target) == 0 &&
           metadata_matches(&local, target, info);
}

static entry *entry_new(tree *into, const char *path, const char *remote, const shoal_info *info,
                        mode_t mask)
{
    const char *target = info->target ? info->target : "";
    entry *self = memory_new(sizeof *self + strlen(path) + strlen(remote) + strlen(target) + 3);
    char *end = stpcpy(self->path, path) + 1;
    self->remote = end;
    end = stpcpy(end, remote) + 1;
    self->target = end;
    stpcpy(end, target);
    self->job.finish = finish_entry;
    self->into = into;
    self->type = info->type;
    self->mask = mask;
    self->mode = metadata_mode(info, NO_MODE);
    self->mtime_ns = info->mtime_ns;
    return self;
}

void *download_fetch(window *to, job *work, const char *remote, const shoal_info *info)
{
    if (info->size == 0) {
        window_add(to, work, NULL);
        return NULL;
    }
    void *data = memory_resize(NULL, info->size);
    work->size_bytes = info->size;
    window_add(to, work,
               &(shoal_request){.op = SHOAL_GET,
                                .path = remote,
                                .if_version = info->version,
                                .length = info->size,
                                .buffer = data});
    return data;
}

void download_entry(tree *into, const char *path, const char *remote, const shoal_info *info,
                    mode_t mask)
{
    transfer *run = into->run;
    if (run->settings->resume && is_there_already(into, path, info)) {
        transfer_count_skipped(run, info->size);
        return;
    }
    entry *self = entry_new(into, path, remote, info, mask);
    self->is_fetched = info->type == SHOAL_FILE && info->size <= WINDOW_FILE_BYTES;
    if (self->is_fetched)
        self->data = download_fetch(&run->copies, &self->job, remote, info);
    else
        window_add(&run->copies, &self->job, NULL);
}

void download_metadata(tree *into, const char *path, const shoal_info *info)
{
    entry *self = entry_new(into, path, "", info, 0);
    self->has_content = true;
    window_add(&into->run->copies, &self->job, NULL);
}
