/* What a replica's files are called: VOLUME-REPLICA-GENERATION, in hexadecimal, and a suffix. */
#pragma once

#include "nodes/datanode/volume/stamp.h"

/* The name says all that is needed to read the file, so damage to its start loses nothing. */
typedef struct {
    uint64_t volume;
    uint64_t replica;
    uint32_t generation; /* how many times it has been compacted */
} replica_id;

typedef enum {
    FILE_VOLUME,
    FILE_INDEX,
    FILE_DRAFT, /* a volume file that compaction has not finished */
    FILE_KINDS,
} replica_file_kind;

typedef struct {
    char text[DISK_NAME_SIZE];
} replica_file_name;

replica_file_name replica_name(replica_id id, replica_file_kind kind);

/* False for any name that replica_name() would not give. */
bool replica_parse_name(const char *name, replica_id *id, replica_file_kind *kind);

/* What such a file starts with. */
stamp replica_stamp(replica_id id, replica_file_kind kind);
