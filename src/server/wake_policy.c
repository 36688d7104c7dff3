#include "src/server/wake_policy.h"

#include "src/base/clock.h"

enum {
    BRISK_PER_S = 4000,
    ENTRY_WINDOW_US = 25000,
    GENTLE_WINDOW_US = 400000, /* long enough that one slow sync does not end it */
    PAUSE_US = 500000,         /* without an answer: idleness, not slowness */
    BAR_US = 3000000,
};

bool wake_policy_note(wake_policy *self, int64_t now_us, size_t requests)
{
    bool paused = now_us - self->latest_us >= PAUSE_US;
    self->latest_us = now_us;
    self->requests += requests;
    int64_t span_us = now_us - self->window_start_us;
    if (span_us < (self->gentle ? GENTLE_WINDOW_US : ENTRY_WINDOW_US))
        return false;

    bool brisk = !paused && (int64_t)self->requests * US_PER_S / span_us >= BRISK_PER_S;
    if (self->gentle && !brisk && !paused)
        self->barred_until_us = now_us + BAR_US;
    bool was_gentle = self->gentle;
    self->gentle = brisk && now_us >= self->barred_until_us;
    self->window_start_us = now_us;
    self->requests = 0;
    return self->gentle != was_gentle;
}
