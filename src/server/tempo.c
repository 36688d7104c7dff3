#include "src/server/tempo.h"

#include "src/base/clock.h"

enum {
    WINDOW_US = 100000,
    BRISK_PER_S = 4000,
    PAUSE_US = 3 * WINDOW_US, /* a window this long was ended by idleness, not by slowness */
    BAR_US = 1000000,
};

bool tempo_note(tempo *self, int64_t now_us, size_t requests)
{
    self->requests += requests;
    int64_t span_us = now_us - self->window_start_us;
    if (span_us < WINDOW_US)
        return false;
    /* Less is enough to stay, or one slow sync would end it. */
    int64_t needed_per_s = self->gentle ? BRISK_PER_S * 2 / 3 : BRISK_PER_S;
    bool brisk = (int64_t)self->requests * US_PER_S / span_us >= needed_per_s;
    if (self->gentle && !brisk && span_us < PAUSE_US)
        self->barred_until_us = now_us + BAR_US;
    bool was_gentle = self->gentle;
    self->gentle = brisk && now_us >= self->barred_until_us;
    self->window_start_us = now_us;
    self->requests = 0;
    return self->gentle != was_gentle;
}
