/*
 * Machines on one switch, made of network namespaces, and a tap on their traffic.
 *
 * The test moves for good into a namespace of its own, which holds the switch. Machine n has the
 * addresses 10.0.0.n and fd00::n. That needs root; without it, the test is skipped.
 */
#pragma once

#include "tests/support/testbed.h"

enum { LAN_MACHINES_MAX = 8 };

typedef struct lan lan;

/* Machines are numbered from 1. It ends with the testbed. */
lan *lan_new(testbed *bed, unsigned machines);

/* Programs that are started after this run on that machine. */
void lan_enter(lan *self, unsigned machine);

/* Starts recording every packet on the switch, or with a machine's number, in that machine. */
void lan_tap(lan *self, unsigned machine);

/* All that was recorded, which lasts as long as `self`. Fails the test if a packet was missed. */
bytes lan_captured(lan *self);
