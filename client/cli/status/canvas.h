/*
 * Styled text laid out for a terminal of some size, or for a file. What does not fit is cut off,
 * and no text given to it can drive the terminal.
 */
#pragma once

#include "client/cli/terminal.h"
#include "src/base/buffer.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_GRAPH,
} text_style;

/* Start with `shape` and `unicode` set and the rest zero. */
typedef struct {
    terminal shape;
    bool unicode; /* block characters can be shown */
    buffer text;  /* lines, each ending in '\n' */
    size_t row;
    size_t column;
    size_t blanks; /* owed before the next text, so that no line ends in spaces */
} canvas;

void canvas_free(canvas *self);

/* How many columns canvas_write() would take. */
size_t canvas_width_of(bytes text);

void canvas_write(canvas *self, text_style style, bytes text);
void canvas_skip(canvas *self, size_t columns);
void canvas_end_line(canvas *self);

/* Takes exactly `width` columns, ending text that is too long with a mark. */
void canvas_cell(canvas *self, text_style style, bytes text, size_t width, bool align_right);

/* Writes from where the line has got to, breaking between words onto lines that start at `indent`,
 * and ends the line. */
void canvas_paragraph(canvas *self, text_style style, bytes text, size_t indent);
