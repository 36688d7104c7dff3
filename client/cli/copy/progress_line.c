#include "client/cli/copy/progress_line.h"

#include "src/base/memory.h"

#include <math.h>
#include <stdio.h>

enum {
    RATE_MEMORY_S = 5,
    FILE_COST_BYTES = 16 << 10, /* a file takes about as long as this many more bytes would */
    LONGEST_ESTIMATE_S = 100 * 60 * 60,
};

static const char full_bar[] = "==============================";
enum { BAR_MIN = 6, BAR_MAX = sizeof full_bar - 1, FIGURES_COLUMNS = 64 };

void progress_line_update(progress_line *self, progress_amount done, double elapsed_s)
{
    double step_s = elapsed_s - self->elapsed_s;
    double kept = exp(-step_s / RATE_MEMORY_S);
    self->recent.files = self->recent.files * kept + fmax(done.files - self->done.files, 0);
    self->recent.bytes = self->recent.bytes * kept + fmax(done.bytes - self->done.bytes, 0);
    self->recent_s = self->recent_s * kept + step_s;
    self->done = done;
    self->elapsed_s = elapsed_s;
}

static double effort(progress_amount amount)
{
    return amount.bytes + amount.files * FILE_COST_BYTES;
}

static short_text time_left(const progress_line *self)
{
    double remaining = fmax(effort(self->total) - effort(self->done), 0);
    double left_s = ceil(remaining * self->recent_s / fmax(effort(self->recent), 1e-9));
    short_text out = {"--:-- left"};
    if (left_s >= LONGEST_ESTIMATE_S)
        return out;
    int seconds = (int)left_s;
    if (seconds >= 3600)
        snprintf(out.text, sizeof out.text, "%d:%02d:%02d left", seconds / 3600, seconds / 60 % 60,
                 seconds % 60);
    else
        snprintf(out.text, sizeof out.text, "%d:%02d left", seconds / 60, seconds % 60);
    return out;
}

static void print_share(const progress_line *self, int bar_columns, FILE *out)
{
    double share = fmin(effort(self->done) / fmax(effort(self->total), 1), 1);
    if (bar_columns >= BAR_MIN)
        fprintf(out, "[%-*.*s] ", bar_columns, (int)(share * bar_columns), full_bar);
    fprintf(out, "%3d%%  %s  ", (int)(share * 100), time_left(self).text);
}

static void print_amounts(const progress_line *self, FILE *out)
{
    double seconds = fmax(self->recent_s, 1e-3);
    if (self->done.bytes > 0 || self->total.bytes > 0)
        fprintf(out, "%s/s  %s  ", text_size((uint64_t)(self->recent.bytes / seconds)).text,
                text_size((uint64_t)self->done.bytes).text);
    else
        fprintf(out, "%.0f files/s  ", self->recent.files / seconds);
    if (self->knows_total && self->total.files > 1)
        fprintf(out, "%.0f/%.0f files", self->done.files, self->total.files);
    else if (self->done.files > 1)
        fprintf(out, "%.0f files", self->done.files);
}

short_text progress_line_text(const progress_line *self, size_t columns)
{
    short_text line = {""};
    int width = (int)MIN(columns, sizeof line.text) - 1;
    FILE *out = memory_require(fmemopen(line.text, sizeof line.text, "w"));
    int used = self->activity ? fprintf(out, "%s  ", self->activity) : 0;
    if (self->knows_total)
        print_share(self, MIN(width - used - FIGURES_COLUMNS, BAR_MAX), out);
    print_amounts(self, out);
    fclose(out);
    line.text[width] = '\0';
    return line;
}
