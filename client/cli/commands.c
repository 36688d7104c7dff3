#include "client/cli/command.h"

const command *const commands[] = {
    NULL,
};
