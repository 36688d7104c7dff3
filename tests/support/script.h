/* Bash scripts that run in a testbed's folder. */
#pragma once

#include "tests/support/cli_run.h"

/* Every command of a bash script must succeed. Its `shoal` is this build's, on this cluster. */
#define SCRIPT_SUCCEEDS(bed, script) EXPECT_RESULT(script_run(bed, script), 0, "")
subprocess_result script_run(testbed *bed, const char *script);

/* Reserves ports for a cluster that scripts start, and gives the first, which they find in $PORT.
 * One that `shoal up` runs in the folder "c" is stopped however the test ends. */
uint16_t script_reserve_cluster(testbed *bed);

/* Two trees have the same names, types, bytes, link targets, modes and times. */
#define EXPECT_SAME_TREES(bed, a, b) EXPECT_RESULT(trees_compare(bed, a, b), 0, "")
subprocess_result trees_compare(testbed *bed, const char *a, const char *b);
