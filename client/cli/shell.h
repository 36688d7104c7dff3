/* Commands for people to paste into a shell. */
#pragma once

#include "src/base/buffer.h"

/* Appends `word`, quoted if need be so that the shell gives back exactly these bytes. Whatever a
 * terminal might obey is written in the $'...' form. */
void shell_quote(buffer *out, const char *word);
