/* The records that make up the tree: one for each name, and the totals of each directory. */
#pragma once

#include "nodes/namenode/store.h"
#include "nodes/namenode/store_key.h"
#include "src/protocol/names.h"

/* The root's entry has the empty name, in a directory that does not exist. */
enum { ABOVE_ROOT = 0, ROOT_DIRECTORY = 1 };

/* A file with more runs than this has none in its entry, which keeps lookups and listings small. */
enum { ENTRY_RUNS_MAX = 16 };

typedef struct {
    entry_info info; /* a directory's size and files are zero here: see entry_describe() */
    run_list runs;
    uint64_t directory; /* its ID, if it is one. An ID is never used again */
} entry;

/* Apart from the entry, so that each change below a directory costs it one addition in place. */
typedef struct {
    uint64_t files;          /* and links, at any depth */
    uint64_t bytes;          /* of those */
    uint64_t children;       /* entries directly in it */
    uint64_t subdirectories; /* those of them that are directories */
    uint32_t markers;        /* directories that were asked for by name, at any depth */
    uint32_t reach;          /* no path below it is longer than its own by more than this */
} directory_totals;

static inline bool entry_is_directory(const entry *self)
{
    return self->info.type == SHOAL_DIRECTORY;
}

/* A directory's key ends in '/', which gives listings their order. */
bytes entry_key(store_key *key, uint64_t parent, bytes name, bool is_directory);

/* False if there is none. It points into view_memory(). */
bool entry_read(view *state, bytes key, entry *out);
bool entry_decode(view *state, bytes value, entry *out);

/* What clients are told. */
entry_info entry_describe(view *state, const entry *self);

/* What it counts for in the totals of each directory above it. */
directory_totals entry_weight(view *state, const entry *self);

directory_totals totals_read(view *state, uint64_t directory);
directory_totals *totals_edit(batch *changes, uint64_t directory);
void totals_delete(batch *changes, uint64_t directory);

extern const wire_schema entry_schema;

/* For the records of a path that has several, each with an ID: the path, a NUL, and then the ID, so
 * that they sort by path first. The second gives the path, which is at `start` in the key. */
bytes key_add_with_id(store_key *key, bytes path, bytes id);
bytes key_split_at_id(bytes key, size_t start, bytes *id);

/* wire_decode() into view_memory(). False if `value` is absent; if it is malformed the view fails
 * as well. */
bool record_decode(view *state, bytes value, const wire_schema *schema, void *out);
bool record_decode_into(view *state, arena *memory, bytes value, const wire_schema *schema,
                        void *out);
