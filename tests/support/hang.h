/* One thread of a server stands still while the others go on, as in a disk call that never ends. */
#pragma once

#include "tests/support/testbed.h"

typedef struct hang hang;

/* Stops the node's thread of that name. Skips the test where a process may not trace its child. */
hang *hang_begin(testbed_node *node, const char *thread_name);

/* Lets it go on, which it must before the server can stop cleanly. */
void hang_end(hang *self);
