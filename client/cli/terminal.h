/* What the other end of a descriptor can show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ERASE_LINE_END "\033[K"

typedef struct {
    bool redraws;   /* it is a terminal that obeys escape sequences */
    bool colour;    /* and the user has not set NO_COLOR */
    size_t columns; /* SIZE_MAX if it does not redraw, */
    size_t rows;    /* and so is this */
} terminal;

terminal terminal_at(int descriptor);
