/* A DataNode's operations on chunks. */
#pragma once

#include "src/protocol/common.h"

enum {
    CHUNK_MAX = 1 << 20,
    VOLUME_SLOTS_MAX = 1 << 20,
    REPLICAS_MAX = 8,
    READ_REPLY_MAX = 16 << 20, /* reads past this many bytes in one reply are SHOAL_BUSY */
};

/*
 * Succeeds once the chunk is synced here and on the next `forward` replicas, taken in the order
 * that the lease lists them and wrapping around. STATUS_SEALED if the volume is not open here,
 * SHOAL_EXISTS if the slot holds other bytes, SHOAL_CORRUPT if `data` does not match `crc32c`,
 * SHOAL_BUSY if too much is already waiting to be forwarded.
 */
typedef struct {
    bytes lease;
    uint32_t slot;
    uint32_t crc32c;
    bytes data;
    uint32_t forward;
} write_item;

extern const operation op_write; /* write_item -> empty */

/* The range is clipped at the end of the chunk. SHOAL_NOT_FOUND if this node lacks the volume or
 * the slot, SHOAL_CORRUPT if its copy fails a checksum. */
typedef struct {
    uint64_t volume;
    uint32_t slot;
    uint32_t offset;
    uint32_t length;
    bool unchecked; /* the reader checks the checksum, so a whole chunk need not be checked twice */
} read_item;

typedef struct {
    uint32_t crc32c; /* of `data` */
    bytes data;
} read_result;

extern const operation op_read;

/* Where a whole chunk's bytes lie, for a broker on the same machine to read them itself. It fails
 * as a read does, and is SHOAL_BUSY until a read has loaded the volume's index. */
typedef struct {
    bytes path;
    uint64_t offset;
    uint32_t length; /* 0 if it would take a wait for the disk: `path` still shows who is local */
    uint32_t crc32c;
} chunk_file_result;

extern const operation op_chunk_file; /* read_item, without its range -> chunk_file_result */

enum {
    FETCH_BYTES = 4 << 20, /* in one reply, and the rest of its last chunk */
    FETCH_CHUNKS_MAX = 16384,
};

/*
 * Whole chunks in bulk, for another DataNode: of the slots in the bitmap, those that come first in
 * this node's file. The caller clears the bits of what it was told about, and asks again. An empty
 * reply means that this node has none of the rest. SHOAL_NOT_FOUND if it lacks the volume.
 */
typedef struct {
    uint64_t volume;
    bytes slots;
    uint64_t asker; /* its replica, which is passed over: a node may ask itself for an older one */
} fetch_item;

typedef struct {
    uint32_t slot;
    uint32_t crc32c;
    bytes data;
} fetched_chunk;

typedef struct {
    ARRAY_OF(fetched_chunk) chunks;
    number_list bad;  /* slots whose copy here is damaged */
    bool has_clients; /* so the caller should go gently, unless it is urgent */
} fetch_result;

extern const operation op_fetch;
