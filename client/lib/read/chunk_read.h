/*
 * Reads a range of one chunk from whichever replica gives good bytes first. It moves on from one
 * that fails, adds another when one is slow, and keeps trying while any is out of reach. It fails
 * only with SHOAL_CHANGED, or once every replica has answered and none has the bytes.
 * It belongs to the client's thread.
 */
#pragma once

#include "client/lib/read/replica_choice.h"
#include "src/protocol/names.h"

typedef struct chunk_read chunk_read;

/* The bytes are verified, and last until this returns. The read has been stopped. */
typedef void chunk_read_callback(chunk_read *self, const read_result *result,
                                 const shoal_error *error);

enum { READ_ATTEMPTS_MAX = 3 }; /* at once */

typedef struct {
    rpc_call call;
    chunk_read *owner;
    int replica;
    int64_t sent_us;
} read_attempt;

/* Lives inside its owner, and starts as zero. */
struct chunk_read {
    /* Set by the owner. */
    shoal *client;
    read_item item;
    optional_int crc32c; /* of the range, if it is known */
    layout_item place;   /* in the file, to ask whether that version is still there */
    void *whole_room;    /* optional, if the range is a whole chunk: the bytes may arrive in it */
    chunk_read_callback *done;

    /* Private. The masks have a bit for each node of `where`. */
    location where;
    bool fresh; /* `where` came from the NameNode for this round */
    unsigned tried;
    unsigned missing;
    location_request locating;
    read_attempt attempts[READ_ATTEMPTS_MAX];
    loop_timer timer;
    struct read_trouble *trouble;
};

/* It never calls back before it returns. */
void chunk_read_start(chunk_read *self);

/* If `why` is a timeout, says what the read is waiting for instead. */
void chunk_read_explain(const chunk_read *self, shoal_error *why);

/* Accepts one that has ended. */
void chunk_read_stop(chunk_read *self);
