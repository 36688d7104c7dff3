/*
 * Network partitions that drop packets silently, so that neither side sees a connection close.
 *
 * The test moves for good into a network namespace of its own, which has only loopback. There each
 * server runs as a group of its own, by which nftables knows its connections. That needs root;
 * without it, the test is skipped.
 */
#pragma once

#include "tests/support/testbed.h"

/* Call it after testbed_prepare(), before anything is started. */
void partition_prepare(testbed *bed);

/* Stops all traffic between two nodes. NULL stands for the test's own clients. */
void partition_cut(testbed_node *node, testbed_node *other);

/* Cuts a node off from every other, and from the clients. */
void partition_isolate(testbed_node *node);

/* Ends every cut, and gives the number of packets that they dropped. */
uint64_t partition_heal(testbed *bed);
