/* The changes that make, alter, move and remove names. include/shoal.h says what each means. */
#pragma once

#include "nodes/namenode/names/content.h"

/* `item` is that of the operation with the same name. What `result` points to is in view_memory().
 */
typedef shoal_status change_function(editor *edit, const void *item, change_result *result,
                                     shoal_error *error);

change_function change_commit;
change_function change_mkdir;
change_function change_set_attributes;
change_function change_rename;
change_function change_remove;

/* ---- Steps that other changes share. A check writes nothing. --------------------------------- */

change_result change_result_for(const entry *item);

/* That a new file could take the name, or become the piece that it asks to be. */
shoal_status naming_check(editor *edit, const naming *name, place *where, shoal_error *error);

/* Gives `whole` the name that has passed that check. */
change_result naming_apply(editor *edit, const naming *name, place *where, bytes version,
                           const content *whole);

/* That `overwrite` and `if_version` allow what is at `where` to be replaced. */
shoal_status naming_check_conditions(const naming *name, const place *where, shoal_error *error);

/* Makes the directory at `where`, or a new one if it is vacant, a marker with these details. */
change_result naming_mark_directory(editor *edit, const naming *name, place *where);

shoal_status place_check_version(const place *where, bytes wanted, shoal_error *error);

/* That no path below `moved` would be too long at `to`. */
shoal_status move_check_reach(editor *edit, const entry *moved, bytes from, bytes to,
                              shoal_error *error);

shoal_status removal_check(editor *edit, const remove_item *remove, place *where,
                           shoal_error *error);

/* Leaves all that belongs to an entry that was at `path` to be reclaimed. */
void removal_abandon(editor *edit, bytes path, const entry *item);

/* Removes what is there, if anything is, for good. */
void place_vacate(editor *edit, place *where);

chore_function tree_reclaim; /* CHORE_TREE */
