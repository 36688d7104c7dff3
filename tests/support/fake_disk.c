#include "tests/support/fake_disk.h"

#include "src/base/random.h"
#include "tests/support/test.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { FILES_MAX = 256, SECTOR = 512 };

typedef struct {
    char name[DISK_NAME_SIZE]; /* empty once removed */
    char durable_name[DISK_NAME_SIZE];
    buffer cached;
    buffer durable;
    buffer dirty; /* a byte for each sector */
    bool spoiled;
} fake_file;

struct fake_disk {
    disk base;
    pthread_mutex_t lock;
    pthread_cond_t released;
    prng random;
    fake_file files[FILES_MAX];
    int file_count;
    size_t open_count;
    uint64_t total_bytes;
    uint64_t bytes_read;
    unsigned steps_left;
    int fault; /* 0: none is set */
    bool for_good, fired, cold, holding, sync_waiting;
};

static fake_disk *enter(disk *base)
{
    fake_disk *self = CONTAINER_OF(base, fake_disk, base);
    pthread_mutex_lock(&self->lock);
    return self;
}

static int64_t leave(fake_disk *self, int64_t result)
{
    pthread_mutex_unlock(&self->lock);
    return result;
}

/* Counts a call, and gives its negative errno if it is to fail. */
static int step(fake_disk *self)
{
    if (!self->fault || (self->fired ? !self->for_good : self->steps_left-- > 0))
        return 0;
    self->fired = true;
    return -self->fault;
}

static bool by_chance(fake_disk *self)
{
    return prng_below(&self->random, 2);
}

static void resize(buffer *content, size_t size)
{
    size_t more = size - MIN(size, content->size);
    memset(buffer_reserve(content, more), 0, more);
    content->size = size;
}

static void set_name(char name[DISK_NAME_SIZE], const char *text)
{
    (void)snprintf(name, DISK_NAME_SIZE, "%s", text);
}

static int find(fake_disk *self, const char *name)
{
    for (int i = 0; i < self->file_count; i++) {
        if (strcmp(self->files[i].name, name) == 0)
            return i;
    }
    return -ENOENT;
}

static int create(fake_disk *self, const char *name)
{
    if (self->file_count == FILES_MAX)
        return -ENOSPC;
    set_name(self->files[self->file_count].name, name);
    return self->file_count++;
}

static uint64_t used_bytes(fake_disk *self)
{
    uint64_t used = 0;
    for (int i = 0; i < self->file_count; i++)
        used += self->files[i].name[0] ? self->files[i].cached.size : 0;
    return used;
}

static void mark_dirty(fake_file *file, size_t start, size_t end)
{
    resize(&file->dirty, MAX(file->dirty.size, howmany(end, SECTOR)));
    memset(file->dirty.data + start / SECTOR, 1, howmany(end, SECTOR) - start / SECTOR);
}

/* Makes the size and the dirty sectors durable: all, or each by chance. They end up clean. */
static void write_back(fake_disk *self, fake_file *file, bool all)
{
    if (all || by_chance(self))
        resize(&file->durable, file->cached.size);
    size_t size = MIN(file->durable.size, file->cached.size);
    bool nearly_all = by_chance(self); /* or else no record of many sectors would ever survive */
    for (size_t i = 0; i < file->dirty.size && i * SECTOR < size; i++) {
        if (file->dirty.data[i] && (all || prng_below(&self->random, nearly_all ? 64 : 2)))
            memcpy(file->durable.data + i * SECTOR, file->cached.data + i * SECTOR,
                   MIN(SECTOR, size - i * SECTOR));
    }
    file->dirty.size = 0;
}

/* ---- The calls ------------------------------------------------------------------------------- */

static int fake_attach(disk *base)
{
    fake_disk *self = enter(base);
    return (int)leave(self, step(self));
}

static void fake_destroy(disk *base)
{
    (void)base;
}

static int fake_list(disk *base, disk_visitor *visit, void *context)
{
    fake_disk *self = enter(base);
    int result = step(self);
    for (int i = 0; i < self->file_count && result == 0; i++) {
        if (self->files[i].name[0])
            visit(context, self->files[i].name);
    }
    return (int)leave(self, result);
}

static int fake_space(disk *base, disk_space *out)
{
    fake_disk *self = enter(base);
    uint64_t total = self->total_bytes;
    *out = (disk_space){total, total - MIN(total, used_bytes(self))};
    return (int)leave(self, step(self));
}

/* Counts a call that names a file, and gives the file's number. */
static int step_to(fake_disk *self, const char *name)
{
    int result = step(self);
    return result < 0 ? result : find(self, name);
}

