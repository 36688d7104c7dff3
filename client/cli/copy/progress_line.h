/* The text of a progress bar, from what has been done and when. It reads no clock. */
#pragma once

#include "src/base/text.h"

typedef struct {
    double files;
    double bytes;
} progress_amount;

/* Zero is the start of the work. */
typedef struct {
    const char *activity; /* optional */
    bool knows_total;
    progress_amount total;

    /* From progress_line_update(). */
    progress_amount done;
    double elapsed_s;
    progress_amount recent; /* what was done lately, with older work counting for less, */
    double recent_s;        /* and the time that it took */
} progress_line;

void progress_line_update(progress_line *self, progress_amount done, double elapsed_s);

/* Narrower than `columns`, so that it never wraps. The bar goes first if there is no room. */
short_text progress_line_text(const progress_line *self, size_t columns);
