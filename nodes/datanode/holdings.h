/* What happens to a holding in its life, with the disk work that goes with it. Any thread that may
 * wait for a disk. */
#pragma once

#include "nodes/datanode/node.h"

/* Makes an empty replica, on the disk with the most room. It is open if there is an `opening`,
 * which is taken either way, and is otherwise claimed for a mend. `size_bytes` must fit. */
shoal_status holding_create(datanode *node, const order *given, uint64_t size_bytes,
                            write_quota *opening, holding **out, shoal_error *error);

/* The replica that an order names, or else SHOAL_NOT_FOUND. */
shoal_status holding_find(datanode *node, const order *given, holding **out, shoal_error *error);

/* Loads it if need be. One whose file has gone is retired, and SHOAL_NOT_FOUND. After any other
 * failure it is reported as damaged, so that it stops counting. */
shoal_status holding_load(datanode *node, holding *held, shoal_error *error);

/* The same, looking for the file even if it is loaded. */
shoal_status holding_confirm(datanode *node, holding *held, shoal_error *error);

/* Ends its writes for good, waiting for those under way. */
void holding_close(datanode *node, holding *held);

/* Releases one that is out of the catalog, after removing its files. */
shoal_status holding_remove(datanode *node, holding *held, shoal_error *error);

/* Tells the NameNode and the monitor if a read has found new damage. This one never waits. */
void holding_note_damage(datanode *node, holding *held);
