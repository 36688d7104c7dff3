#include "client/cli/status/screen.h"

#include "client/cli/output.h"

#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

/* The alternate screen, a hidden cursor and no wrapping; and the way back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

void screen_borrow(screen *self)
{
    /* A background job that touched the keyboard's settings would be stopped. */
    self->has_keyboard = tcgetpgrp(STDIN_FILENO) == getpgrp() &&
                         tcgetattr(STDIN_FILENO, &self->keyboard_before) == 0;
    if (self->has_keyboard) {
        struct termios keys = self->keyboard_before;
        keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        keys.c_cc[VMIN] = 1;
        keys.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    self->borrowed = true;
    output_write(bytes_of(ENTER));
    output_flush();
}

void screen_give_back(screen *self)
{
    if (self->has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &self->keyboard_before);
    if (self->borrowed) {
        output_write(bytes_of(LEAVE));
        output_flush();
    }
    *self = (screen){0};
}

void screen_show(const canvas *picture)
{
    buffer frame = {0};
    bytes rest = buffer_bytes(&picture->text);
    for (size_t row = 1; row <= picture->shape.rows; row++) {
        /* Erasing after a full line would take its last character, so each is erased before. */
        char start[32];
        snprintf(start, sizeof start, "\033[%zuH" ERASE_LINE_END, row);
        buffer_append(&frame, bytes_of(start));
        const uint8_t *end = rest.size > 0 ? memchr(rest.data, '\n', rest.size) : NULL;
        if (!end)
            continue;
        size_t size = (size_t)(end - rest.data);
        buffer_append(&frame, bytes_slice(rest, 0, size));
        rest = bytes_slice(rest, size + 1, rest.size - size - 1);
    }
    output_write(buffer_bytes(&frame));
    output_flush();
    buffer_free(&frame);
}

static bool locale_is_utf8(void)
{
    locale_t chosen = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!chosen)
        return false;
    bool utf8 = strcmp(nl_langinfo_l(CODESET, chosen), "UTF-8") == 0;
    freelocale(chosen);
    return utf8;
}

canvas screen_canvas(void)
{
    return (canvas){.shape = terminal_at(STDOUT_FILENO), .unicode = locale_is_utf8()};
}
