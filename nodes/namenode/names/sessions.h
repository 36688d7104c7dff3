/*
 * What makes a retry safe. The answer to each change is stored in the batch that applies it, until
 * the session's floor passes it. None of this is held in memory, so neither a restart nor a failed
 * batch has anything to restore.
 */
#pragma once

#include "nodes/namenode/names/chore.h"

enum {
    SESSIONS_MAX = 1 << 22,
    SESSION_WINDOW = 1 << 24, /* how far a change's number may be above the floor */
};

typedef struct {
    uint32_t status;
    bytes message; /* of a failure */
    change_result result;
} answer;

shoal_status session_open(editor *edit, session_result *out, shoal_error *error);

/* Refuses a stamp as change_stamp describes, or says whether its number has an answer already. */
shoal_status session_recall(editor *edit, const change_stamp *stamp, bool *found, answer *out,
                            shoal_error *error);

/* For a stamp that passed, and had none. */
void session_record(editor *edit, const change_stamp *stamp, const answer *given);

chore_function session_expire; /* CHORE_SESSION */
