#include "nodes/namenode/store_folder.h"

#include "src/base/memory.h"
#include "src/base/random.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STORE_FORMAT = 1,
    BALLAST_BYTES = 4 << 20,
    SHORT_BELOW_BYTES = 8 << 20, /* room for RocksDB to write out what it holds in memory */
};

static const char BALLAST[] = "ballast";
static const char MARK[] = "store";
static const char NEW_MARK[] = "store.new";
static const char RESTORING[] = "restoring";
static const char MARK_MAGIC[] = "SHOALNNS";

typedef struct {
    file_header header;
    uint64_t salt;
    uint64_t salt_inverse; /* a wrong salt would make the whole journal look unwritten */
    uint64_t durable_batch;
} mark_file;

file_header file_header_for(const char *magic)
{
    file_header header = {.format = STORE_FORMAT};
    memcpy(header.magic, magic, sizeof header.magic);
    return header;
}

shoal_status file_header_check(const disk_file *file, const char *magic, shoal_error *error)
{
    file_header header;
    shoal_status status = disk_read(file, 0, &header, sizeof header, error);
    if (status != SHOAL_OK)
        return status;
    if (memcmp(header.magic, magic, sizeof header.magic) != 0)
        return error_set(error, SHOAL_CORRUPT, "'%s' does not start with %s", file->name, magic);
    if (header.format != STORE_FORMAT)
        return error_set(error, SHOAL_INVALID,
                         "'%s' has format version %" PRIu64 ", and this shoald reads version %d: "
                         "run the newer shoald that wrote it",
                         file->name, header.format, STORE_FORMAT);
    return SHOAL_OK;
}

shoal_status file_extend(const disk_file *file, uint64_t from_bytes, uint64_t to_bytes,
                         shoal_error *error)
{
    void *zeros = memory_new(to_bytes - from_bytes);
    shoal_status status =
        disk_write(file, from_bytes, bytes_at(zeros, to_bytes - from_bytes), error);
    free(zeros);
    return status;
}

static bool has_file(const store_folder *self, const char *name)
{
    return disk_size(self->disk, name, &(uint64_t){0}, NULL) == SHOAL_OK;
}

static uint64_t free_bytes(const store_folder *self)
{
    disk_space space;
    /* If we cannot tell, or the file system has no size, the writes themselves will say. */
    if (disk_measure(self->disk, &space, NULL) != SHOAL_OK || space.total_bytes == 0)
        return UINT64_MAX;
    return space.free_bytes;
}

static bool open_ballast(const store_folder *self, disk_file *out, uint64_t *size_bytes)
{
    return disk_open(self->disk, BALLAST, DISK_EXISTING_OR_NEW, out, NULL) == SHOAL_OK &&
           disk_size(self->disk, BALLAST, size_bytes, NULL) == SHOAL_OK;
}

/* RocksDB writes a few small files in order to open. Half is kept for the next start. */
static void shed_ballast(const store_folder *self)
{
    disk_file ballast;
    uint64_t size;
    if (open_ballast(self, &ballast, &size) && disk_truncate(&ballast, size / 2, NULL) == SHOAL_OK)
        disk_sync(&ballast, NULL); /* ext4 reuses the blocks only once their release is committed */
    disk_close(&ballast);
}

static void restore_ballast(store_folder *self)
{
    disk_file ballast;
    uint64_t size;
    self->ballast_is_whole =
        open_ballast(self, &ballast, &size) &&
        (size >= BALLAST_BYTES || file_extend(&ballast, size, BALLAST_BYTES, NULL) == SHOAL_OK);
    disk_close(&ballast);
}

bool store_folder_is_short(store_folder *self)
{
    uint64_t room = free_bytes(self);
    if (!self->ballast_is_whole && room >= SHORT_BELOW_BYTES + BALLAST_BYTES)
        restore_ballast(self);
    return room < SHORT_BELOW_BYTES;
}

static shoal_status begin_mark(store_folder *self, shoal_error *error)
{
    if (!has_file(self, NEW_MARK) && (has_file(self, "db") || has_file(self, "journal.0")))
        return error_set(error, SHOAL_CORRUPT, "'%s' is missing", MARK);

    self->is_new = true;
    self->salt = random_id();
    mark_file mark = {file_header_for(MARK_MAGIC), self->salt, ~self->salt, 0};
    shoal_status status = disk_open(self->disk, NEW_MARK, DISK_EXISTING_OR_NEW, &self->mark, error);
    if (status == SHOAL_OK)
        status = disk_write(&self->mark, 0, bytes_at(&mark, sizeof mark), error);
    if (status == SHOAL_OK)
        status = disk_sync(&self->mark, error);
    return status == SHOAL_OK ? disk_sync_names(self->disk, error) : status;
}

