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

/* Checks that a new file could take the name. Writes nothing. */
shoal_status naming_check(editor *edit, const naming *name, place *where, shoal_error *error);

/* Gives `whole` the name that has passed that check. */
change_result naming_apply(editor *edit, const naming *name, place *where, bytes version,
                           const content *whole);

chore_function tree_reclaim; /* CHORE_TREE */
