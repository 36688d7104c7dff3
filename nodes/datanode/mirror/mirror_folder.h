/*
 * The mirror files in one data folder. Nothing about them is kept in memory, and one thread at a
 * time uses them. Offsets count from a file's first frame.
 */
#pragma once

#include "src/disk/disk.h"
#include "src/protocol/mirror.h"

/* Appends the files' IDs, as uint64_t. */
shoal_status mirror_folder_list(disk *folder, buffer *ids, shoal_error *error);

bool mirror_folder_has(disk *folder, uint64_t id);

/* Finds the last sound frame, reading a bounded part of the file. Cuts off what follows it, and
 * syncs the rest. */
shoal_status mirror_folder_examine(disk *folder, uint64_t id, arena *memory, mirror_file *out,
                                   shoal_error *error);

shoal_status mirror_folder_read(disk *folder, uint64_t id, uint64_t offset, void *out, size_t size,
                                shoal_error *error);

/* As op_mirror_append. On a full disk it gives up the spare room. */
shoal_status mirror_folder_append(disk *folder, uint64_t id, uint64_t offset, bytes frame,
                                  shoal_error *error);

shoal_status mirror_folder_remove(disk *folder, uint64_t id, shoal_error *error);

/* Sets some room aside, if it has not been. Deleting anything waits for the copy to hold the
 * removal, so a disk that another program has filled could otherwise never be emptied. */
void mirror_folder_keep_spare(disk *folder);
