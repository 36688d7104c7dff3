/* Help, written from the commands' tables. */
#pragma once

#include "client/cli/command.h"

#include <stdio.h>

void help_print_overview(FILE *out);
void help_print_command(FILE *out, const command *subject);
