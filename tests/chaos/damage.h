/* What bad disks and careless hands do to a DataNode's files. */
#pragma once

#include "tests/support/testbed.h"

/* Harms a few files, and gives the number. Those of a running node keep their names and sizes.
 * The second copy of its identity is spared. */
unsigned damage_files(testbed_node *node);
