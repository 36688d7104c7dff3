/*
 * Which replicas a sealed volume should have: adding to its list, and taking off it.
 *
 * Delisting destroys nothing. The replica becomes a stray, which is still read from, and whether to
 * drop that is decided afresh once the shorter list is durable.
 */
#pragma once

#include "nodes/namenode/cluster/volume_health.h"

typedef enum {
    LISTING_ENOUGH,
    LISTING_CHANGED,  /* nothing more is to be done until the list is durable */
    LISTING_HOMELESS, /* it wants another copy, and no node can take one */
    LISTING_CROWDED,  /* the same, for lack of space */
} listing_verdict;

listing_verdict listing_review(cluster_map *map, volume *subject, const volume_health *found);

/* Whether an absent replica can be made where it is listed. */
bool listing_can_fill(const replica *copy);
