/* Commands that run in a testbed's folder, and must end in a stated way. */
#pragma once

#include "tests/support/testbed.h"

/* `shoal WORD...` must succeed. */
#define SHOAL_SUCCEEDS(bed, ...) SHOAL_ENDS(bed, 0, "", __VA_ARGS__)

/* It must end with `status`, having said `words` on standard error. */
#define SHOAL_ENDS(bed, status, words, ...) \
    expect_at(__FILE__, __LINE__, testbed_shoal(bed, WORDS(__VA_ARGS__)), status, words)

/* The same of a result, which this frees. */
#define EXPECT_RESULT(result, status, words) expect_at(__FILE__, __LINE__, result, status, words)
void expect_at(const char *file, int line, subprocess_result result, int status, const char *words);

/* Every command of a bash script must succeed. Its `shoal` is this build's, on this cluster. */
#define SCRIPT_SUCCEEDS(bed, script) EXPECT_RESULT(script_run(bed, script), 0, "")
subprocess_result script_run(testbed *bed, const char *script);

/* Reserves ports for a cluster that scripts start, and gives the first, which they find in $PORT.
 * One that `shoal up` runs in the folder "c" is stopped however the test ends. */
uint16_t script_reserve_cluster(testbed *bed);

/* Two trees have the same names, types, bytes, link targets, modes and times. */
#define EXPECT_SAME_TREES(bed, a, b) EXPECT_RESULT(trees_compare(bed, a, b), 0, "")
subprocess_result trees_compare(testbed *bed, const char *a, const char *b);
