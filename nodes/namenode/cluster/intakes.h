/*
 * The volumes that are not sealed yet: opening them, and sealing them.
 *
 * As few take leases as keep every disk busy, so that clients share syncs. The next is opened
 * before it is needed, so that no lease waits for one.
 */
#pragma once

#include "nodes/namenode/cluster/placement.h"

/* Retires the volumes that an earlier epoch left open. */
void intakes_inherit(atlas *map);

/* Opens and seals volumes to suit the nodes that are up. */
void intakes_tend(atlas *map);
void intakes_touch_all(atlas *map);
void intakes_review(atlas *map, volume *subject);

/* How many volumes should take leases at a time. */
size_t intakes_wanted(const atlas *map);

/* How many copies a new volume could have without the nodes in `avoid`, which may be NULL. */
uint32_t intakes_width(const atlas *map, const node_set *avoid);

/* Begins to open a volume of that width, which is not 0. */
intake *intakes_open(atlas *map, const node_set *avoid);

/* Whether all of its replicas can take writes, as far as we know. */
bool intakes_is_sound(const volume *subject);

/* These two accept a volume that is already past that state. */
void intakes_retire(atlas *map, volume *subject);
void intakes_seal(atlas *map, volume *subject);

/* Notes that a lease has been granted now. */
void intakes_extend(const atlas *map, intake *self);
