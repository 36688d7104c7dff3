#include "client/cli/copy/tree.h"

#include "client/cli/copy/metadata.h"
#include "client/cli/copy/operands.h"
#include "src/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OPEN_DIRECTORY = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

typedef struct tree_level {
    size_t path_size;
    dev_t device;
    ino_t inode;
    bool sets_time;
    bool sets_mode;
    bool is_doomed;
    directory_metadata final;
} tree_level;

void tree_fail(const tree *self, const char *path, int cause)
{
    short_text name = operand_quote_below(self->root_name, path);
    shoal_error error;
    if (cause == ENAMETOOLONG || cause == EILSEQ || cause == EINVAL)
        error_system(&error, cause, "the local file system cannot hold the name %s", name.text);
    else if (cause == ELOOP)
        error_format(&error, SHOAL_NOT_A_DIRECTORY,
                     "%s is a symbolic link, and nothing is written through one", name.text);
    else if (cause == ENOTBLK)
        error_format(&error, SHOAL_INVALID,
                     "%s is a device, and is not replaced: to write to it, redirect 'shoal cat'",
                     name.text);
    else
        error_system(&error, cause, "write %s", name.text);

    if (cause == ENOSPC || cause == EDQUOT || cause == EROFS)
        transfer_stop_locally(self->run, &error);
    else
        transfer_fail(self->run, &error);
}

/* The directory that `self->path` names. The caller frees it. */
static char *path_here(const tree *self)
{
    return memory_text(bytes_at(self->path.data, MAX(self->path.size, 1) - 1));
}

static void fail_here(const tree *self, int cause)
{
    char *path = path_here(self);
    tree_fail(self, path, cause);
    free(path);
}

static void push_level(tree *self, const struct stat *found)
{
    self->levels = memory_resize(self->levels, (self->depth + 1) * sizeof *self->levels);
    self->levels[self->depth++] =
        (tree_level){.path_size = self->path.size, .device = found->st_dev, .inode = found->st_ino};
}

