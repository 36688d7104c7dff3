#include "client/cli/spelling.h"

#include "src/base/memory.h"
#include "src/base/text.h"

#include <ctype.h>

enum { WORD_MAX = 24 };

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(bytes typed, bytes word)
{
    size_t cost[WORD_MAX + 1][WORD_MAX + 1];
    for (size_t i = 0; i <= typed.size; i++) {
        for (size_t j = 0; j <= word.size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + (tolower(typed.data[i - 1]) != word.data[j - 1]);
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && typed.data[i - 1] == word.data[j - 2] &&
                typed.data[i - 2] == word.data[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[typed.size][word.size];
}

void spelling_consider(spelling *self, const char *word)
{
    bytes candidate = bytes_of(word);
    if (self->typed.size > WORD_MAX || candidate.size > WORD_MAX)
        return;
    size_t distance = edit_distance(self->typed, candidate);
    size_t allowed = self->typed.size > 4 ? 2 : 1;
    if (distance <= allowed && (!self->best || distance < self->distance)) {
        self->best = word;
        self->distance = distance;
    }
}

shoal_error spelling_complaint(const spelling *self, const char *kind, const char *prefix)
{
    buffer word = {0};
    buffer_append(&word, bytes_of(prefix));
    buffer_append(&word, self->typed);
    short_text typed = text_quote(buffer_bytes(&word));
    buffer_free(&word);

    shoal_error complaint;
    if (self->best)
        error_format(&complaint, SHOAL_INVALID, "unknown %s %s; did you mean '%s%s'?", kind,
                     typed.text, prefix, self->best);
    else
        error_format(&complaint, SHOAL_INVALID, "unknown %s %s", kind, typed.text);
    return complaint;
}
