/*
 * A disk that knows how long its calls have been under way. Time is counted in ticks, so a call
 * reads no clock, and a process that was frozen does not blame its disks.
 */
#pragma once

#include "src/disk/disk.h"

/* Takes `inner`. */
disk *timed_disk_new(disk *inner);

/* Adds a tick, and gives the age in ticks of the oldest call. Reads that may not wait, hints and
 * closes are not timed. One thread calls this. */
uint64_t timed_disk_tick(disk *self);
