/*
 * Ctrl-C, SIGTERM and SIGHUP, for commands that have something to tidy first. The first of them
 * only makes interrupted() true and a waiting system call fail with EINTR; a second ends the
 * process. Only the main thread handles signals.
 */
#pragma once

#include <stdbool.h>

void interrupt_catch(void);

/* Any thread may ask. */
bool interrupted(void);

/* For a command that may be waiting where it cannot notice: the process also ends a second after
 * the first signal. Either way `last_act` runs first, in the signal handler. NULL undoes this. */
void interrupt_set_last_act(void (*last_act)(void *context), void *context);

/* If there was a signal, ends the process by it, so that a shell's loop stops too. */
void interrupt_pass_on(void);
