/*
 * The NameNode's data folder: its lock, the file that marks it as a store, and its spare room.
 * One thread at a time may use it.
 */
#pragma once

#include "src/disk/disk.h"

typedef struct {
    char *path;
    disk *disk;
    bool is_new;            /* until store_folder_establish(): the other files are to be made */
    bool was_short;         /* of space, when it was opened */
    uint64_t salt;          /* random and private, for the journal's checksums */
    uint64_t durable_batch; /* when it was opened, at least this batch had been durable */

    /* Private. */
    disk_file mark;
    _Atomic bool ballast_is_whole;
} store_folder;

/* Makes the folder if need be, and locks it. Close it even if this fails. */
shoal_status store_folder_open(store_folder *self, const char *path, shoal_error *error);
void store_folder_close(store_folder *self);

/* The same, but it removes the store that is there. Until store_folder_end_restore(), opening the
 * folder in the other way is SHOAL_CORRUPT. */
shoal_status store_folder_open_afresh(store_folder *self, const char *path, shoal_error *error);
shoal_status store_folder_end_restore(store_folder *self, uint64_t batch_number,
                                      shoal_error *error);

/* Whether there is any part of a store at `path`, other than from an unfinished restore. */
bool store_folder_has_store(const char *path);

/* Says that a new store's files are all there. From then on a missing one is damage. */
shoal_status store_folder_establish(store_folder *self, shoal_error *error);

/* Leaves evidence, outside the journal, that a batch is durable. */
void store_folder_note_durable(store_folder *self, uint64_t batch_number);

/* Whether the disk is nearly full. If it is not, restores the ballast that opening gave up. Any
 * thread. */
bool store_folder_is_short(store_folder *self);

/* What each of our files starts with. */
typedef struct {
    char magic[8];
    uint64_t format;
} file_header;

file_header file_header_for(const char *magic);
shoal_status file_header_check(const disk_file *file, const char *magic, shoal_error *error);

/* With real zeros: the first write to space that is only allocated also changes metadata. */
shoal_status file_extend(const disk_file *file, uint64_t from_bytes, uint64_t to_bytes,
                         shoal_error *error);
