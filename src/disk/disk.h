/*
 * One folder of files, behind a table of calls so that a test can put a fake in its place.
 *
 * Written bytes are durable only after disk_sync(), and a file's coming, going or new name only
 * after disk_sync_names(). Any thread may call anything. A full disk is SHOAL_NO_SPACE, a missing
 * file SHOAL_NOT_FOUND.
 */
#pragma once

#include "src/base/error.h"

#include <sys/uio.h>

typedef struct disk_calls disk_calls;

typedef struct {
    const disk_calls *calls;
    const char *path;
} disk;

enum { DISK_NAME_SIZE = 64 };

/* Zero is a closed file. */
typedef struct {
    disk *disk;
    int handle;
    char name[DISK_NAME_SIZE];
} disk_file;

typedef enum { DISK_EXISTING, DISK_EXISTING_OR_NEW, DISK_NEW } disk_open_mode;

typedef enum {
    DISK_WILL_READ,   /* start reading it in */
    DISK_WILL_SYNC,   /* start writing it out */
    DISK_READ_AFRESH, /* forget the clean pages, so that the next read shows what the medium has */
} disk_hint;

typedef struct {
    uint64_t total_bytes;
    uint64_t free_bytes;
} disk_space;

typedef void disk_visitor(void *context, const char *name);

/* Each returns 0, a handle or a count of bytes, or else a negative errno. */
struct disk_calls {
    int (*attach)(disk *self);
    void (*destroy)(disk *self);
    int (*list)(disk *self, disk_visitor *visit, void *context);
    int (*space)(disk *self, disk_space *out);
    int64_t (*size)(disk *self, const char *name);
    int (*rename)(disk *self, const char *from, const char *to);
    int (*remove)(disk *self, const char *name);
    int (*sync_names)(disk *self);
    int (*open)(disk *self, const char *name, disk_open_mode mode);
    void (*close)(disk *self, int handle);
    int64_t (*read)(disk *self, int handle, uint64_t offset, const struct iovec *parts, int count,
                    bool may_wait);
    int64_t (*write)(disk *self, int handle, uint64_t offset, const struct iovec *parts, int count);
    int (*truncate)(disk *self, int handle, uint64_t size);
    int (*sync)(disk *self, int handle);
    void (*hint)(disk *self, int handle, disk_hint hint, uint64_t offset, uint64_t size);
};

/* A folder of this machine. Nothing is touched until disk_attach(). `path` outlasts it. */
disk *disk_new_local(const char *path);
void disk_destroy(disk **self);

/* Makes the folder if need be, for its owner alone, and locks it: SHOAL_BUSY if someone else has.
 * Called again, it moves to whatever is at the path by then. */
shoal_status disk_attach(disk *self, shoal_error *error);

shoal_status disk_list(disk *self, disk_visitor *visit, void *context, shoal_error *error);
shoal_status disk_measure(disk *self, disk_space *out, shoal_error *error);
shoal_status disk_size(disk *self, const char *name, uint64_t *size_bytes, shoal_error *error);
shoal_status disk_rename(disk *self, const char *from, const char *to, shoal_error *error);
shoal_status disk_remove(disk *self, const char *name, shoal_error *error); /* or finds it gone */
shoal_status disk_sync_names(disk *self, shoal_error *error);

shoal_status disk_open(disk *self, const char *name, disk_open_mode mode, disk_file *out,
                       shoal_error *error);
void disk_close(disk_file *file); /* accepts a closed file */

/* Fills all of `parts`, which it uses up. SHOAL_CORRUPT if the file ends first. Unless `may_wait`,
 * SHOAL_BUSY if the bytes are not all in memory. */
shoal_status disk_read_parts(const disk_file *file, uint64_t offset, struct iovec *parts,
                             size_t count, bool may_wait, shoal_error *error);
shoal_status disk_read(const disk_file *file, uint64_t offset, void *out, size_t size,
                       shoal_error *error);

/* Writes all of `parts`, which it uses up. After a failure any of it may have been written. */
shoal_status disk_write_parts(const disk_file *file, uint64_t offset, struct iovec *parts,
                              size_t count, shoal_error *error);
shoal_status disk_write(const disk_file *file, uint64_t offset, bytes data, shoal_error *error);
shoal_status disk_truncate(const disk_file *file, uint64_t size_bytes, shoal_error *error);

/* After a failure the kernel calls the pages clean, so a second try would prove nothing. */
shoal_status disk_sync(const disk_file *file, shoal_error *error);

/* A `size` of 0 means up to the end. */
void disk_advise(const disk_file *file, disk_hint hint, uint64_t offset, uint64_t size);