static shoal_status read_mark(store_folder *self, shoal_error *error)
{
    mark_file mark;
    shoal_status status = file_header_check(&self->mark, MARK_MAGIC, error);
    if (status == SHOAL_OK)
        status = disk_read(&self->mark, 0, &mark, sizeof mark, error);
    if (status != SHOAL_OK)
        return status;
    if (mark.salt != ~mark.salt_inverse)
        return error_set(error, SHOAL_CORRUPT, "'%s' has been altered", MARK);
    self->salt = mark.salt;
    self->durable_batch = mark.durable_batch;
    return SHOAL_OK;
}

static shoal_status attach(store_folder *self, const char *path, shoal_error *error)
{
    *self = (store_folder){.path = memory_text(bytes_of(path))};
    self->disk = disk_new_local(self->path);
    return disk_attach(self->disk, error);
}

static shoal_status open_mark(store_folder *self, shoal_error *error)
{
    shoal_status status = disk_open(self->disk, MARK, DISK_EXISTING, &self->mark, error);
    if (status == SHOAL_OK)
        status = read_mark(self, error);
    else if (status == SHOAL_NOT_FOUND)
        status = begin_mark(self, error);
    self->was_short = status == SHOAL_OK && store_folder_is_short(self);
    if (self->was_short)
        shed_ballast(self);
    return status;
}

shoal_status store_folder_open(store_folder *self, const char *path, shoal_error *error)
{
    shoal_status status = attach(self, path, error);
    if (status == SHOAL_OK && has_file(self, RESTORING))
        return error_set(error, SHOAL_CORRUPT, "a recovery into it did not finish");
    return status == SHOAL_OK ? open_mark(self, error) : status;
}

static void remove_file(void *tables, const char *name)
{
    if (name[0] != '.')
        (void)disk_remove(tables, name, NULL); /* one that stays keeps the folder from going */
}

static shoal_status remove_database(const store_folder *self, shoal_error *error)
{
    char *path = memory_format("%s/db", self->path);
    disk *tables = disk_new_local(path);
    shoal_status status = disk_attach(tables, error);
    if (status == SHOAL_OK)
        status = disk_list(tables, remove_file, tables, error);
    disk_destroy(&tables);
    if (status == SHOAL_OK && rmdir(path) != 0)
        status = error_system(error, errno, "remove 'db'");
    free(path);
    return status;
}

shoal_status store_folder_open_afresh(store_folder *self, const char *path, shoal_error *error)
{
    static const char *const old_files[] = {MARK, NEW_MARK, "journal.0", "journal.1"};
    disk_file notice = {0};
    shoal_status status = attach(self, path, error);
    if (status == SHOAL_OK)
        status = disk_open(self->disk, RESTORING, DISK_EXISTING_OR_NEW, &notice, error);
    disk_close(&notice);
    if (status == SHOAL_OK)
        status = disk_sync_names(self->disk, error);
    for (size_t i = 0; i < COUNT_OF(old_files) && status == SHOAL_OK; i++)
        status = disk_remove(self->disk, old_files[i], error);
    if (status == SHOAL_OK)
        status = remove_database(self, error);
    return status == SHOAL_OK ? open_mark(self, error) : status;
}

shoal_status store_folder_end_restore(store_folder *self, uint64_t batch_number, shoal_error *error)
{
    store_folder_note_durable(self, batch_number);
    shoal_status status = disk_remove(self->disk, RESTORING, error);
    return status == SHOAL_OK ? disk_sync_names(self->disk, error) : status;
}

static bool exists_in(const char *path, const char *name)
{
    char *full = memory_format("%s/%s", path, name);
    bool exists = access(full, F_OK) == 0;
    free(full);
    return exists;
}

bool store_folder_has_store(const char *path)
{
    return !exists_in(path, RESTORING) &&
           (exists_in(path, MARK) || exists_in(path, "db") || exists_in(path, "journal.0"));
}

shoal_status store_folder_establish(store_folder *self, shoal_error *error)
{
    self->is_new = false;
    shoal_status status = disk_sync_names(self->disk, error);
    if (status == SHOAL_OK)
        status = disk_rename(self->disk, NEW_MARK, MARK, error);
    return status == SHOAL_OK ? disk_sync_names(self->disk, error) : status;
}

void store_folder_note_durable(store_folder *self, uint64_t batch_number)
{
    /* Neither synced nor checked: an older number is still true. */
    disk_write(&self->mark, offsetof(mark_file, durable_batch),
               bytes_at(&batch_number, sizeof batch_number), NULL);
}

void store_folder_close(store_folder *self)
{
    disk_close(&self->mark);
    disk_destroy(&self->disk);
    free(self->path);
}
