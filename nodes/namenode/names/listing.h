/*
 * Pages of a directory, of a whole tree, or of a bucket's keys. A cursor is the last path passed,
 * with '/' after a directory. It marks a place in the order rather than an entry, so it outlives
 * that entry, and any text will do for one.
 */
#pragma once

#include "nodes/namenode/names/list_page.h"

list_function listing_page;
list_function listing_keys;

/* For any operation that takes a list_item: one of those, or a listing that is kept elsewhere. */
list_function *listing_for(const operation *op);
