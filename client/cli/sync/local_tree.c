#include "client/cli/sync/local_tree.h"

#include "client/cli/copy/metadata.h"
#include "client/cli/copy/upload.h"
#include "client/cli/copy/walk.h"
#include "src/base/crc32c.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum { CHECKSUM_READ_BYTES = 128 << 10 };

typedef struct {
    sync_run *sync;
    steps *found;
    bool is_whole;
} lister;

static void fail(void *context, const char *path, int cause)
{
    lister *self = context;
    self->is_whole = false;
    upload_fail_locally(
        &(upload){.run = &self->sync->run, .operand = self->sync->local, .below = path}, cause);
}

static walk_step visit(void *context, const walk_entry *entry)
{
    lister *self = context;
    transfer *run = &self->sync->run;
    if (!transfer_active(run) || !steps_check(self->found, run))
        return WALK_STOP;
    struct stat local;
    char target[PATH_MAX + 1];
    int cause = metadata_look(entry->directory, entry->name, false, &local, target);
    if (cause != 0) {
        if (cause != ENOENT) /* one that has just been removed is simply not there */
            fail(self, entry->path, cause);
        return WALK_SKIP;
    }
    bool is_special = !S_ISREG(local.st_mode) && !S_ISDIR(local.st_mode) && !S_ISLNK(local.st_mode);
    if (is_special && self->sync->is_upload)
        transfer_skip_special(run, self->sync->local, entry->path, local.st_mode);
    stored_metadata room;
    steps_add(self->found, &(step){is_special ? STEP_FOUND_SPECIAL : STEP_FOUND, entry->path,
                                   metadata_describe(&local, target, &room)});
    progress_add(&run->bar.done, 1, 0);
    return WALK_ON;
}

bool local_tree_list(sync_run *sync, steps *found)
{
    lister self = {sync, found, .is_whole = true};
    if (sync->root >= 0)
        walk(sync->root, &(walk_visitor){.visit = visit, .fail = fail, .context = &self});
    return self.is_whole;
}

bool local_file_has_checksum(sync_run *sync, const char *path, uint32_t crc32c)
{
    int file = openat(sync->root, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0)
        return false;
    uint8_t block[CHECKSUM_READ_BYTES];
    uint32_t found = 0;
    ssize_t size = -1;
    while (transfer_active(&sync->run) && (size = read(file, block, sizeof block)) > 0) {
        found = crc32c_extend(found, bytes_at(block, (size_t)size));
        progress_add(&sync->run.bar.done, 0, size);
    }
    close(file);
    return size == 0 && found == crc32c;
}
