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

/* The runs are in view_memory(). */
shoal_status content_layout(view *state, const layout_item *item, layout_result *out,
                            shoal_error *error);

/* Reclaims a file that was committed at once. False if `version` is not one. */
bool content_reclaim_whole(editor *edit, bytes version);

chore_function content_reclaim;      /* CHORE_FILE */
chore_function content_reclaim_runs; /* CHORE_RUNS */
