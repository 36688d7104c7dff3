/*
 * Chooses how the server's threads are scheduled, from the rate of requests. It does no locking.
 *
 * A thread that is woken normally interrupts the one that is handing it work, at the first item, so
 * under load batches never form. Waking gently cures that, but beside a program that keeps the
 * cores busy it makes each hand-over wait for a whole time slice. So it is used only while the rate
 * is high, and is given up for a while if the rate collapses under it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero is one that is not gentle. */
typedef struct {
    bool gentle;
    int64_t latest_us; /* when a request was last answered */
    int64_t window_start_us;
    size_t requests; /* since then */
    int64_t barred_until_us;
} wake_policy;

/* Counts answered requests, and says whether `gentle` has changed. */
bool wake_policy_note(wake_policy *self, int64_t now_us, size_t requests);
