#pragma once

#include "client/cli/command.h"

extern const command bucket_command;
