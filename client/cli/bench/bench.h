/* `shoal bench`: how fast a cluster writes and reads files of one size. */
#pragma once

#include "client/cli/command.h"

extern const command bench_command;
