#include "client/cli/admin/verify.h"

#include "client/cli/admin/file_runs.h"
#include "client/cli/admin/follow.h"
#include "src/base/table.h"
#include "src/base/text.h"

#include <inttypes.h>

enum { ATTEMPTS_MAX = 5, ARENA_BLOCK_BYTES = 8192 };

typedef struct {
    table_entry entry;
    uint64_t id;
} seen_volume;

typedef struct {
    shoal *client;
    bool whole_cluster;
    buffer volumes; /* of uint64_t, unless it is the whole cluster */
    table seen;     /* the same, as seen_volume */
    arena memory;
    follower line;
} verification;

static bool note_volumes(void *context, const char *path, run_list runs)
{
    (void)path;
    verification *self = context;
    for (size_t i = 0; i < runs.count; i++) {
        if (table_find(&self->seen, table_key(&runs.items[i].volume)))
            continue;
        seen_volume *volume = arena_new(&self->memory, sizeof *volume);
        volume->id = runs.items[i].volume;
        table_add(&self->seen, &volume->entry, table_key(&volume->id));
        buffer_append(&self->volumes, table_key(&volume->id));
    }
    return true;
}

static shoal_status begin(verification *self, check_progress *progress, shoal_error *error)
{
    const uint64_t *volumes = (const uint64_t *)self->volumes.data;
    size_t count = self->volumes.size / sizeof *volumes;
    check_item item = {.all = self->whole_cluster};
    for (size_t sent = 0;; sent += item.volumes.count) {
        if (count > 0)
            item.volumes = (number_list){volumes + sent, MIN(count - sent, CHECK_VOLUMES_MAX)};
        shoal_status status =
            admin_ask(self->client, &op_check, &item, &self->memory, progress, error);
        if (status != SHOAL_OK || sent + item.volumes.count == count)
            return status;
        item.check = progress->check;
    }
}

static shoal_status attempt(verification *self, check_progress *progress, shoal_error *error)
{
    shoal_status status = begin(self, progress, error);
    while (status == SHOAL_OK && progress->volumes_left > 0) {
        follower_show(&self->line, "Checking: %" PRIu64 " of %" PRIu64 " volumes done, %s left",
                      progress->volumes - progress->volumes_left, progress->volumes,
                      text_size(progress->bytes_left).text);
        follower_pause(&self->line);
        check_progress_item item = {progress->check};
        status = admin_ask(self->client, &op_check_progress, &item, &self->memory, progress, error);
    }
    return status;
}

static shoal_status persist(verification *self, check_progress *progress, shoal_error *error)
{
    for (unsigned i = 0; i < ATTEMPTS_MAX; i++) {
        shoal_status status = attempt(self, progress, error);
        if (status != STATUS_EXPIRED)
            return status;
    }
    return error_set(error, SHOAL_UNAVAILABLE, "the NameNode restarted %d times during the check",
                     ATTEMPTS_MAX);
}

shoal_status verify_copies(shoal *client, const char *path, check_progress *outcome,
                           shoal_error *error)
{
    verification self = {.client = client, .whole_cluster = strcmp(path, "/") == 0};
    arena_init(&self.memory, ARENA_BLOCK_BYTES);
    shoal_status status =
        self.whole_cluster ? SHOAL_OK : file_runs_walk(client, path, note_volumes, &self, error);
    if (status == SHOAL_OK)
        status = persist(&self, outcome, error);

    follower_end(&self.line);
    while (table_first(&self.seen))
        table_remove(&self.seen, table_first(&self.seen));
    buffer_free(&self.volumes);
    arena_free(&self.memory);
    return status;
}