static int64_t fake_size(disk *base, const char *name)
{
    fake_disk *self = enter(base);
    int found = step_to(self, name);
    return leave(self, found < 0 ? found : (int64_t)self->files[found].cached.size);
}

static int fake_rename(disk *base, const char *from, const char *to)
{
    fake_disk *self = enter(base);
    int found = step_to(self, from);
    if (found >= 0)
        set_name(self->files[found].name, to);
    return (int)leave(self, MIN(found, 0));
}

static int fake_remove(disk *base, const char *name)
{
    return fake_rename(base, name, "");
}

static int fake_sync_names(disk *base)
{
    fake_disk *self = enter(base);
    int result = step(self);
    for (int i = 0; i < self->file_count && result == 0; i++)
        memcpy(self->files[i].durable_name, self->files[i].name, DISK_NAME_SIZE);
    return (int)leave(self, result);
}

static int fake_open(disk *base, const char *name, disk_open_mode mode)
{
    fake_disk *self = enter(base);
    int found = step_to(self, name);
    if (found >= 0 && mode == DISK_NEW)
        found = -EEXIST;
    else if (found == -ENOENT && mode != DISK_EXISTING)
        found = create(self, name);
    self->open_count += found >= 0;
    return (int)leave(self, found);
}

static void fake_close(disk *base, int handle)
{
    (void)handle;
    fake_disk *self = enter(base);
    self->open_count--;
    leave(self, 0);
}

static int64_t fake_read(disk *base, int handle, uint64_t offset, const struct iovec *parts,
                         int count, bool may_wait)
{
    fake_disk *self = enter(base);
    int64_t done = self->cold && !may_wait ? -EAGAIN : step(self);
    if (self->files[handle].spoiled)
        done = -EIO;
    const buffer *content = &self->files[handle].cached;
    for (int i = 0; i < count && done >= 0 && offset + done < content->size; i++) {
        size_t size = MIN(parts[i].iov_len, content->size - offset - done);
        if (size > 0)
            memcpy(parts[i].iov_base, content->data + offset + done, size);
        done += (int64_t)size;
        self->bytes_read += size;
        if (prng_below(&self->random, 8) == 0)
            break;
    }
    return leave(self, done);
}

static int64_t fake_write(disk *base, int handle, uint64_t offset, const struct iovec *parts,
                          int count)
{
    fake_disk *self = enter(base);
    fake_file *file = &self->files[handle];
    bool dead = self->fired && self->for_good;
    int result = step(self);
    uint64_t end = offset;
    for (int i = 0; i < count; i++)
        end += parts[i].iov_len;
    if (result == 0 && end > file->cached.size &&
        used_bytes(self) + (end - file->cached.size) > self->total_bytes)
        return leave(self, -ENOSPC);
    if (result < 0 || prng_below(&self->random, 16) == 0)
        end = dead ? offset : offset + 1 + prng_below(&self->random, end - offset);
    if (end == offset)
        return leave(self, result);

    mark_dirty(file, MIN(offset, file->cached.size), end);
    resize(&file->cached, MAX(file->cached.size, end));
    for (uint64_t at = offset; at < end; at += parts++->iov_len) {
        if (parts->iov_len > 0)
            memcpy(file->cached.data + at, parts->iov_base, MIN(parts->iov_len, end - at));
    }
    return leave(self, result < 0 ? result : (int64_t)(end - offset));
}

static int fake_truncate(disk *base, int handle, uint64_t size)
{
    fake_disk *self = enter(base);
    fake_file *file = &self->files[handle];
    int result = step(self);
    if (result == 0) {
        mark_dirty(file, MIN(size, file->cached.size), MAX(size, file->cached.size));
        resize(&file->cached, size);
    }
    return (int)leave(self, result);
}

static int fake_sync(disk *base, int handle)
{
    fake_disk *self = enter(base);
    while ((self->sync_waiting = self->holding))
        pthread_cond_wait(&self->released, &self->lock);
    int result = step(self);
    if (result == 0 || !self->for_good) /* for good stands for a process that was killed */
        write_back(self, &self->files[handle], result == 0);
    return (int)leave(self, result);
}

static void fake_hint(disk *base, int handle, disk_hint hint, uint64_t offset, uint64_t size)
{
    (void)size;
    fake_disk *self = enter(base);
    fake_file *file = &self->files[handle];
    size_t end = hint == DISK_READ_AFRESH ? MIN(file->cached.size, file->durable.size) : 0;
    for (size_t at = roundup(offset, SECTOR); at < end; at += SECTOR) {
        if (at / SECTOR >= file->dirty.size || !file->dirty.data[at / SECTOR])
            memcpy(file->cached.data + at, file->durable.data + at, MIN(SECTOR, end - at));
    }
    leave(self, 0);
}

