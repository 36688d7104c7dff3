/* The ways in which the word at the cursor could go on. */
#pragma once

#include "client/cli/command.h"
#include "client/cli/completion/typed_line.h"

/* Start from zero, with `typed` set. */
typedef struct {
    const char *typed; /* the part of the word that each candidate starts with */
    buffer words;      /* each with a terminator */
    size_t count;
    bool is_incomplete; /* there were too many to fetch */
} candidates;

/* Adds `lead` followed by `word`, if that starts with what was typed. */
void candidates_offer(candidates *self, const char *lead, bytes word);

/* Offers the names in the cluster, or in its trash, that `path` could become, and narrows `typed`
 * to the last name in it. A cluster that does not answer within a second has none. */
void candidates_offer_remote(candidates *self, invocation *call, const char *path, bool in_trash);

/* Answers the script in configs/install/completion.bash. */
void candidates_print(const candidates *self, const typed_line *line);
