#include "nodes/namenode/store_folder.h"

#include "src/base/memory.h"
#include "src/base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    STORE_FORMAT = 1,
    BALLAST_BYTES = 4 << 20,
    SHORT_BELOW_BYTES = 8 << 20, /* room for RocksDB to write out what it holds in memory */
};

static const char MARK[] = "store";
static const char NEW_MARK[] = "store.new";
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

shoal_status file_header_check(int file, const char *magic, const char *name, shoal_error *error)
{
    file_header header;
    ssize_t size = pread(file, &header, sizeof header, 0);
    if (size < 0)
        return error_system(error, errno, "read '%s'", name);
    if (size != sizeof header || memcmp(header.magic, magic, sizeof header.magic) != 0)
        return error_set(error, SHOAL_CORRUPT, "'%s' does not start with %s", name, magic);
    if (header.format != STORE_FORMAT)
        return error_set(error, SHOAL_INVALID,
                         "'%s' has format version %" PRIu64 ", and this shoald reads version %d: "
                         "run the newer shoald that wrote it",
                         name, header.format, STORE_FORMAT);
    return SHOAL_OK;
}

bool file_write_at(int file, bytes data, uint64_t offset)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t size = pwrite(file, data.data + done, data.size - done, (off_t)(offset + done));
        if (size < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(size, 0);
    }
    return true;
}

/* Opens the folder, making it and its parents, each durably, if they are missing. */
static int open_or_make(const char *path)
{
    char *names = memory_text(bytes_of(path));
    int folder = open(path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name && folder >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        int parent = folder;
        if (mkdirat(parent, name, 0700) == 0) {
            int readable = openat(parent, ".", O_RDONLY | O_CLOEXEC);
            if (readable >= 0) {
                fsync(readable);
                close(readable);
            }
        } else if (errno != EEXIST) {
            folder = -1;
        }
        if (folder >= 0)
            folder = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
        close(parent);
    }
    free(names);
    if (folder < 0)
        return -1;
    close(folder);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool has_file(const store_folder *self, const char *name)
{
    return faccessat(self->descriptor, name, F_OK, 0) == 0;
}

static uint64_t free_bytes(const store_folder *self)
{
    struct statvfs disk;
    /* If we cannot tell, or the file system has no size, the writes themselves will say. */
    if (fstatvfs(self->descriptor, &disk) != 0 || disk.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}

static int open_ballast(const store_folder *self)
{
    return openat(self->descriptor, "ballast", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

/* RocksDB writes a few small files in order to open. Half is kept for the next start. */
static void shed_ballast(const store_folder *self)
{
    int ballast = open_ballast(self);
    if (ballast < 0)
        return;
    if (ftruncate(ballast, lseek(ballast, 0, SEEK_END) / 2) == 0)
        fsync(ballast); /* ext4 reuses the blocks only once their release is committed */
    close(ballast);
}

static void restore_ballast(store_folder *self)
{
    int ballast = open_ballast(self);
    if (ballast < 0)
        return;
    self->ballast_is_whole = posix_fallocate(ballast, 0, BALLAST_BYTES) == 0;
    close(ballast);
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
    self->mark = openat(self->descriptor, NEW_MARK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (self->mark < 0 || !file_write_at(self->mark, bytes_at(&mark, sizeof mark), 0) ||
        fsync(self->mark) != 0 || fsync(self->descriptor) != 0)
        return error_system(error, errno, "write '%s'", NEW_MARK);
    /* The names of all the files are in here, and RocksDB makes its own files readable by all. */
    if (fchmod(self->descriptor, 0700) != 0 && errno != EPERM)
        return error_system(error, errno, "make the folder private");
    return SHOAL_OK;
}

static shoal_status read_mark(store_folder *self, shoal_error *error)
{
    shoal_status status = file_header_check(self->mark, MARK_MAGIC, MARK, error);
    if (status != SHOAL_OK)
        return status;
    mark_file mark;
    if (pread(self->mark, &mark, sizeof mark, 0) != sizeof mark || mark.salt != ~mark.salt_inverse)
        return error_set(error, SHOAL_CORRUPT, "'%s' is cut short or altered", MARK);
    self->salt = mark.salt;
    self->durable_batch = mark.durable_batch;
    return SHOAL_OK;
}

shoal_status store_folder_open(store_folder *self, const char *path, shoal_error *error)
{
    *self = (store_folder){.path = memory_text(bytes_of(path)), .mark = -1};
    self->descriptor = open_or_make(path);
    if (self->descriptor < 0)
        return error_system(error, errno, "open the folder");
    if (flock(self->descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? error_set(error, SHOAL_BUSY, "another process is using it")
                                    : error_system(error, errno, "lock the folder");

    self->mark = openat(self->descriptor, MARK, O_RDWR | O_CLOEXEC);
    if (self->mark < 0 && errno != ENOENT)
        return error_system(error, errno, "open '%s'", MARK);
    shoal_status status = self->mark < 0 ? begin_mark(self, error) : read_mark(self, error);
    if (status == SHOAL_OK && store_folder_is_short(self))
        shed_ballast(self);
    return status;
}

shoal_status store_folder_establish(store_folder *self, shoal_error *error)
{
    if (fsync(self->descriptor) != 0 ||
        renameat(self->descriptor, NEW_MARK, self->descriptor, MARK) != 0 ||
        fsync(self->descriptor) != 0)
        return error_system(error, errno, "write '%s'", MARK);
    self->is_new = false;
    return SHOAL_OK;
}

void store_folder_note_durable(store_folder *self, uint64_t batch_number)
{
    /* Neither synced nor checked: an older number is still true. */
    file_write_at(self->mark, bytes_at(&batch_number, sizeof batch_number),
                  offsetof(mark_file, durable_batch));
}

void store_folder_close(store_folder *self)
{
    if (self->mark >= 0)
        close(self->mark);
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->path);
}
