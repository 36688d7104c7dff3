/* etcd's transactions: if every condition holds, the steps are taken, all at one revision. */
#pragma once

#include "nodes/namenode/failover/etcd_link.h"
#include "src/wire/wire.h"

typedef struct {
    const char *key;
    bytes value;
    int64_t revision; /* of its latest change */
} etcd_pair;

typedef struct {
    /* What etcd_run() found. It lasts until etcd_end(). */
    bool succeeded; /* the conditions held */
    bool in_doubt;  /* an attempt that got no answer may have run, or may yet */
    int64_t revision;
    ARRAY_OF(etcd_pair) pairs; /* of all the gets, in order */
    arena memory;              /* the caller's to use too */

    /* Private. */
    json_t *request;
} etcd_transaction;

void etcd_begin(etcd_transaction *self);
void etcd_end(etcd_transaction *self);

/* Conditions. An absent key has revision 0, and no value. */
void etcd_if_value(etcd_transaction *self, const char *key, bytes value);
void etcd_if_revision(etcd_transaction *self, const char *key, int64_t revision);

/* Steps. A range is from `key` up to, and without, `end`; with a NULL `end` it is that one key. */
void etcd_get(etcd_transaction *self, const char *key, const char *end);
void etcd_put(etcd_transaction *self, const char *key, bytes value);
void etcd_delete(etcd_transaction *self, const char *key, const char *end);

/* A get that one member answers by itself, even with no quorum, and so may be out of date. That
 * holds only in a transaction that has no other kind of step. */
void etcd_peek(etcd_transaction *self, const char *key);

/* A step for when the conditions do not hold. */
void etcd_else_get(etcd_transaction *self, const char *key);

/* Fails as etcd_link_post() does, and may then be called again. */
shoal_status etcd_run(etcd_transaction *self, etcd_link *link, shoal_error *error);

/* One of `pairs`, or else one with an absent value and revision 0. */
etcd_pair etcd_find(const etcd_transaction *self, const char *key);

/* Has etcd forget the values that were replaced or deleted by that revision. */
shoal_status etcd_compact(etcd_link *link, int64_t revision, shoal_error *error);
