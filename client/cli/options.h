/* Command lines, read by getopt_long() into structs by tables of options. */
#pragma once

#include "client/cli/command.h"

/* The options that every command takes. Their offsets are in `invocation`. */
extern const command_option global_options[];

/* Reads the global options that come before the command's name, and leaves that name and all that
 * follows it as the operands. */
shoal_status options_parse_leading(invocation *call, int argc, char **argv, shoal_error *error);

/* Reads what options_parse_leading() left: the options of `call->command` into `settings`, the
 * global ones, and the command's own operands. */
shoal_status options_parse_command(invocation *call, void *settings, shoal_error *error);
