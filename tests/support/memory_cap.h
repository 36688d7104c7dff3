/*
 * Holding a server to 1 GiB, by the kernel's record of its peak resident memory.
 *
 * Under ASan the cap is the same, and the sanitizer's shadow and red zones count against it. Only
 * its quarantine of freed blocks is cut down, from 256 MiB.
 */
#pragma once

#include "tests/support/testbed.h"

/* Before any server starts. */
void memory_cap_prepare(void);

/* Also prints the peak. */
void assert_under_memory_cap(const testbed_node *node);
