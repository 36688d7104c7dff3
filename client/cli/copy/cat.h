/* A file's bytes on standard output. */
#pragma once

#include "client/cli/command.h"

/* Writes the same range of each of the first `count` operands, and gives the exit status. */
int cat_files(const invocation *call, size_t count, shoal_request range);
