/*
 * How a server shares out its file descriptors, so that clients cannot take the ones that it needs.
 *
 *     upper half    connections that it accepts. One more than fits is closed at once
 *     a quarter     volumes, or RocksDB's tables
 *     a quarter     its own connections to other servers, and files that are open only briefly
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Takes as many as the system allows the process, up to twice this. */
enum { CONNECTIONS_MAX = 65536 };
void descriptors_raise_limit(void);

/* Has each refused connection told why, in ZeroMQ's handshake, since libshoal would take a silent
 * hang-up for a wrong key. Not for a broker: a plain ZeroMQ socket that is told never tries again.
 * Call it before listening. */
void descriptors_explain_refusals(bool with_keys);

/* How many files the server may keep open. */
size_t descriptors_for_files(void);
