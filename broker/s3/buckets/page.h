/*
 * One page of a bucket's keys or multipart uploads, with those that share a prefix up to the
 * delimiter rolled up.
 *
 * The NameNode rolls keys up at '/' by itself. For any other delimiter this seeks past each common
 * prefix that it meets, so the cost follows the page however many keys lie under one.
 */
#pragma once

#include "broker/s3/document.h"

typedef struct s3_page s3_page;

/* What differs between the listings. */
typedef struct {
    shoal_op op;           /* SHOAL_LIST_KEYS or SHOAL_LIST_MULTIPARTS */
    const char *root;      /* of the reply */
    const char *size_name; /* the parameter that bounds the page */
    void (*write_entry)(const s3_page *page, buffer *out, const shoal_info *entry);
    void (*write_head)(const s3_page *page, buffer *out); /* its own elements, once it is full */
} s3_page_kind;

struct s3_page {
    s3_request *request;
    const s3_page_kind *kind;
    const char *prefix;
    const char *delimiter; /* NULL for none */
    bool url_encoded;
    uint64_t asked; /* the size, before it was cut to S3_PAGE_MAX */

    uint64_t count;
    bool truncated;
    buffer *last;                     /* the last key or common prefix */
    char last_id[SHOAL_ID_TEXT_SIZE]; /* if that is an upload; otherwise "" */

    bytes start; /* from here on, the walk's own */
    buffer *entries;
    buffer *prefixes;
};

/* Lists what follows the key `after`, or that key's upload `after_id`, and replies. Either may be
 * NULL; `after` must last as long as the request. */
void s3_page_send(s3_request *request, const s3_page_kind *kind, const char *after,
                  const char *after_id);

/* An element that holds a key, encoded as the request asked. Nothing if `key` is absent. */
void s3_page_write_key(const s3_page *self, buffer *out, const char *element, bytes key);

/* The same for a parameter of the request, which is "" if it was not given. */
void s3_page_echo(const s3_page *self, buffer *out, const char *element, const char *parameter);

/* A continuation token is the last name in hex, so any broker can go on from it. */
void s3_token_write(buffer *out, const char *element, bytes last);

/* Leaves `after` alone if the request has no token, or an empty one. */
bool s3_token_read(s3_request *request, const char **after, s3_error *error);
