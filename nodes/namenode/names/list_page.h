/* One page of any listing, bounded in entries, in bytes, and in what is passed over to fill it. */
#pragma once

#include "nodes/namenode/names/reply_room.h"
#include "nodes/namenode/names/tree.h"

typedef struct {
    bool full; /* the listing goes on after this page */

    /* Private. */
    view *state;
    reply_size *room;
    size_t limit;
    size_t bytes;
    size_t passed;
    buffer entries;
} list_page;

/* The page is in view_memory(), and its size is taken off `*room`. SHOAL_BUSY if not even one entry
 * fits. include/shoal.h says what each listing holds. */
typedef shoal_status list_function(const tree *names, const list_item *item, reply_size *room,
                                   list_result *out, shoal_error *error);

list_page list_page_begin(view *state, uint32_t limit, reply_size *room);

/* Copies the entry. False if the page is full. */
bool list_page_add(list_page *self, const list_entry *item);

/* Passes over a record that is not listed. False if the page should end before it. */
bool list_page_pass(list_page *self);

/* Sets all of `out` but `whole`. `next` is used only if the page is full. */
shoal_status list_page_end(list_page *self, bytes next, list_result *out, shoal_error *error);
