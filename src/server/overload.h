/*
 * When a server whose budget is spent refuses requests, rather than leave them unread.
 *
 * Unread messages wait in libzmq, which cannot count them in bytes, so this goes by the size of the
 * process. One processor's thread owns it.
 */
#pragma once

#include "src/net/loop.h"
#include "src/server/budget.h"

typedef struct {
    loop *events;
    loop_watch *reader; /* woken after each look at the process's size */
    budget *funds;

    /* Private. */
    loop_timer check;
    bool swollen;
} overload;

/* For when the budget is spent: whether to read on and refuse. Has the size looked at again soon.
 */
bool overload_must_refuse(overload *self);

/* Whether this request is served all the same. Small ones may overdraw the budget, so that a flood
 * of large ones does not shut them out, and no flood shuts out a client that asks one at a time. */
bool overload_spares(const overload *self, account *sender, size_t request_bytes);

/* For when the budget is no longer pressed. */
void overload_end(overload *self);
