#include "client/cli/copy/draft.h"

#include "client/cli/copy/metadata.h"
#include "src/base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static int cause_of(int result)
{
    return result < 0 ? errno : 0;
}

/* It is noted before it is used, so that a signal in between leaves nothing. */
static const char *take_temporary_name(draft *self)
{
    snprintf(self->temporary_name, sizeof self->temporary_name, ".shoal-%016" PRIx64, random_id());
    self->has_name = true;
    return self->temporary_name;
}

int draft_open(draft *self, int directory, mode_t mode)
{
    self->directory = directory;
    self->descriptor = openat(directory, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (self->descriptor < 0 && errno == EOPNOTSUPP)
        self->descriptor = openat(directory, take_temporary_name(self),
                                  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    self->is_open = self->descriptor >= 0;
    if (!self->is_open)
        self->has_name = false;
    return cause_of(self->descriptor);
}

int draft_write(draft *self, bytes data)
{
    while (data.size > 0) {
        ssize_t written = write(self->descriptor, data.data, data.size);
        if (written < 0)
            return errno;
        data = bytes_slice(data, (size_t)written, data.size - (size_t)written);
    }
    return 0;
}

static int link_unnamed(const draft *self, const char *name)
{
    int cause = cause_of(linkat(self->descriptor, "", self->directory, name, AT_EMPTY_PATH));
    if (cause != ENOENT)
        return cause;
    /* Before Linux 6.10, only root may link a descriptor directly. */
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", self->descriptor);
    return cause_of(linkat(AT_FDCWD, path, self->directory, name, AT_SYMLINK_FOLLOW));
}

static int rename_into_place(draft *self, const char *name, bool replace)
{
    int at = self->directory;
    int cause =
        cause_of(renameat2(at, self->temporary_name, at, name, replace ? 0 : RENAME_NOREPLACE));
    if (cause == 0)
        self->has_name = false;
    /* NFS has no such flag, but a new link never replaces anything either. */
    if (cause == EINVAL && !replace)
        return cause_of(linkat(at, self->temporary_name, at, name, 0));
    return cause;
}

static int publish(draft *self, const char *name, int64_t mtime_ns, bool replace)
{
    if (futimens(self->descriptor, metadata_times(mtime_ns).both) != 0)
        return errno;
    if (!self->has_name) {
        int cause = link_unnamed(self, name);
        if (cause != EEXIST || !replace)
            return cause;
        cause = link_unnamed(self, take_temporary_name(self));
        if (cause != 0)
            return cause;
    }
    /* A network file system may not report a failed write until now. */
    self->is_open = false;
    if (close(self->descriptor) != 0)
        return errno;
    return rename_into_place(self, name, replace);
}

int draft_publish(draft *self, const char *name, int64_t mtime_ns, bool replace)
{
    int cause = publish(self, name, mtime_ns, replace);
    draft_discard(self);
    return cause;
}

int draft_publish_link(draft *self, int directory, const char *name, const char *target,
                       int64_t mtime_ns, bool replace)
{
    self->directory = directory;
    int cause = cause_of(symlinkat(target, directory, name));
    if (cause == EEXIST && replace) {
        cause = cause_of(symlinkat(target, directory, take_temporary_name(self)));
        if (cause == 0)
            cause = rename_into_place(self, name, true);
        draft_discard(self);
    }
    if (cause != 0)
        return cause;
    return cause_of(utimensat(directory, name, metadata_times(mtime_ns).both, AT_SYMLINK_NOFOLLOW));
}

void draft_discard(draft *self)
{
    if (self->is_open) {
        self->is_open = false;
        close(self->descriptor);
    }
    if (self->has_name) {
        unlinkat(self->directory, self->temporary_name, 0);
        self->has_name = false;
    }
}
