/*
 * Has the kernel gather a connection's replies into large packets while they queue behind one
 * another. libzmq writes 8 KiB at a time, and each write would be a packet of its own. It lets go
 * of the last reply just before its final write, so nothing is held back. Any thread may use it.
 *
 * If the descriptor has been closed and reused, the worst outcome is that another connection is
 * corked until this one's replies are dropped.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t lock;
    int descriptor;
    size_t queued_bytes;
    bool corked;
} cork;

void cork_init(cork *self, int descriptor);
void cork_free(cork *self);

void cork_note_queued(cork *self, size_t size_bytes);
void cork_note_sent(cork *self, size_t size_bytes);
