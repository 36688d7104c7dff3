/*
 * Reads a request's XML into a tree. A document type declaration is refused, so no entity is ever
 * defined, expanded or fetched, and the tree's size follows that of the document.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/error.h"

enum {
    XML_DEPTH_MAX = 8,
    XML_ELEMENTS_MAX = 1 << 16, /* 10,000 parts, each with its number, ETag and checksums */
};

typedef struct xml_element xml_element;

struct xml_element {
    const char *name;   /* without a namespace prefix */
    const char *text;   /* exactly as sent; "" for an element that has children */
    xml_element *first; /* child */
    xml_element *next;  /* sibling */
};

/* Fails with SHOAL_INVALID unless `document` is well formed, within the limits above, and has a
 * root named `root`. The tree lives in `memory`. Attributes are dropped. */
shoal_status xml_read(bytes document, const char *root, arena *memory, const xml_element **out,
                      shoal_error *error);

bool xml_is(const xml_element *self, const char *name);

/* The text of the first child with that name, or NULL. */
const char *xml_child_text(const xml_element *self, const char *name);

/* How many children have that name. `self` may be NULL. */
size_t xml_count(const xml_element *self, const char *name);
