/* Applies a client's change at most once, however often it is sent. On the writer's thread. */
#pragma once

#include "nodes/namenode/names/editor.h"

typedef struct {
    change_result result; /* in view_memory() */
    bool is_repeat;       /* this is the answer that an earlier attempt got */
} change_outcome;

/* `item` is that of `op`, which is one of the changes. A `refusal`, if not NULL, is the answer to
 * a change that is not a repeat. */
shoal_status change_apply(editor *edit, const operation *op, const void *item,
                          const shoal_error *refusal, change_outcome *out, shoal_error *error);
