/* Records that are keyed by a version and a number: its parts or pieces, and their index. */
#pragma once

#include "nodes/namenode/names/entry.h"

bytes numbered_key(store_key *key, key_letter letter, bytes version, uint64_t number);

void numbered_scan(view *state, key_letter letter, bytes version, uint64_t first,
                   view_visitor *visit, void *context);

/* The same, decoding each. A record lasts until `visit` returns, so a million of them need no more
 * memory than one. */
typedef bool record_visitor(void *context, uint64_t number, const void *record);
void numbered_scan_records(view *state, key_letter letter, bytes version, uint64_t first,
                           const wire_schema *schema, record_visitor *visit, void *context);

/* An index is structs of one size, each starting with a uint64_t offset in the file. These ascend
 * from 0. */
void index_put(batch *changes, key_letter letter, bytes version, bytes entries, size_t entry_size);
void index_delete(batch *changes, key_letter letter, bytes version);

/* The last entry that starts at or before `offset`. False if there is no index. */
bool index_find(view *state, key_letter letter, bytes version, uint64_t offset, void *out,
                size_t entry_size);
