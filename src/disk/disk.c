#include "src/disk/disk.h"

#include "src/base/memory.h"
#include "src/base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

/* Turns what a call returned into a status. `name` is NULL for the folder itself. */
static shoal_status outcome(int64_t result, const char *verb, const disk *self, const char *name,
                            shoal_error *error)
{
    if (result >= 0)
        return SHOAL_OK;
    return error_system(error, (int)-result, "%s %s%s%s", verb, name ? name : "",
                        name ? " in " : "", text_quote(bytes_of(self->path)).text);
}

void disk_destroy(disk **self)
{
    if (*self)
        (*self)->calls->destroy(*self);
    *self = NULL;
}

shoal_status disk_attach(disk *self, shoal_error *error)
{
    int result = self->calls->attach(self);
    if (result == -EWOULDBLOCK)
        return error_set(error, SHOAL_BUSY, "the folder %s is already in use",
                         text_quote(bytes_of(self->path)).text);
    return outcome(result, "open", self, NULL, error);
}

shoal_status disk_list(disk *self, disk_visitor *visit, void *context, shoal_error *error)
{
    return outcome(self->calls->list(self, visit, context), "list", self, NULL, error);
}

shoal_status disk_measure(disk *self, disk_space *out, shoal_error *error)
{
    return outcome(self->calls->space(self, out), "measure", self, NULL, error);
}

shoal_status disk_size(disk *self, const char *name, uint64_t *size_bytes, shoal_error *error)
{
    int64_t result = self->calls->size(self, name);
    *size_bytes = (uint64_t)MAX(result, 0);
    return outcome(result, "find", self, name, error);
}

shoal_status disk_rename(disk *self, const char *from, const char *to, shoal_error *error)
{
    return outcome(self->calls->rename(self, from, to), "rename", self, from, error);
}

shoal_status disk_remove(disk *self, const char *name, shoal_error *error)
{
    int result = self->calls->remove(self, name);
    return outcome(result == -ENOENT ? 0 : result, "remove", self, name, error);
}

shoal_status disk_sync_names(disk *self, shoal_error *error)
{
    return outcome(self->calls->sync_names(self), "sync", self, NULL, error);
}

shoal_status disk_open(disk *self, const char *name, disk_open_mode mode, disk_file *out,
                       shoal_error *error)
{
    int handle = self->calls->open(self, name, mode);
    *out = (disk_file){.disk = handle >= 0 ? self : NULL, .handle = handle};
    (void)snprintf(out->name, sizeof out->name, "%s", name);
    return outcome(handle, "open", self, name, error);
}

void disk_close(disk_file *file)
{
    if (file->disk)
        file->disk->calls->close(file->disk, file->handle);
    file->disk = NULL;
}

/* Takes `done` bytes, and any empty parts, off the front. Gives how many parts one call can take.
 */
static int advance(struct iovec **parts, size_t *count, size_t done)
{
    for (; *count > 0 && done >= (*parts)->iov_len; ++*parts, --*count)
        done -= (*parts)->iov_len;
    if (*count > 0) {
        (*parts)->iov_base = (uint8_t *)(*parts)->iov_base + done;
        (*parts)->iov_len -= done;
    }
    return (int)MIN(*count, IOV_MAX);
}

shoal_status disk_read_parts(const disk_file *file, uint64_t offset, struct iovec *parts,
                             size_t count, bool may_wait, shoal_error *error)
{
    disk *owner = file->disk;
    for (int some = advance(&parts, &count, 0); some > 0;) {
        int64_t done = owner->calls->read(owner, file->handle, offset, parts, some, may_wait);
        if (done <= 0 && !may_wait)
            return error_set(error, SHOAL_BUSY, "the bytes are not in memory");
        if (done == 0)
            return error_set(error, SHOAL_CORRUPT, "%s has been cut short", file->name);
        if (done < 0)
            return outcome(done, "read", owner, file->name, error);
        offset += (uint64_t)done;
        some = advance(&parts, &count, (size_t)done);
    }
    return SHOAL_OK;
}

shoal_status disk_read(const disk_file *file, uint64_t offset, void *out, size_t size,
                       shoal_error *error)
{
    return disk_read_parts(file, offset, &(struct iovec){out, size}, 1, true, error);
}

shoal_status disk_write_parts(const disk_file *file, uint64_t offset, struct iovec *parts,
                              size_t count, shoal_error *error)
{
    disk *owner = file->disk;
    for (int some = advance(&parts, &count, 0); some > 0;) {
        int64_t done = owner->calls->write(owner, file->handle, offset, parts, some);
        if (done <= 0)
            return outcome(done ? done : -EIO, "write", owner, file->name, error);
        offset += (uint64_t)done;
        some = advance(&parts, &count, (size_t)done);
    }
    return SHOAL_OK;
}

shoal_status disk_write(const disk_file *file, uint64_t offset, bytes data, shoal_error *error)
{
    return disk_write_parts(file, offset, &(struct iovec){(void *)data.data, data.size}, 1, error);
}

shoal_status disk_truncate(const disk_file *file, uint64_t size_bytes, shoal_error *error)
{
    int result = file->disk->calls->truncate(file->disk, file->handle, size_bytes);
    return outcome(result, "truncate", file->disk, file->name, error);
}

shoal_status disk_sync(const disk_file *file, shoal_error *error)
{
    int result = file->disk->calls->sync(file->disk, file->handle);
    return outcome(result, "sync", file->disk, file->name, error);
}

void disk_advise(const disk_file *file, disk_hint hint, uint64_t offset, uint64_t size)
{
    file->disk->calls->hint(file->disk, file->handle, hint, offset, size);
}
