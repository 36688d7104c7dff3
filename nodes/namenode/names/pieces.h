/*
 * The parts of a multipart, which are called pieces here because each may itself be an upload with
 * parts. A piece is a file that has a number within the multipart's version instead of a name.
 * Joining leaves the chosen ones where they are, and adds an index from offsets to them.
 */
#pragma once

#include "nodes/namenode/names/content.h"
#include "nodes/namenode/names/list_page.h"

/* True if it replaced a piece of that number. */
bool pieces_put(editor *edit, bytes version, uint64_t number, const entry_info *piece);

typedef struct {
    content whole; /* with no runs */
    buffer index;
    buffer unused;
} joined_pieces;

/* Checks the choice. Writes nothing until pieces_put_joined(). Free `out` whatever the outcome. */
shoal_status pieces_join(editor *edit, bytes version, chosen_parts chosen, joined_pieces *out,
                         shoal_error *error);
void pieces_put_joined(editor *edit, bytes version, const joined_pieces *joined);
void joined_pieces_free(joined_pieces *self);

/* Those with numbers above `after`, before they are joined. */
void pieces_list(view *state, bytes version, uint64_t after, list_page *page);

/* Those after the first `after`, once they are joined. Gives how many there are in all. */
uint64_t pieces_list_joined(view *state, bytes version, uint64_t after, list_page *page);

/* These serve any version, whether it is made of pieces or not. The runs are in view_memory(). */
shoal_status version_layout(view *state, const layout_item *item, layout_result *out,
                            shoal_error *error);
chore_function version_reclaim; /* CHORE_FILE */
