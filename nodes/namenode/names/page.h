/*
 * Up to 16 small records under one key. Those with neighbouring numbers are mostly written in the
 * same batch, and what RocksDB costs goes by keys, not bytes.
 */
#pragma once

#include "nodes/namenode/store.h"

enum { PAGE_RECORDS = 16 };

/* Absent if there is none at that position. It is in view_memory(). */
bytes page_read(view *state, bytes key, unsigned position);

/* Sets one record, or drops it if `record` is absent, and drops all before position `keep_from`.
 * A page that is left empty is deleted. */
void page_write(batch *changes, bytes key, unsigned position, bytes record, unsigned keep_from);
