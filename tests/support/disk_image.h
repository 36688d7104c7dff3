/*
 * Small real disks: ext4 in a loop-mounted file, which can be filled and can lose power.
 *
 * They are mounted in a namespace of this process's own, so none outlives it. That needs root;
 * without it, the first call skips the test.
 */
#pragma once

#include "tests/support/testbed.h"

typedef struct disk_image disk_image;

/* Mounts a new, empty disk until the test ends. */
disk_image *disk_image_new(testbed *bed, uint64_t size_bytes);

/* A data folder on it. */
scratch_path disk_image_folder(const disk_image *self);

/* Both of those, as the `data_dir` of a node that has not yet run. */
disk_image *disk_image_for(testbed_node *node, uint64_t size_bytes);

/* Loses all that has not been synced, and mounts the disk again. Nothing may have it open. */
void disk_image_cut_power(disk_image *self);

/* Makes every further use of it fail, as a disk that has died would. */
void disk_image_fail(disk_image *self);

/* Takes up all the free space but `spare_bytes`, as another program might; and gives it back. */
void disk_image_fill(disk_image *self, uint64_t spare_bytes);
void disk_image_unfill(disk_image *self);

uint64_t disk_image_free_bytes(const disk_image *self);
