/*
 * Pages of a directory or of a whole tree. A cursor is the last path given, with '/' after a
 * directory. It marks a place in the order rather than an entry, so it outlives that entry.
 */
#pragma once

#include "nodes/namenode/names/reply_room.h"
#include "nodes/namenode/names/tree.h"

/* The page is in view_memory(), and its size is taken off `*room`. SHOAL_BUSY if not even one entry
 * fits. */
shoal_status listing_page(const tree *names, const list_item *item, reply_size *room,
                          list_result *out, shoal_error *error);
