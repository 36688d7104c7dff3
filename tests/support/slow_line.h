/* A way to a server on which all of its answers together get about 200 KB a second. */
#pragma once

#include "tests/support/testbed.h"

/* Gives the loopback port to connect to instead. The line lasts until the test ends. */
uint16_t slow_line_to(const testbed_node *server);