static const disk_calls fake_calls = {
    fake_attach, fake_destroy, fake_list,       fake_space, fake_size,
    fake_rename, fake_remove,  fake_sync_names, fake_open,  fake_close,
    fake_read,   fake_write,   fake_truncate,   fake_sync,  fake_hint,
};

/* ---- The controls ---------------------------------------------------------------------------- */

fake_disk *fake_disk_new(const char *path, uint64_t seed)
{
    fake_disk *self = memory_new(sizeof *self);
    self->base = (disk){&fake_calls, path};
    self->random.state = seed;
    self->total_bytes = UINT64_C(1) << 30;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->released, NULL);
    return self;
}

void fake_disk_destroy(fake_disk **self)
{
    for (int i = 0; *self && i < (*self)->file_count; i++) {
        buffer_free(&(*self)->files[i].cached);
        buffer_free(&(*self)->files[i].durable);
        buffer_free(&(*self)->files[i].dirty);
    }
    free(*self);
    *self = NULL;
}

disk *fake_disk_folder(fake_disk *self)
{
    return &self->base;
}

void fake_disk_fail_at(fake_disk *self, unsigned step, int code, bool for_good)
{
    enter(&self->base);
    self->steps_left = step;
    self->fault = code;
    self->for_good = for_good;
    self->fired = false;
    leave(self, 0);
}

bool fake_disk_heal(fake_disk *self)
{
    bool fired = enter(&self->base)->fired;
    self->fault = 0;
    self->fired = self->for_good = false;
    return leave(self, fired);
}

void fake_disk_cut_power(fake_disk *self)
{
    assert_int_equal(fake_disk_open_files(self), 0);
    for (fake_file *file = self->files; file < self->files + self->file_count; file++) {
        write_back(self, file, false);
        file->cached.size = 0;
        buffer_append(&file->cached, buffer_bytes(&file->durable));
        if (by_chance(self))
            memcpy(file->durable_name, file->name, DISK_NAME_SIZE);
        memcpy(file->name, file->durable_name, DISK_NAME_SIZE);
    }
}

void fake_disk_set_size(fake_disk *self, uint64_t total_bytes)
{
    enter(&self->base)->total_bytes = total_bytes;
    leave(self, 0);
}

uint64_t fake_disk_used_bytes(fake_disk *self)
{
    return leave(self, (int64_t)used_bytes(enter(&self->base)));
}

uint64_t fake_disk_bytes_read(fake_disk *self)
{
    return leave(self, (int64_t)enter(&self->base)->bytes_read);
}

size_t fake_disk_open_files(fake_disk *self)
{
    return leave(self, (int64_t)enter(&self->base)->open_count);
}

size_t fake_disk_file_count(fake_disk *self)
{
    int count = 0;
    enter(&self->base);
    for (int i = 0; i < self->file_count; i++)
        count += self->files[i].name[0] != 0;
    return leave(self, count);
}

void fake_disk_set_cold(fake_disk *self, bool cold)
{
    enter(&self->base)->cold = cold;
    leave(self, 0);
}

void fake_disk_hold_syncs(fake_disk *self, bool hold)
{
    enter(&self->base)->holding = hold;
    pthread_cond_broadcast(&self->released);
    leave(self, 0);
}

bool fake_disk_sync_is_waiting(fake_disk *self)
{
    return leave(self, enter(&self->base)->sync_waiting);
}

buffer fake_disk_get(fake_disk *self, const char *name)
{
    buffer copy = {0};
    int found = find(enter(&self->base), name);
    if (found >= 0)
        buffer_append(&copy, buffer_bytes(&self->files[found].cached));
    if (leave(self, found) < 0)
        FAIL("the fake disk has no file %s", name);
    return copy;
}

void fake_disk_spoil(fake_disk *self, const char *name)
{
    int found = find(enter(&self->base), name);
    if (found >= 0)
        self->files[found].spoiled = true;
    leave(self, 0);
}

void fake_disk_put(fake_disk *self, const char *name, bytes content)
{
    int found = find(enter(&self->base), name);
    found = found >= 0 ? found : create(self, name);
    fake_file *file = &self->files[MAX(found, 0)];
    file->cached.size = file->durable.size = file->dirty.size = 0;
    buffer_append(&file->cached, content);
    buffer_append(&file->durable, content);
    set_name(file->durable_name, name);
    leave(self, 0);
}
