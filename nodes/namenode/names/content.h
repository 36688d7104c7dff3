/*
 * Where the bytes of each version lie. It is kept apart from the name, so that it lasts through
 * renames and until it is reclaimed. A file committed at once has one record. An upload has one for
 * each part, and once it is joined, an index from offsets to parts.
 */
#pragma once

#include "nodes/namenode/names/chore.h"

enum { LAYOUT_RUNS_MAX = 256 };

typedef struct {
    run_list runs;
    uint32_t crc32c;
    uint64_t size;
} content;

/* Checks that the extents are leased, free and in open volumes. Writes nothing. */
shoal_status content_check(editor *edit, extent_list extents, uint32_t crc32c, content *out,
                           shoal_error *error);

/* Each claims the slots of what has passed that check. */
void content_put(editor *edit, bytes version, const content *whole);
/* True if it replaced a part of that number. */
bool content_put_part(editor *edit, bytes version, uint64_t number, const content *part);

typedef struct {
    content whole; /* with no runs if there are more than ENTRY_RUNS_MAX */
    buffer index;  /* the caller frees it */
} joined_parts;

/* Reads the parts in order. Writes nothing until content_put_index(). */
joined_parts content_join(editor *edit, bytes version);
void content_put_index(editor *edit, bytes version, const joined_parts *joined);

/* Gathers up to LAYOUT_RUNS_MAX runs of a file, from the one that holds the offset `wanted`. */
typedef struct {
    view *state;
    uint64_t wanted;
    uint64_t offset; /* of the first run that is kept; until there is one, of what comes next */
    run *runs;
    size_t count;
} layout;

/* Adds a version's runs as the file's next. False if there is no such version. */
bool content_lay_out(bytes version, layout *self);

/* Reclaims a file that was committed at once. False if `version` is not one. */
bool content_reclaim_whole(editor *edit, bytes version);

chore_function content_reclaim_parts; /* CHORE_FILE, for an upload */
chore_function content_reclaim_runs;  /* CHORE_RUNS */
