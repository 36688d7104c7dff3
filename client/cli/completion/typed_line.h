/* A command line that is still being typed, read as bash would read it but with nothing expanded.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/buffer.h"

typedef struct {
    char **words; /* before the one at the cursor, without their quotes; NULL ends them */
    int count;
    const char *current; /* as far as it has been typed, and so perhaps empty */
    char open_quote;     /* ' or ", if the cursor is inside one */
    bool ends_in_escape; /* half way through one, where nothing can safely be added */
} typed_line;

typed_line typed_line_read(const char *text, arena *memory);

/* Appends to `out` what must be typed next for the current word to go on with `more`. */
void typed_line_continue(const typed_line *self, const char *more, buffer *out);
