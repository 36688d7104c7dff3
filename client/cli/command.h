/*
 * The frame of the `shoal` command. Each subcommand is one table, which drives its option parsing,
 * its validation, its help, its part of the manual page and its completion. All of it belongs to
 * the main thread, except command_fail().
 */
#pragma once

#include "src/base/error.h"

enum { EXIT_USAGE = 2 }; /* beside EXIT_SUCCESS and EXIT_FAILURE */

typedef enum {
    OPTION_FLAG,   /* bool */
    OPTION_TEXT,   /* const char * */
    OPTION_NUMBER, /* uint64_t */
    OPTION_SIZE,   /* uint64_t, in bytes */
    OPTION_CHOICE, /* unsigned: the position among the words of `value`, such as "client|broker" */
} option_type;

typedef struct {
    const char *name; /* without the dashes; NULL ends a table */
    char letter;      /* optional */
    option_type type;
    size_t offset;        /* in the command's settings */
    const char *value;    /* what help calls the value, such as "N" */
    const char *fallback; /* the default, as it would be typed; NULL leaves the field alone */
    uint64_t min;
    uint64_t max; /* 0: no limit */
    const char *help;
} command_option;

typedef struct command command;

/* One run of one command. */
typedef struct {
    const command *command;
    const void *settings; /* the command's struct, filled from its options */
    char **operands;
    size_t operand_count;

    const char *config;   /* --config, or NULL */
    const char *namenode; /* --namenode, or NULL */
    bool json;
    bool help;
    bool version;

    bool output_is_data; /* set it when a file's bytes go to standard output, to keep errors out */
    shoal *client;       /* from command_connect(); closed when the command returns */
} invocation;

#define OPERANDS_UNLIMITED SIZE_MAX

struct command {
    const char *name;
    const char *operands; /* for help, such as "LOCAL... REMOTE" */
    size_t min_operands;
    size_t max_operands;
    const char *summary; /* one short line, with no full stop */
    const char *details; /* optional: lines of up to 80 columns, with no newline after the last */
    const char *example;
    const command_option *options; /* optional */
    size_t settings_size;
    bool connects;                /* have `client` open, with default settings, before `run` */
    int (*run)(invocation *call); /* gives the exit status */
};

/* Every command, in the order that help lists them. NULL ends the list. */
extern const command *const commands[];

/* The same for those that only the shell and the build have a use for. */
extern const command *const unlisted_commands[];

/* NULL if there is none. */
const command *command_named(const char *name);

/* Parses the arguments, runs the command that they name, and gives the exit status. */
int command_main(int argc, char **argv);

/* Opens `call->client` with --config and --namenode laid over `settings`, which may be NULL. */
shoal_status command_connect(invocation *call, const shoal_settings *settings, shoal_error *error);

/* Reports a failure on standard error, and with --json also as an object on standard output.
 * `advice` says what to do next; NULL gives the usual advice for that status, if there is any.
 * Gives EXIT_FAILURE. Any thread may call it. */
#define NO_ADVICE ""
int command_fail(const invocation *call, const shoal_error *error, const char *advice);

/* Reports wrong usage, with a pointer to the help. Gives EXIT_USAGE. */
PRINTF_LIKE(2) int command_misused(const invocation *call, const char *format, ...);
