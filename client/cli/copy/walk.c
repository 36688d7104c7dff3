#include "client/cli/copy/walk.h"

#include "client/cli/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_LEVELS = 16 };

typedef struct {
    DIR *entries;
    size_t path_size;
} level;

typedef struct {
    const walk_visitor *visitor;
    bool stopped;
    level levels[OPEN_LEVELS];
    size_t depth;
    char path[PATH_MAX + 1 + NAME_MAX + 1];

    /* Directories below the open levels wait their turn in an unnamed file, each as its path and a
     * terminator. There may be any number of them. */
    FILE *deferred;
    off_t deferred_taken;
} walker;

static void fail(const walker *self, int cause)
{
    if (self->visitor->fail)
        self->visitor->fail(self->visitor->context, self->path, cause);
}

/* Goes into the directory that `self->path` names. */
static void descend(walker *self, int parent, const char *name)
{
    int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *entries = directory < 0 ? NULL : fdopendir(directory);
    if (entries) {
        self->levels[self->depth++] = (level){entries, strlen(self->path)};
        return;
    }
    fail(self, errno);
    if (directory >= 0)
        close(directory);
}

static void defer(walker *self)
{
    if (!self->deferred)
        self->deferred = temporary_file();
    if (!self->deferred || fseeko(self->deferred, 0, SEEK_END) != 0 ||
        fwrite(self->path, strlen(self->path) + 1, 1, self->deferred) != 1 ||
        fflush(self->deferred) != 0)
        fail(self, errno);
}

/* Puts the next deferred directory in `self->path`. */
static bool take_deferred(walker *self)
{
    if (!self->deferred)
        return false;
    ssize_t size = pread(fileno(self->deferred), self->path, PATH_MAX, self->deferred_taken);
    if (size < 0)
        fail(self, errno);
    if (size <= 0 || !memchr(self->path, '\0', (size_t)size))
        return false;
    self->deferred_taken += (off_t)strlen(self->path) + 1;
    return true;
}

static void visit(walker *self, const level *parent, const struct dirent *found)
{
    char *end = self->path + parent->path_size;
    if (parent->path_size > 0)
        *end++ = '/';
    end = stpcpy(end, found->d_name);

    walk_entry entry = {dirfd(parent->entries), found->d_name, self->path, found->d_type};
    if (entry.type == DT_UNKNOWN) {
        struct stat about;
        if (fstatat(entry.directory, entry.name, &about, AT_SYMLINK_NOFOLLOW) != 0) {
            fail(self, errno);
            return;
        }
        entry.type = IFTODT(about.st_mode);
    }
    walk_step step = self->visitor->visit(self->visitor->context, &entry);
    self->stopped = step == WALK_STOP;
    if (step != WALK_ON || entry.type != DT_DIR)
        return;
    if (end - self->path >= PATH_MAX)
        fail(self, ENAMETOOLONG);
    else if (self->depth == OPEN_LEVELS)
        defer(self);
    else
        descend(self, entry.directory, entry.name);
}

static void walk_open_levels(walker *self)
{
    while (self->depth > 0) {
        const level *deepest = &self->levels[self->depth - 1];
        errno = 0;
        const struct dirent *found = self->stopped ? NULL : readdir(deepest->entries);
        if (!found) {
            self->path[deepest->path_size] = '\0';
            if (errno)
                fail(self, errno);
            closedir(deepest->entries);
            self->depth--;
        } else if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0) {
            visit(self, deepest, found);
        }
    }
}

int walk_open_parent(int root, const char *path, const char **name)
{
    int parent = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (const char *slash; parent >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        char next[NAME_MAX + 2]; /* a longer name stays too long */
        *stpncpy(next, path, MIN((size_t)(slash - path), sizeof next - 1)) = '\0';
        int child = openat(parent, next, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        int cause = errno;
        close(parent);
        errno = cause;
        parent = child;
    }
    *name = path;
    return parent;
}

void walk(int root, const walk_visitor *visitor)
{
    walker self = {.visitor = visitor};
    descend(&self, root, ".");
    walk_open_levels(&self);
    while (!self.stopped && take_deferred(&self)) {
        const char *name;
        int parent = walk_open_parent(root, self.path, &name);
        if (parent < 0) {
            fail(&self, errno);
            continue;
        }
        descend(&self, parent, name);
        close(parent);
        walk_open_levels(&self);
    }
    if (self.deferred)
        fclose(self.deferred);
}
