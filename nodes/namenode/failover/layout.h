/* What the NameNodes keep in etcd: its keys, and their values. docs/failover.md has the table. */
#pragma once

#include "nodes/namenode/failover/etcd.h"
#include "src/protocol/common.h"

#define LAYOUT_LEADER "shoal/state/leader"   /* leader_record; changes only with the term */
#define LAYOUT_PULSE "shoal/state/pulse"     /* empty; its revision shows that the leader lives */
#define LAYOUT_HEAD "shoal/state/head"       /* position of the latest batch */
#define LAYOUT_FLOOR "shoal/state/floor"     /* position of the latest batch that is not kept */
#define LAYOUT_MEMBERS "shoal/state/members" /* members_record */
#define LAYOUT_STATE "shoal/state/"
#define LAYOUT_NAMENODES "shoal/namenode/" /* then an address: namenode_record */
#define LAYOUT_BATCHES "shoal/batch/"      /* then a number: batch_record */
#define LAYOUT_PIECES "shoal/piece/"       /* then a number and an index: bytes */

/* Ends the range of keys that start with a prefix. */
#define LAYOUT_END_OF(prefix) prefix "\xff"

enum { LAYOUT_FORMAT = 1 };

/* A point in the journal. Two stores at one `number` and `run` hold the same. */
typedef struct {
    uint64_t number;
    uint64_t run;         /* of the store that made that batch, as in its store_stamp */
    uint64_t total_bytes; /* that the journal had been given by then */
} position;

typedef struct {
    uint64_t term;     /* random */
    uint64_t process;  /* random */
    uint64_t after_ms; /* how long its pulse must be still before another may take over */
    bytes address;
} leader_record;

/* Whose journal this is, and where to find the copy of what came before it. */
typedef struct {
    uint64_t format;
    uint64_t cluster; /* 0 for the first moments of a new cluster */
    peer_list datanodes;
} members_record;

typedef struct {
    bytes name;
    uint64_t batch_number;
    uint64_t time_ms; /* since 1970 */
    bytes problem;    /* why it could not take over */
} namenode_record;

typedef struct {
    position after;
    uint64_t previous_run;
    uint64_t pieces; /* that come before `rest` */
    bytes rest;
} batch_record;

extern const wire_schema position_schema, leader_record_schema, members_record_schema,
    namenode_record_schema, batch_record_schema;

typedef struct {
    char text[64];
} layout_key;

layout_key layout_batch_key(uint64_t number);
layout_key layout_piece_key(uint64_t number, uint64_t index);

/* The value to store for a record, in the transaction's memory. */
bytes layout_encode(etcd_transaction *owner, const wire_schema *schema, const void *record);

/* Fills `out` from a key that the transaction got, or with zeros if that is absent. */
shoal_status layout_decode(etcd_transaction *from, const char *key, const wire_schema *schema,
                           void *out, shoal_error *error);
