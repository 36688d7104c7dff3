/* Direct operations that the library sends for itself. internal.h has those that callers send. */
#pragma once

#include "client/lib/internal.h"

/* client_send() for the client's own thread: it takes no room, and calls back on that thread. */
void direct_spawn(shoal *client, const direct_request *request);
