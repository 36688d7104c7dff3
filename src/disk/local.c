/* The disk calls on a real folder. They go through a descriptor of it, which also holds its lock.
 */
#include "src/disk/disk.h"

#include "src/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef struct {
    disk base;
    atomic_int folder;
} local_disk;

static const int FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

static int folder_of(disk *self)
{
    return CONTAINER_OF(self, local_disk, base)->folder;
}

static int checked(int result)
{
    return result < 0 ? -errno : result;
}

static int64_t checked_size(ssize_t result)
{
    return result < 0 ? -errno : result;
}

/* Opens a folder, durably making it and any missing parents first. */
static int open_folder(const char *path, mode_t mode) /* NOLINT(misc-no-recursion): one a level */
{
    int folder = checked(open(path, FOLDER_FLAGS));
    if (folder != -ENOENT)
        return folder;
    char *copy = memory_text(bytes_of(path));
    const char *above = dirname(copy);
    int parent = strcmp(above, path) != 0 ? open_folder(above, 0755) : -ENOENT;
    free(copy);
    if (parent < 0)
        return parent;
    bool made = (mkdir(path, mode) == 0 || errno == EEXIST) && fsync(parent) == 0;
    folder = made ? checked(open(path, FOLDER_FLAGS)) : -errno;
    close(parent);
    return folder;
}

static bool same_file(int a, int b)
{
    struct stat first;
    struct stat second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int local_attach(disk *base)
{
    local_disk *self = CONTAINER_OF(base, local_disk, base);
    int folder = open_folder(base->path, 0700);
    if (folder < 0)
        return folder;
    if (self->folder >= 0 && same_file(folder, self->folder))
        return checked(close(folder));
    int result = checked(flock(folder, LOCK_EX | LOCK_NB));
    /* A mount point may belong to someone else. The files are private either way. */
    if (result == 0)
        (void)fchmod(folder, 0700);
    if (result == 0 && self->folder < 0) {
        self->folder = folder;
        return 0;
    }
    /* The number stays the same, since another thread may be about to use it. */
    if (result == 0)
        result = checked(dup3(folder, self->folder, O_CLOEXEC));
    close(folder);
    return result;
}

static void local_destroy(disk *self)
{
    if (folder_of(self) >= 0)
        close(folder_of(self));
    free(CONTAINER_OF(self, local_disk, base));
}

static int local_list(disk *self, disk_visitor *visit, void *context)
{
    struct dirent **entries = NULL;
    int count = checked(scandirat(folder_of(self), ".", &entries, NULL, NULL));
    for (int i = 0; i < count; i++) {
        visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return count;
}

static int local_space(disk *self, disk_space *out)
{
    struct statvfs space;
    if (fstatvfs(folder_of(self), &space) != 0)
        return -errno;
    *out = (disk_space){space.f_blocks * space.f_frsize, space.f_bavail * space.f_frsize};
    return 0;
}

static int64_t local_size(disk *self, const char *name)
{
    struct stat file;
    return fstatat(folder_of(self), name, &file, 0) == 0 ? file.st_size : -errno;
}

static int local_rename(disk *self, const char *from, const char *to)
{
    return checked(renameat(folder_of(self), from, folder_of(self), to));
}

static int local_remove(disk *self, const char *name)
{
    return checked(unlinkat(folder_of(self), name, 0));
}

static int local_sync_names(disk *self)
{
    return checked(fsync(folder_of(self)));
}

static int local_open(disk *self, const char *name, disk_open_mode mode)
{
    static const int flags[] = {[DISK_EXISTING_OR_NEW] = O_CREAT, [DISK_NEW] = O_CREAT | O_EXCL};
    int handle = checked(openat(folder_of(self), name, O_RDWR | O_CLOEXEC | flags[mode], 0600));
    /* Access times would make reads dirty the inode. Only the file's owner may turn them off. */
    if (handle >= 0)
        (void)fcntl(handle, F_SETFL, O_NOATIME);
    return handle;
}

static void local_close(disk *self, int handle)
{
    (void)self;
    close(handle);
}

static int64_t local_read(disk *self, int handle, uint64_t offset, const struct iovec *parts,
                          int count, bool may_wait)
{
    (void)self;
    int flags = may_wait ? 0 : RWF_NOWAIT;
    return checked_size(TEMP_FAILURE_RETRY(preadv2(handle, parts, count, (off_t)offset, flags)));
}

static int64_t local_write(disk *self, int handle, uint64_t offset, const struct iovec *parts,
                           int count)
{
    (void)self;
    return checked_size(TEMP_FAILURE_RETRY(pwritev(handle, parts, count, (off_t)offset)));
}

static int local_truncate(disk *self, int handle, uint64_t size)
{
    (void)self;
    return checked(ftruncate(handle, (off_t)size));
}

static int local_sync(disk *self, int handle)
{
    (void)self;
    return checked(fdatasync(handle));
}

static void local_hint(disk *self, int handle, disk_hint hint, uint64_t offset, uint64_t size)
{
    (void)self;
    /* Without a flag to wait, this leaves any write error for the sync to report. */
    if (hint == DISK_WILL_SYNC)
        (void)sync_file_range(handle, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
    else
        (void)posix_fadvise(handle, (off_t)offset, (off_t)size,
                            hint == DISK_WILL_READ ? POSIX_FADV_WILLNEED : POSIX_FADV_DONTNEED);
}

static const disk_calls local_calls = {
    .attach = local_attach,
    .destroy = local_destroy,
    .list = local_list,
    .space = local_space,
    .size = local_size,
    .rename = local_rename,
    .remove = local_remove,
    .sync_names = local_sync_names,
    .open = local_open,
    .close = local_close,
    .read = local_read,
    .write = local_write,
    .truncate = local_truncate,
    .sync = local_sync,
    .hint = local_hint,
};

disk *disk_new_local(const char *path)
{
    local_disk *self = memory_new(sizeof *self);
    self->base = (disk){&local_calls, path};
    self->folder = -1;
    return &self->base;
}
