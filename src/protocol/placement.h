/* The NameNode's operations that tell a client where to write and where to read. */
#pragma once

#include "src/protocol/common.h"

/* What to avoid is a hint: the NameNode follows it if it can, and looks into the cause itself. */
typedef struct {
    uint32_t slots;
    uint64_t bytes;
    number_list avoid_volumes; /* in which a write has just failed */
    text_list avoid_nodes;     /* the addresses that failed it, where the client knows */
} lease_item;

/* It may be smaller than was asked for, but has room for one chunk of MIN(bytes, CHUNK_MAX).
 * SHOAL_UNAVAILABLE, which is worth a retry, if too few DataNodes are up; SHOAL_NO_SPACE. */
typedef struct {
    bytes lease;
    uint64_t volume;
    uint32_t first_slot;
    uint32_t slots;
    uint64_t bytes;
    uint64_t valid_ms; /* start no write after this long: the volume may be sealed by then */
    peer_list replicas;
} lease_result;

extern const operation op_lease;

typedef struct {
    uint64_t volume;
} locate_item;

/* SHOAL_NOT_FOUND once the volume has been dropped. */
typedef struct {
    peer_list replicas; /* every node that may hold a copy, those known to be whole and up first */
    uint32_t healthy;   /* how many of them are */
} locate_result;

extern const operation op_locate;

/* A replica gave bad bytes, or lacked a chunk that a current file uses. Only a hint. */
typedef struct {
    uint64_t volume;
    uint32_t slot;
    bytes address;
} complain_item;

extern const operation op_complain; /* complain_item -> empty */
