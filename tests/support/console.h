/* The shoal command on a pseudo-terminal, as a person would run it. */
#pragma once

#include "tests/support/testbed.h"

#include <termios.h>

typedef struct {
    pid_t pid;
    int master;
    int slave;
    buffer seen; /* what it has written since console_forget() */
} console;

/* Starts it in 80 by 24, with colour allowed. `variable` is an optional "NAME=value". The console
 * lasts until the test ends. */
console *console_start(testbed *bed, const char *const *arguments, const char *variable);

/* What it has written since console_forget(), terminated, until the next call. */
const char *console_text(console *self);
void console_forget(console *self);

void console_wait_for(console *self, const char *text);
void console_type(console *self, const char *keys);
void console_resize(console *self, unsigned short columns, unsigned short rows);

/* Whether the terminal echoes and edits lines, as a shell needs to find it. */
bool console_is_cooked(const console *self);

/* Waits for it to exit, and gives the status. */
int console_finish(console *self);
