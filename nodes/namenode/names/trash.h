/*
 * The trash. An item is the entry of a removed file or tree, kept by its path and its ID, outside
 * the tree. Nothing below a removed directory is touched, so removing, restoring and emptying each
 * cost the same whatever they move.
 */
#pragma once

#include "nodes/namenode/names/files.h"
#include "nodes/namenode/names/list_page.h"

/* How many items a restore looks inside, since every other change waits meanwhile. */
enum { TRASH_SEARCH_MAX = 1000 };

change_function change_remove_to_trash; /* remove, with `to_trash` */
change_function change_trash_restore;
change_function change_trash_empty;

list_function trash_list;

/* The entry of the item that was removed from `path` and has that ID. */
shoal_status trash_find(view *state, bytes path, bytes id, entry *out, shoal_error *error);

/* Items that were removed no later than this are to be discarded. */
uint64_t trash_due_ms(view *state, const names_settings *settings, uint64_t now_ms);

chore_function trash_expire; /* CHORE_TRASH */
