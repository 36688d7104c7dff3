/*
 * The way into libshoal, for requests that cannot be refused just because it is full.
 *
 * A ticket goes straight through, on its caller's thread, unless it has to wait: for libshoal to
 * have room, or for room to reply. Then it joins its connection's line, on the submitter's own
 * thread, and that connection's later tickets queue behind it. Lines take turns, so one that is
 * long or stuck delays no other. What bounds them is the budget that their requests are charged to.
 */
#pragma once

#include "src/net/loop.h"
#include "src/server/reactor.h"

typedef struct submitter submitter;

/* Lives inside its owner, and starts as zero. */
typedef struct ticket ticket;

/* Runs exactly once, on any thread, and perhaps before submitter_submit() returns. It may free the
 * ticket or submit it again. */
typedef void ticket_function(ticket *self, const shoal_result *result);

struct ticket {
    /* Set by the caller. What `call` points to must last until `done`. */
    request *origin;
    shoal_request call; /* with no `op`, the ticket only asks for `reply_bytes` */
    size_t reply_bytes; /* to reserve on `origin` first */
    int64_t deadline_us;
    ticket_function *done;

    /* Private. */
    submitter *submitter;
    struct line *line;
    bool begun; /* it waits ahead of the fresh tickets of its line */
    TAILQ_ENTRY(ticket) link;
    task arrival;
    loop_timer timer;
};

/* Takes `client`, even on failure. */
shoal_status submitter_start(shoal *client, submitter **out, shoal_error *error);

/* Gives what is in flight a moment to finish, fails every other ticket, frees the submitter and
 * clears the pointer. By now only `done` functions may submit. Accepts a pointer to NULL. */
void submitter_destroy(submitter **self);

/* Any thread. Calls that name a path reach libshoal in the order that their connection's were
 * submitted. SHOAL_READ and bare reservations carry on work that is already ordered, and go first.
 */
void submitter_submit(submitter *self, ticket *entry);
