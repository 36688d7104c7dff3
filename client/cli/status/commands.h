#pragma once

#include "client/cli/command.h"

extern const command status_command;
