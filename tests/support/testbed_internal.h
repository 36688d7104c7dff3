/* Shared by the testbed's own files. */
#pragma once

#include "tests/support/testbed.h"

/* A node with a name, an address and a log, and no config yet. */
testbed_node *testbed_new_node(testbed *self, const char *role, size_t number, unsigned port);

bool testbed_etcd_serves(testbed_node *member);

/* Points `namenode` at the leader, if there is one. */
bool testbed_find_leader(testbed *self);
