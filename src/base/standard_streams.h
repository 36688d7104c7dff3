/* Standard input, output and error, for a program's main(). */
#pragma once

/* Keeps their numbers from being given to other files, which would then get our output. One that
 * was closed still fails when it is used. Call it before anything is opened. */
void standard_streams_reserve(void);
