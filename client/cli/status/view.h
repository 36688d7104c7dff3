/* A health report as people read it. */
#pragma once

#include "client/cli/status/history.h"

/* The whole report, however many lines it takes. */
void view_draw_report(canvas *out, const health_report *report);

/* One screen of --watch, with graphs where there is room. `footer` goes on the last line. */
void view_draw_screen(canvas *out, const health_report *report, const load_history *history,
                      const char *footer);
