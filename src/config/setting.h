/* One setting's value, from text and back. For config.c. */
#pragma once

#include "src/config/config.h"

/* Stores the value in `settings`, with text in `memory`. Paths are taken from `folder`. */
shoal_status setting_parse(const setting *self, const char *text, const char *folder, arena *memory,
                           void *settings, shoal_error *error);

/* Writes its line, unless it has no value. */
void setting_print(const setting *self, const void *settings, FILE *out);
