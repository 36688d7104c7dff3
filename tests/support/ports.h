/* Loopback ports that no other test will use, even while the server on one is restarting. */
#pragma once

#include <stdint.h>

enum { PORTS_IN_BLOCK = 32 };

/* Reserves PORTS_IN_BLOCK free ports in a row until this process ends, and gives the first. */
uint16_t ports_reserve_block(void);

/* The same for one port. */
uint16_t ports_reserve(void);
