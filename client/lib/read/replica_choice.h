/* Which replica to read from, and how long to wait for it. It belongs to the client's thread. */
#pragma once

#include "client/lib/read/locations.h"

enum { LARGE_READ_BYTES = 128 << 10 };

/* The usual time of a read and how much it varies, smoothed as TCP does. */
typedef struct {
    int64_t mean_us;
    int64_t deviation_us;
} read_time;

typedef struct {
    read_time small;
    read_time large;
    unsigned complaints; /* on their way to the NameNode */
} read_history;

void read_history_add(read_history *self, uint32_t length, int64_t took_us);

/* How long a read of that length may take before another replica is asked as well. */
int64_t read_history_patience_us(const read_history *self, uint32_t length);

/* The best node whose bit is not in `tried`, or -1. Equals are ranked anew each time that `now_us`
 * changes, so load is spread over time while the reads of one turn share a message. With
 * `prefer_local`, those that may be on this machine come first among equals. */
int replica_choose(const location *where, unsigned tried, bool prefer_local, int64_t now_us);
