/* The front door: a stateless server that turns one-message requests into calls of libshoal. */
#pragma once

#include "src/server/server.h"

extern const server_role broker_role;
