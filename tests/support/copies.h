/* The copies of a ledger's files on single DataNodes, which libshoal hides: seeing and damaging. */
#pragma once

#include "src/protocol/names.h"
#include "tests/support/ledger.h"

/* Where a file that is not empty starts. */
run copies_first_run(testbed *bed, size_t file);

/* Whether this node alone gives all of the file's bytes. A read makes it notice damage. */
bool copies_node_has(testbed_node *node, ledger *book, size_t file);

/* How many of the ledger's files that are not empty it has. */
size_t copies_on(testbed_node *node, ledger *book);

/* Whether each of them is on exactly that many of the DataNodes that are running. */
bool copies_number(testbed *bed, ledger *book, unsigned expected);

enum { COPIES_SAMPLE_SIZE = 16 };

/* Whether the node's files hold the sample of the file's bytes from `offset`. The node is not
 * asked, so this shows what it has done by itself. */
bool copies_stored(const testbed_node *node, ledger *book, size_t file, size_t offset);

/* Flips a bit of that sample on the node's disk. Fails the test if it is not there. */
void copies_damage(const testbed_node *node, ledger *book, size_t file, size_t offset);

/* The space that a DataNode's data folder takes, but for the copy of the metadata. */
uint64_t copies_disk_bytes(const char *folder);
