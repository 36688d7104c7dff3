#include "nodes/datanode/folder.h"

#include "nodes/datanode/timed_disk.h"
#include "src/base/text.h"

/* Room to compact the largest volume: a whole one, with its heads and its index. */
#define RESERVE_BYTES_MAX (UINT64_C(1100) << 20)
enum { RESERVE_SHARE = 16 };

void folder_init(folder *self, disk *storage, uint64_t capacity_bytes)
{
    *self = (folder){.disk = timed_disk_new(storage), .capacity_bytes = capacity_bytes};
    pthread_mutex_init(&self->compacting, NULL);
    pthread_mutex_init(&self->lock, NULL);
}

void folder_free(folder *self)
{
    disk_destroy(&self->disk);
    pthread_mutex_destroy(&self->compacting);
    pthread_mutex_destroy(&self->lock);
}

void folder_set_state(folder *self, folder_state state, uint64_t id, const shoal_error *problem)
{
    pthread_mutex_lock(&self->lock);
    self->state = state;
    self->id = id;
    if (problem)
        self->problem = *problem;
    pthread_mutex_unlock(&self->lock);
}

uint64_t folder_id(folder *self)
{
    pthread_mutex_lock(&self->lock);
    uint64_t id = self->id;
    pthread_mutex_unlock(&self->lock);
    return id;
}

void folder_show_mark(folder *self, history_mark remembered)
{
    pthread_mutex_lock(&self->lock);
    self->unshown = remembered;
    pthread_mutex_unlock(&self->lock);
}

bool folder_mark_is_pending(folder *self)
{
    pthread_mutex_lock(&self->lock);
    bool pending = self->unshown.cluster != 0;
    pthread_mutex_unlock(&self->lock);
    return pending;
}

void folder_settle_mark(folder *self, history_mark accepted)
{
    pthread_mutex_lock(&self->lock);
    if (self->unshown.epoch == accepted.epoch && self->unshown.batch == accepted.batch)
        self->unshown = (history_mark){0};
    pthread_mutex_unlock(&self->lock);
}

shoal_status folder_measure(folder *self, shoal_error *error)
{
    disk_space space;
    shoal_status status = disk_measure(self->disk, &space, error);
    if (status != SHOAL_OK)
        return status;
    pthread_mutex_lock(&self->lock);
    self->space = space;
    pthread_mutex_unlock(&self->lock);
    return SHOAL_OK;
}

static uint64_t less(uint64_t amount, uint64_t taken)
{
    return amount - MIN(amount, taken);
}

static disk_space usable_space(folder *self, bool with_reserve)
{
    pthread_mutex_lock(&self->lock);
    disk_space space = self->space;
    pthread_mutex_unlock(&self->lock);
    if (!with_reserve)
        space.free_bytes = less(space.free_bytes, self->mirror_reserve_bytes);
    if (self->capacity_bytes > 0) {
        space.total_bytes = MIN(space.total_bytes, self->capacity_bytes);
        space.free_bytes = MIN(space.free_bytes, less(self->capacity_bytes, self->used_bytes));
    }
    if (!with_reserve)
        space.free_bytes =
            less(space.free_bytes, MIN(space.total_bytes / RESERVE_SHARE, RESERVE_BYTES_MAX));
    return space;
}

uint64_t folder_free_bytes(folder *self)
{
    return usable_space(self, false).free_bytes;
}

shoal_status folder_require_room(folder *self, uint64_t size_bytes, bool may_use_reserve,
                                 shoal_error *error)
{
    shoal_status status = folder_measure(self, error);
    if (status == SHOAL_OK && usable_space(self, may_use_reserve).free_bytes < size_bytes)
        return error_set(error, SHOAL_NO_SPACE, "the data folder %s is full",
                         text_quote(bytes_of(self->disk->path)).text);
    return status;
}

disk_report folder_report(folder *self, arena *memory)
{
    disk_space space = usable_space(self, false);
    disk_report report = {.path = bytes_of(self->disk->path)};
    pthread_mutex_lock(&self->lock);
    report.id = self->id;
    report.seen = self->unshown;
    report.blank = self->state == FOLDER_BLANK;
    if (self->state == FOLDER_SERVING) {
        report.total_bytes = space.total_bytes;
        report.free_bytes = space.free_bytes;
        report.used_bytes = self->used_bytes;
    } else {
        report.problem = arena_copy(memory, bytes_of(self->problem.message));
    }
    pthread_mutex_unlock(&self->lock);
    return report;
}