shoal_status tree_open(tree *self, transfer *run, const char *root_name, shoal_error *error)
{
    const char *name = *root_name ? root_name : ".";
    /* O_PATH, because a folder that files are dropped into need not be readable. */
    *self = (tree){
        .run = run, .root_name = root_name, .root = open(name, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    struct stat found;
    if (self->root < 0 || fstat(self->root, &found) != 0)
        return error_system(error, errno, "%s", text_quote(bytes_of(name)).text);
    self->current = self->root;
    push_level(self, &found);
    return SHOAL_OK;
}

static void move_to(tree *self, int directory)
{
    if (self->current >= 0 && self->current != self->root)
        close(self->current);
    self->current = directory;
}

/* Going up through ".." is safe only if nobody has moved the directory meanwhile. */
static int open_parent(const tree *self)
{
    if (self->depth <= 2)
        return self->root;
    const tree_level *expected = &self->levels[self->depth - 2];
    int parent = openat(self->current, "..", OPEN_DIRECTORY);
    struct stat found;
    if (parent >= 0 && fstat(parent, &found) == 0 && found.st_dev == expected->device &&
        found.st_ino == expected->inode)
        return parent;
    if (parent >= 0)
        close(parent);
    shoal_error error;
    error_format(&error, SHOAL_CHANGED, "a directory under %s was moved during the copy",
                 text_quote(bytes_of(self->root_name)).text);
    transfer_stop_locally(self->run, &error);
    return -1;
}

/* `name` is the end of `path`, and is in `current`. */
static void remove_name(const tree *self, const char *path, const char *name, int flags)
{
    if (unlinkat(self->current, name, flags) == 0) {
        transfer_count_removed(self->run, flags == 0);
    } else if (errno != ENOENT) {
        int cause = errno;
        shoal_error error;
        error_system(&error, cause, "delete %s", operand_quote_below(self->root_name, path).text);
        transfer_fail(self->run, &error);
    }
}

static void leave(tree *self)
{
    const tree_level *level = &self->levels[self->depth - 1];
    if (self->current >= 0) {
        int parent = open_parent(self);
        file_times times = metadata_times(level->final.mtime_ns);
        if ((level->sets_time && utimensat(self->current, ".", times.both, 0) != 0) ||
            (level->sets_mode && fchmodat(self->current, ".", level->final.mode, 0) != 0))
            fail_here(self, errno);
        move_to(self, parent);
        if (level->is_doomed && parent >= 0) {
            char *path = path_here(self);
            remove_name(self, path, path + level[-1].path_size, AT_REMOVEDIR);
            free(path);
        }
    }
    self->depth--;
    self->path.size = self->depth > 0 ? level[-1].path_size : 0;
}

void tree_close(tree *self)
{
    while (self->depth > 0)
        leave(self);
    close(self->root);
    buffer_free(&self->path);
    buffer_free(&self->blocked);
    free(self->levels);
}

/* A directory that was there already keeps its own metadata unless -f says otherwise. One that a
 * resumed copy finds may be either the user's or ours, so it is never opened up to others. */
static void plan_metadata(tree *self, mode_t present, bool is_new, directory_metadata stored)
{
    const copy_settings *settings = self->run->settings;
    bool takes_stored = is_new || settings->mirrors || (settings->force && self->depth > 1);
    if (!takes_stored && !settings->resume)
        return;
    tree_level *level = &self->levels[self->depth - 1];
    present &= ALLPERMS;
    if (stored.mode_is_default && !is_new)
        stored.mode = present;
    level->final = stored;
    level->final.mode = takes_stored ? stored.mode | (present & S_ISGID)
                                     : present & (stored.mode | ~(mode_t)S_IRWXU);
    level->sets_time = true;
    if ((present & S_IRWXU) != S_IRWXU && fchmodat(self->current, ".", present | S_IRWXU, 0) == 0)
        present |= S_IRWXU;
    level->sets_mode = (present & S_IRWXU) != (level->final.mode & S_IRWXU) ||
                       (!is_new && present != level->final.mode);
}

/* Gives an errno value. */
static int enter(tree *self, const char *name, directory_metadata metadata)
{
    bool is_new = mkdirat(self->current, name, metadata.mode | S_IRWXU) == 0;
    if (!is_new && errno != EEXIST)
        return errno;
    struct stat found;
    int directory = openat(self->current, name, OPEN_DIRECTORY);
    if (directory < 0) {
        int cause = errno;
        bool is_link = fstatat(self->current, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
                       S_ISLNK(found.st_mode);
        return is_link ? ELOOP : cause;
    }
    if (fstat(directory, &found) != 0) {
        int cause = errno;
        close(directory);
        return cause;
    }
    move_to(self, directory);
    push_level(self, &found);
    plan_metadata(self, found.st_mode, is_new, metadata);
    return 0;
}

const char *tree_reach(tree *self, const char *path)
{
    bytes whole = bytes_of(path);
    if (self->blocked.size > 0 && bytes_starts_with(whole, buffer_bytes(&self->blocked)))
        return NULL;
    while (!bytes_starts_with(whole, buffer_bytes(&self->path)))
        leave(self);
    const char *name = path + self->path.size;
    if (strchr(name, '/')) {
        tree_fail(self, path, ENOENT); /* its directory was never listed */
        return NULL;
    }
    return self->current >= 0 ? name : NULL;
}

void tree_add_directory(tree *self, const char *path, directory_metadata metadata)
{
    const char *name = tree_reach(self, path);
    struct stat root;
    if (name && !*name && fstat(self->root, &root) == 0)
        plan_metadata(self, root.st_mode, false, metadata);
    if (!name || !*name)
        return;
    size_t parent_size = self->path.size;
    buffer_append(&self->path, bytes_of(name));
    buffer_append(&self->path, bytes_of("/"));
    int cause = enter(self, name, metadata);
    if (cause != 0) {
        fail_here(self, cause);
        self->blocked.size = 0;
        buffer_append(&self->blocked, buffer_bytes(&self->path));
        self->path.size = parent_size;
    }
}

void tree_remove(tree *self, const char *path, bool is_directory)
{
    const char *name = tree_reach(self, path);
    if (!name)
        return;
    if (!is_directory) {
        remove_name(self, path, name, 0);
        return;
    }
    size_t depth = self->depth;
    tree_add_directory(self, path, (directory_metadata){0});
    if (self->depth > depth) {
        tree_level *level = &self->levels[depth];
        level->sets_time = level->sets_mode = false;
        level->is_doomed = true;
    }
}

void tree_rename(tree *self, const char *path, const char *new_name)
{
    const char *name = tree_reach(self, path);
    if (name && renameat(self->current, name, self->current, new_name) != 0)
        tree_fail(self, path, errno);
}
