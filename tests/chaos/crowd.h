/* Clients that work at random, each on a thread: in rooms of their own, in one that they contend
 * for, and in old ones. They pipeline, stream, cancel, and sometimes have very little patience. */
#pragma once

#include "tests/chaos/chronicle.h"
#include "tests/support/testbed.h"

typedef struct crowd crowd;

/* It lasts until the test ends. */
crowd *crowd_start(testbed *bed, chronicle *record);

/* While they are paused they submit nothing more. */
void crowd_pause(crowd *self, bool paused);

/* Waits for their requests, and gives the number that were streams. */
uint64_t crowd_stop(crowd *self);

/* Lists every room that there ever was and reads every file, through a new client. That client must
 * get an answer to each. */
void crowd_read_everything(crowd *self);
