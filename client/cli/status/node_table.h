/* One row for each node, with as many columns as fit. */
#pragma once

#include "client/cli/status/history.h"

/* Draws a heading and at most `rows` more lines, keeping the nodes in trouble if not all fit.
 * With a `history`, each row ends in a graph. */
void node_table_draw(canvas *out, const health_report *report, const load_history *history,
                     size_t rows);
