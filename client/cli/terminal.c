#include "client/cli/terminal.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum { USUAL_COLUMNS = 80, USUAL_ROWS = 24 }; /* for a terminal that does not know its size */

terminal terminal_at(int descriptor)
{
    const char *kind = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || (kind && strcmp(kind, "dumb") == 0))
        return (terminal){.columns = SIZE_MAX, .rows = SIZE_MAX};
    return (terminal){
        .redraws = true,
        .colour = !no_colour || !*no_colour,
        .columns = size.ws_col ? size.ws_col : USUAL_COLUMNS,
        .rows = size.ws_row ? size.ws_row : USUAL_ROWS,
    };
}
