/*
 * Breaks a cluster in rounds: it starts up to three faults, lets them last, and ends them.
 *
 * It stays within what Shoal can survive. Only one DataNode's files are harmed until every copy has
 * been verified again, and a NameNode's only where there is failover. etcd's never are.
 */
#pragma once

#include "tests/support/testbed.h"

typedef struct nemesis nemesis;

/* Starts a cluster with tiny volumes and short timers. With `as_root` it has disks that can lose
 * power and a network that can be cut, or else the test is skipped. With `failover` it has two
 * NameNodes and three members of etcd. It lasts until the test ends. */
nemesis *nemesis_start(testbed *bed, bool as_root, bool failover);

void nemesis_run_round(nemesis *self);

/* Whether every kind of fault has had a turn. */
bool nemesis_has_tried_everything(const nemesis *self);

/* Waits for full health, with every copy verified. Another DataNode's files may then be harmed. */
void nemesis_require_recovery(nemesis *self);

/* Prints the counts of faults, and of what the cluster did about them. */
void nemesis_report(const nemesis *self);
