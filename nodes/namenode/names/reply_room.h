/* How much more one reply may hold, so that the client can always decode it. */
#pragma once

#include "src/protocol/names.h"

typedef struct {
    size_t values;
    size_t bytes;
} reply_size;

/* Leaves enough for every item of a message to fail. */
#define REPLY_ROOM \
    ((reply_size){WIRE_VALUES_MAX - (size_t)MESSAGE_ITEMS_MAX * 8, MESSAGE_FRAME_MAX / 2})

/* Upper bounds on what these take when encoded. */
reply_size reply_size_of_entry(bytes name, const entry_info *info, run_list runs);
reply_size reply_size_of_listed(const list_entry *item);
reply_size reply_size_of_runs(run_list runs);

/* False, taking nothing, if `size` does not fit. */
bool reply_room_take(reply_size *room, reply_size size);

/* Fails an item that does not fit with SHOAL_BUSY, so that the client asks again. */
shoal_status reply_is_full(shoal_error *error);
