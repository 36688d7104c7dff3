/* Finds the word that somebody probably meant. */
#pragma once

#include "src/base/error.h"

/* Start with only `typed` set. */
typedef struct {
    bytes typed;
    const char *best; /* NULL while no word is close enough */
    size_t distance;
} spelling;

void spelling_consider(spelling *self, const char *word);

/* "unknown KIND 'typed'; did you mean 'best'?", with `prefix` before both words. */
shoal_error spelling_complaint(const spelling *self, const char *kind, const char *prefix);
