/* Other programs, run by a test. Each is killed when the thread that started it ends. */
#pragma once

#include "src/base/buffer.h"

#include <sys/types.h>

/* A NULL-terminated list of strings, for `arguments` and `environment`. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *const *arguments;   /* the first is the program, found as a shell would */
    const char *const *environment; /* optional: "NAME=value", over the test's own */
    const char *folder;             /* optional: where it runs */
    const char *log;     /* optional: a file to append both outputs to, instead of capturing them */
    gid_t group;         /* optional, for root: the group to run as */
    bytes input;         /* for subprocess_run(): sent through a pipe */
    uint32_t timeout_ms; /* default: TEST_PATIENCE_MS */
} subprocess_plan;

/* Zero is one that is not running. */
typedef struct {
    pid_t pid;
    int input;
    int out;
    int err;
    uint32_t timeout_ms;
} subprocess;

typedef struct {
    int status; /* the exit status, or 128 plus the signal that ended it */
    char *out;  /* both are terminated */
    char *err;
    size_t out_size;
} subprocess_result;

/* Starts it, feeds it `input`, and finishes it. */
subprocess_result subprocess_run(const subprocess_plan *plan);
void subprocess_result_free(subprocess_result *self);

/* Runs a tool that has to succeed. */
void subprocess_require(const char *const *arguments);

/* Starts it in a process group of its own. */
subprocess subprocess_start(const subprocess_plan *plan);

/* Sends more input. Whatever it has stopped reading is dropped. */
void subprocess_feed(subprocess *self, bytes input);

/* What it has written to standard output so far. The caller frees it. */
char *subprocess_output(const subprocess *self);

/* The number after `label` in one of its files under /proc, such as "VmHWM:" in "status". */
uint64_t subprocess_figure(const subprocess *self, const char *file, const char *label);

bool subprocess_running(const subprocess *self);
void subprocess_signal(const subprocess *self, int signal_number);

/* Ends its input and waits for it. Running out of time or a sanitizer's report fails the test. */
subprocess_result subprocess_finish(subprocess *self);

/* Kills it with its process group, and waits. Accepts one that is not running. */
void subprocess_kill(subprocess *self);

bool subprocess_has_sanitizer_report(const char *output);
