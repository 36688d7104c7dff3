#include "nodes/datanode/timed_disk.h"

#include "src/base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

/* With more calls than this at once the others go untimed, and these are enough to tell. */
enum { TIMED_CALLS_MAX = 64 };

typedef struct {
    disk base;
    disk *inner;
    _Atomic uint64_t now;
    _Atomic uint64_t began[TIMED_CALLS_MAX]; /* 0 for a free place */
} timed_disk;

typedef struct {
    disk *inner;
    _Atomic uint64_t *began;
} timing;

static disk *inner_of(disk *base)
{
    return CONTAINER_OF(base, timed_disk, base)->inner;
}

static timing begin(disk *base)
{
    timed_disk *self = CONTAINER_OF(base, timed_disk, base);
    for (size_t i = 0; i < TIMED_CALLS_MAX; i++)
        if (!self->began[i] &&
            atomic_compare_exchange_strong(&self->began[i], &(uint64_t){0}, self->now))
            return (timing){self->inner, &self->began[i]};
    return (timing){self->inner, NULL};
}

static int64_t end(timing call, int64_t result)
{
    if (call.began)
        *call.began = 0;
    return result;
}

uint64_t timed_disk_tick(disk *self)
{
    timed_disk *timed = CONTAINER_OF(self, timed_disk, base);
    uint64_t now = ++timed->now;
    uint64_t oldest = now;
    for (size_t i = 0; i < TIMED_CALLS_MAX; i++) {
        uint64_t began = timed->began[i];
        oldest = began ? MIN(oldest, began) : oldest;
    }
    return now - oldest;
}

/* ---- The calls ------------------------------------------------------------------------------- */

static int timed_attach(disk *self)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->attach(call.inner));
}

static int timed_list(disk *self, disk_visitor *visit, void *context)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->list(call.inner, visit, context));
}

static int timed_space(disk *self, disk_space *out)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->space(call.inner, out));
}

static int64_t timed_size(disk *self, const char *name)
{
    timing call = begin(self);
    return end(call, call.inner->calls->size(call.inner, name));
}

static int timed_rename(disk *self, const char *from, const char *to)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->rename(call.inner, from, to));
}

static int timed_remove(disk *self, const char *name)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->remove(call.inner, name));
}

static int timed_sync_names(disk *self)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->sync_names(call.inner));
}

static int timed_open(disk *self, const char *name, disk_open_mode mode)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->open(call.inner, name, mode));
}

static int64_t timed_write(disk *self, int handle, uint64_t offset, const struct iovec *parts,
                           int count)
{
    timing call = begin(self);
    return end(call, call.inner->calls->write(call.inner, handle, offset, parts, count));
}

static int timed_truncate(disk *self, int handle, uint64_t size)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->truncate(call.inner, handle, size));
}

static int timed_sync(disk *self, int handle)
{
    timing call = begin(self);
    return (int)end(call, call.inner->calls->sync(call.inner, handle));
}

static int64_t timed_read(disk *self, int handle, uint64_t offset, const struct iovec *parts,
                          int count, bool may_wait)
{
    timing call = may_wait ? begin(self) : (timing){inner_of(self), NULL};
    return end(call, call.inner->calls->read(call.inner, handle, offset, parts, count, may_wait));
}

static void pass_close(disk *self, int handle)
{
    inner_of(self)->calls->close(inner_of(self), handle);
}

static void pass_hint(disk *self, int handle, disk_hint hint, uint64_t offset, uint64_t size)
{
    inner_of(self)->calls->hint(inner_of(self), handle, hint, offset, size);
}

static void destroy(disk *self)
{
    timed_disk *timed = CONTAINER_OF(self, timed_disk, base);
    disk_destroy(&timed->inner);
    free(timed);
}

static const disk_calls timed_calls = {
    .attach = timed_attach,
    .list = timed_list,
    .space = timed_space,
    .size = timed_size,
    .rename = timed_rename,
    .remove = timed_remove,
    .sync_names = timed_sync_names,
    .open = timed_open,
    .write = timed_write,
    .truncate = timed_truncate,
    .sync = timed_sync,
    .read = timed_read,
    .close = pass_close,
    .hint = pass_hint,
    .destroy = destroy,
};

disk *timed_disk_new(disk *inner)
{
    timed_disk *self = memory_new(sizeof *self);
    self->base = (disk){&timed_calls, inner->path};
    self->inner = inner;
    self->now = 1;
    return &self->base;
}
