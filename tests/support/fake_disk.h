/*
 * A folder in memory that behaves as badly as a real one may.
 *
 * At a power cut each sector, size and name that was not synced is kept or lost by chance. A write
 * that fails has written a part. A sync that fails leaves its sectors clean but not durable, as
 * Linux does. Reads and writes are sometimes short. Any thread.
 */
#pragma once

#include "src/base/buffer.h"
#include "src/disk/disk.h"

typedef struct fake_disk fake_disk;

fake_disk *fake_disk_new(const char *path, uint64_t seed);
void fake_disk_destroy(fake_disk **self);

/* disk_destroy() on it does nothing, so what is stored outlives its user. */
disk *fake_disk_folder(fake_disk *self);

/* Fails call number `step` from now with `code`, and with `for_good` every call after it too. */
void fake_disk_fail_at(fake_disk *self, unsigned step, int code, bool for_good);

/* Ends any fault, and says whether it fired. */
bool fake_disk_heal(fake_disk *self);

/* Every file must be closed. */
void fake_disk_cut_power(fake_disk *self);

void fake_disk_set_size(fake_disk *self, uint64_t total_bytes);
uint64_t fake_disk_used_bytes(fake_disk *self);
uint64_t fake_disk_bytes_read(fake_disk *self);
size_t fake_disk_open_files(fake_disk *self);
size_t fake_disk_file_count(fake_disk *self);

/* While it is cold, a read that may not wait finds nothing in memory. */
void fake_disk_set_cold(fake_disk *self, bool cold);

/* Every read of that file fails with EIO from now on. */
void fake_disk_spoil(fake_disk *self, const char *name);

/* Makes syncs wait, or lets them go. The second says whether one is waiting. */
void fake_disk_hold_syncs(fake_disk *self, bool hold);
bool fake_disk_sync_is_waiting(fake_disk *self);

/* A copy of a file, which the caller frees; and a way to change one durably, behind its user. */
buffer fake_disk_get(fake_disk *self, const char *name);
void fake_disk_put(fake_disk *self, const char *name, bytes content);
