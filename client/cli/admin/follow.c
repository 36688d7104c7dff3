#include "client/cli/admin/follow.h"

#include "client/cli/terminal.h"
#include "client/lib/internal.h"
#include "src/base/clock.h"

#include <stdarg.h>
#include <unistd.h>

#define PAUSE_MIN_US (10 * US_PER_MS)
#define PAUSE_MAX_US (500 * US_PER_MS)
#define LOG_EVERY_US (10 * US_PER_S)

shoal_status admin_ask(shoal *client, const operation *op, const void *item, arena *memory,
                       void *result, shoal_error *error)
{
    int64_t deadline_us = clock_now_us() + client_timeout_ms(client) * US_PER_MS;
    direct_request request = {.op = op, .item = item, .wait_for_host = true};
    follower retries = {0};
    for (;;) {
        shoal_status status = client_ask(client, &request, memory, result, error);
        int64_t left_us = deadline_us - clock_now_us();
        if (status != SHOAL_UNAVAILABLE || left_us < PAUSE_MAX_US)
            return status;
        request.timeout_ms = (uint32_t)(left_us / US_PER_MS);
        follower_pause(&retries);
    }
}

void follower_show(follower *self, const char *format, ...)
{
    char line[2 * SHOAL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    terminal screen = terminal_at(STDERR_FILENO);
    int64_t now_us = clock_now_us();
    if (screen.redraws) {
        fprintf(stderr, "\r%.*s" ERASE_LINE_END, (int)screen.columns - 1, line);
        self->needs_erasing = true;
    } else if (self->shown_at_us == 0 || now_us - self->shown_at_us >= LOG_EVERY_US) {
        fprintf(stderr, "%s\n", line);
        self->shown_at_us = now_us;
    }
}

void follower_pause(follower *self)
{
    self->pause_us = MIN(MAX(2 * self->pause_us, PAUSE_MIN_US), PAUSE_MAX_US);
    usleep((useconds_t)self->pause_us);
}

void follower_end(follower *self)
{
    if (self->needs_erasing)
        fputs("\r" ERASE_LINE_END, stderr);
    self->needs_erasing = false;
}
