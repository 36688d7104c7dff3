/* The terminal, borrowed whole for --watch and given back as it was found. */
#pragma once

#include "client/cli/status/canvas.h"

#include <termios.h>

/* Zero is a terminal that is not borrowed. */
typedef struct {
    bool borrowed;
    bool has_keyboard; /* standard input gives each key as it is pressed */
    struct termios keyboard_before;
} screen;

void screen_borrow(screen *self);
void screen_give_back(screen *self); /* accepts one that is not borrowed */

/* Replaces what is shown, line by line, so that nothing flickers. */
void screen_show(const canvas *picture);

/* An empty canvas in the present shape of standard output. */
canvas screen_canvas(void);
