/* Asking the NameNode for long work, and following it. */
#pragma once

#include "src/wire/message.h"

/* Asks until it is answered or the client's timeout passes, so `op` must be safe to repeat. */
shoal_status admin_ask(shoal *client, const operation *op, const void *item, arena *memory,
                       void *result, shoal_error *error);

/* Progress on standard error: one line that changes on a terminal, and otherwise a new line now
 * and then. Zero is one that has shown nothing. */
typedef struct {
    int64_t pause_us;
    int64_t shown_at_us;
    bool needs_erasing;
} follower;

PRINTF_LIKE(2) void follower_show(follower *self, const char *format, ...);

/* Sleeps until it is time to ask again: briefly at first, since most work is short. */
void follower_pause(follower *self);

void follower_end(follower *self);
