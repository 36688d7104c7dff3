/* The DataNodes' copy of the metadata: watching it, and recovering from it. */
#pragma once

#include "tests/support/testbed.h"

/* Waits until that many DataNodes, and no more, have a copy that lacks nothing. */
void mirror_wait(testbed *bed, unsigned copies);

typedef struct {
    size_t count;
    uint64_t size_bytes;
    scratch_path largest;
} mirror_survey;

/* The mirror files in its data folder. */
mirror_survey mirror_files_of(const testbed_node *node);

/* Kills the NameNode if it is running, and removes its data folder. */
void mirror_lose_namenode(testbed *bed);

/* Starts `shoald --recover`. `option` may be NULL. */
subprocess mirror_start_recovery(testbed *bed, const char *option);

/* Runs it, and fails the test unless that is its exit status. The result lasts until the test ends.
 */
const subprocess_result *mirror_recover(testbed *bed, int status, const char *option);
