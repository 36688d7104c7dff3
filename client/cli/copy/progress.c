#include "client/cli/copy/progress.h"

#include "client/cli/copy/progress_line.h"
#include "client/cli/terminal.h"
#include "src/base/clock.h"
#include "src/base/thread.h"

#include <stdio.h>
#include <unistd.h>

#define FIRST_DRAW_US (500 * US_PER_MS)
#define REDRAW_US (200 * US_PER_MS)

/* A job in the background must not scribble over the shell's prompt. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(progress *self, progress_line *line)
{
    line->activity = self->activity;
    line->knows_total = self->knows_total;
    line->total = (progress_amount){(double)self->expected.files, (double)self->expected.bytes};
    progress_amount done = {(double)self->done.files,
                            (double)(self->done.bytes + self->stream_bytes)};
    progress_line_update(line, done, (double)(clock_now_us() - self->started_us) / US_PER_S);
    if (is_in_background())
        return;
    self->is_drawn = true;
    fprintf(stderr, "\r%s" ERASE_LINE_END,
            progress_line_text(line, terminal_at(STDERR_FILENO).columns).text);
}

static void *keep_drawing(void *context)
{
    progress *self = context;
    progress_line line = {0};
    int64_t line_started_us = 0;
    int64_t due_us = clock_now_us() + FIRST_DRAW_US;
    pthread_mutex_lock(&self->lock);
    while (!self->is_ending) {
        if (thread_wait_until(&self->ended, &self->lock, due_us))
            continue;
        if (line_started_us != self->started_us)
            line = (progress_line){0};
        line_started_us = self->started_us;
        draw(self, &line);
        due_us = clock_now_us() + REDRAW_US;
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

void progress_start(progress *self)
{
    *self = (progress){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .ended = PTHREAD_COND_INITIALIZER,
                       .started_us = clock_now_us()};
    self->is_shown = terminal_at(STDERR_FILENO).redraws &&
                     thread_start(&self->thread, "progress", keep_drawing, self, NULL) == SHOAL_OK;
}

void progress_stop(progress *self)
{
    if (!self->is_shown)
        return;
    progress_hide(self);
    self->is_ending = true;
    pthread_cond_signal(&self->ended);
    progress_show(self);
    pthread_join(self->thread, NULL);
    progress_erase(self);
    self->is_shown = false;
}

void progress_restart(progress *self, const char *activity)
{
    pthread_mutex_lock(&self->lock);
    self->activity = activity;
    self->started_us = clock_now_us();
    self->knows_total = false;
    self->done = self->expected = (progress_count){0};
    pthread_mutex_unlock(&self->lock);
}

void progress_erase(progress *self)
{
    static const char erase[] = "\r" ERASE_LINE_END;
    if (atomic_exchange(&self->is_drawn, false))
        (void)!write(STDERR_FILENO, erase, sizeof erase - 1);
}

void progress_hide(progress *self)
{
    pthread_mutex_lock(&self->lock);
    progress_erase(self);
}

void progress_show(progress *self)
{
    pthread_mutex_unlock(&self->lock);
}
