/*
 * The record of a multipart in progress. It is kept by its bucket's directory, its key and its ID,
 * which starts with the time, so that one scan lists a bucket's in the order that S3 wants.
 */
#pragma once

#include "nodes/namenode/names/pieces.h"

typedef struct {
    bytes version; /* that its pieces are kept under, and that the file will have */
    text_pairs attributes;
    int64_t begun_ns;
    uint64_t touched_ms;
    uint64_t pieces;

    bytes key; /* in the store */
} multipart;

/* What these give is in view_memory(). */
shoal_status multipart_begin(editor *edit, const naming *name, bytes *id, shoal_error *error);
shoal_status multipart_find(const tree *names, bytes path, bytes id, multipart *out,
                            shoal_error *error);

void multipart_add_piece(editor *edit, multipart *self, uint64_t number, const entry_info *piece);

/* Each ends it. The first leaves its pieces to the caller. */
void multipart_forget(editor *edit, const multipart *self);
void multipart_discard(editor *edit, const multipart *self);

/* Has those of a removed bucket discarded in the background. */
void multiparts_abandon(editor *edit, uint64_t bucket);

list_function multiparts_list;
list_function multipart_list_parts;

chore_function multipart_expire;   /* CHORE_MULTIPART */
chore_function multiparts_discard; /* CHORE_BUCKET */
