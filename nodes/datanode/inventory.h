/* Finding the replicas in a data folder. It reads only names and sizes, so that starting takes no
 * longer for all that is stored. */
#pragma once

#include "nodes/datanode/catalog.h"

/* Adds them to the catalog, and removes what an interrupted compaction or drop left behind. */
shoal_status inventory_take(folder *home, catalog *into, shoal_error *error);

shoal_status inventory_is_empty(folder *home, bool *empty, shoal_error *error);
