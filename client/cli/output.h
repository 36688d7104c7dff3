/*
 * Standard output. Write to it with stdio or with these calls, and check output_failed() in long
 * loops: output_end() reports a full disk once, and keeps quiet about a reader that has gone.
 */
#pragma once

#include "src/json/convert.h"

/* Turns SIGPIPE into a failed write, so that a command can clean up before it ends. */
void output_begin(void);

/* Flushes, and gives `exit_status` unless output was lost. After a closed pipe it ends the process
 * by SIGPIPE, as a shell expects. */
int output_end(int exit_status);

/* Whether a write has failed. Ask straight after writing, while errno still holds the cause. */
bool output_failed(void);

/* Both give false once a write has failed. */
bool output_write(bytes data);
bool output_flush(void);

/* A user's text, escaped so that it stays on one line and cannot drive a terminal. */
void output_name(bytes name);

/* Writes `value` on one line, and frees it. */
void output_json(json_t *value);

/* A JSON array that is written as it grows, an element to a line. Zero is one not yet begun. */
typedef struct {
    size_t count;
} output_list;

void output_list_add(output_list *self, json_t *element); /* frees `element` */
void output_list_end(const output_list *self);            /* with no newline after it */
