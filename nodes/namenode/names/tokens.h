/* Results that are remembered under a name of the user's choice, across sessions. */
#pragma once

#include "nodes/namenode/names/chore.h"

enum { TOKEN_LIFE_MS = 10 * 60 * 1000 };

/* Says whether the change's token has a result. SHOAL_INVALID if it was given to another change. */
shoal_status token_recall(editor *edit, const operation *op, const void *item, bool *found,
                          change_result *out, shoal_error *error);
void token_record(editor *edit, const operation *op, const void *item, const change_result *result);

chore_function token_expire; /* CHORE_TOKEN */
