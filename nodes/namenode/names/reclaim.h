/*
 * Background work: frees what has lost its name, and ends idle sessions, tokens, uploads and
 * multiparts, and old trash. It goes in steps small enough to share a batch with clients' changes.
 */
#pragma once

#include "nodes/namenode/names/chore.h"

/* A chore that meets a record that cannot be read changes nothing, and is tried after this long. */
enum { RECLAIM_RETRY_MS = 3600 * 1000 };

/* With `at_once`, garbage is due without waiting for reclaim_after. The trash never is. */
bool reclaim_is_due(view *state, const names_settings *settings, uint64_t now_ms, bool at_once);

/* Deals with about `budget` records of each queue. It is not 0. */
void reclaim_step(editor *edit, bool at_once, size_t budget);

/* A step that grows by the chores that clients have added since the last, so that they cannot
 * outrun it. `*chores_seen` starts as 0. */
void reclaim_keep_up(editor *edit, bool at_once, uint64_t *chores_seen);
