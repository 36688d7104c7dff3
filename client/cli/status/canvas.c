#include "client/cli/status/canvas.h"

#include "src/base/memory.h"
#include "src/base/text.h"

#include <utf8proc.h>

static const char *const style_codes[] = {
    [STYLE_FAINT] = "\033[2m",      [STYLE_STRONG] = "\033[1m", [STYLE_GOOD] = "\033[1;32m",
    [STYLE_WARNING] = "\033[1;33m", [STYLE_BAD] = "\033[1;31m", [STYLE_GRAPH] = "\033[36m",
};

void canvas_free(canvas *self)
{
    buffer_free(&self->text);
}

/* The start of sanitized `text` that fits in `room` columns, and how many it takes. */
static bytes clip(bytes text, size_t room, size_t *width)
{
    size_t size = 0;
    for (*width = 0; size < text.size;) {
        int32_t character;
        utf8proc_ssize_t step =
            utf8proc_iterate(text.data + size, (utf8proc_ssize_t)(text.size - size), &character);
        size_t columns = (size_t)utf8proc_charwidth(character);
        if (*width + columns > room)
            break;
        *width += columns;
        size += (size_t)step;
    }
    return bytes_slice(text, 0, size);
}

static size_t clean_width(bytes text)
{
    size_t width;
    clip(text, SIZE_MAX, &width);
    return width;
}

size_t canvas_width_of(bytes text)
{
    buffer clean = {0};
    text_sanitize(&clean, text);
    size_t width = clean_width(buffer_bytes(&clean));
    buffer_free(&clean);
    return width;
}

static size_t room_left(const canvas *self)
{
    return self->shape.columns - MIN(self->column, self->shape.columns);
}

/* Gives how many bytes of `text` it used. */
static size_t put(canvas *self, text_style style, bytes text, size_t room)
{
    size_t width;
    bytes shown = clip(text, MIN(room, room_left(self)), &width);
    self->column += width;
    if (shown.size == 0 || self->row >= self->shape.rows)
        return shown.size;

    for (; self->blanks > 0; self->blanks--)
        buffer_append(&self->text, bytes_of(" "));
    bool styled = self->shape.colour && style != STYLE_PLAIN;
    if (styled)
        buffer_append(&self->text, bytes_of(style_codes[style]));
    buffer_append(&self->text, shown);
    if (styled)
        buffer_append(&self->text, bytes_of("\033[0m"));
    return shown.size;
}

void canvas_write(canvas *self, text_style style, bytes text)
{
    canvas_cell(self, style, text, MIN(canvas_width_of(text), room_left(self)), false);
}

void canvas_skip(canvas *self, size_t columns)
{
    self->column += columns;
    self->blanks += columns;
}

void canvas_end_line(canvas *self)
{
    if (self->row++ < self->shape.rows)
        buffer_append(&self->text, bytes_of("\n"));
    self->column = 0;
    self->blanks = 0;
}

void canvas_cell(canvas *self, text_style style, bytes text, size_t width, bool align_right)
{
    buffer clean = {0};
    text_sanitize(&clean, text);
    size_t needed = clean_width(buffer_bytes(&clean));
    size_t end = self->column + width;
    if (needed <= width) {
        canvas_skip(self, align_right ? width - needed : 0);
        put(self, style, buffer_bytes(&clean), width);
    } else if (width > 0) {
        put(self, style, buffer_bytes(&clean), width - 1);
        put(self, style, bytes_of(self->unicode ? "…" : "~"), 1);
    }
    canvas_skip(self, end - self->column);
    buffer_free(&clean);
}

/* As much of `text` as goes on a line with `room` columns: whole words, if even one fits. */
static bytes first_line(bytes text, size_t room)
{
    size_t width;
    bytes line = clip(text, room, &width);
    if (!text.data || line.size == text.size)
        return line;
    const uint8_t *space = memrchr(text.data, ' ', line.size + 1);
    return space ? bytes_slice(text, 0, (size_t)(space - text.data)) : line;
}

void canvas_paragraph(canvas *self, text_style style, bytes text, size_t indent)
{
    buffer clean = {0};
    text_sanitize(&clean, text);
    bytes rest = buffer_bytes(&clean);
    for (;;) {
        size_t used = put(self, style, first_line(rest, room_left(self)), SIZE_MAX);
        used += rest.data && used < rest.size && rest.data[used] == ' ';
        rest = bytes_slice(rest, used, rest.size - used);
        canvas_end_line(self);
        if (rest.size == 0 || used == 0)
            break;
        canvas_skip(self, indent);
    }
    buffer_free(&clean);
}
