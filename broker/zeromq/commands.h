/* The broker's operations: what each is called, takes and gives, and who may ask for it. */
#pragma once

#include "src/server/reactor.h"
#include "src/wire/wire.h"

enum {
    DATA_MAX = 16 << 20, /* bytes of files in one message, either way */
    BATCH_FILES_MAX = 4096,
    TIMEOUT_MAX_MS = 3600 * 1000, /* a longer timeout is cut to this */
};

/* The fields of a request, in the order of `arguments`. */
typedef enum {
    FIELD_OP,
    FIELD_ID,
    FIELD_TIMEOUT_MS,
    FIELD_TOKEN,
    FIELD_PATH,
    FIELD_TO,
    FIELD_TARGET,
    FIELD_OVERWRITE,
    FIELD_RECURSIVE,
    FIELD_IF_VERSION,
    FIELD_ATTRIBUTES,
    FIELD_MTIME_NS,
    FIELD_CRC32C,
    FIELD_OFFSET,
    FIELD_LENGTH,
    FIELD_AFTER,
    FIELD_LIMIT,
    FIELD_UPLOAD,
    FIELD_PART,
    FIELD_PARTS,
    FIELD_FILES,
    FIELD_SIZE,
} field;

typedef struct {
    bytes op;
    msgpack_object id;
    uint64_t timeout_ms;
    bytes token;
    bytes path;
    bytes to;
    bytes target;
    bool overwrite;
    bool recursive;
    bytes if_version;
    text_pairs attributes;
    int64_t mtime_ns;
    uint32_t crc32c;
    uint64_t offset;
    uint64_t length;
    bytes after;
    uint64_t limit;
    bytes upload;
    uint64_t part;
    uint64_t parts;
    msgpack_object files;
    uint64_t size;

    uint64_t present; /* bit n: field n was given */
} arguments;

static inline bool arguments_have(const arguments *self, field which)
{
    return self->present >> which & 1;
}

/* What a success carries beside `ok`. */
typedef enum {
    GIVES_NOTHING,
    GIVES_WRITTEN, /* size, crc32c, version */
    GIVES_PART,    /* size, crc32c */
    GIVES_UPLOAD,
    GIVES_INFO,
    GIVES_BYTES, /* the info, a length, and a data frame */
    GIVES_ENTRIES,
    GIVES_STATUS,
} reply_kind;

typedef struct {
    const char *name;
    shoal_op op;
    access_level access;
    reply_kind gives;
    uint64_t required; /* bits, as in `present` */
    uint64_t optional;
    bool takes_data;
    bool batch; /* it takes `files`, and the two sets of fields are those of each file */
} command;

extern const command broker_commands[];
extern const size_t broker_command_count;
extern const wire_schema arguments_schema;

/* Finds the command that a header map names, and checks its fields and the sender's rights. */
shoal_status command_decode(request *incoming, const msgpack_object *header, const command **found,
                            arguments *out, shoal_error *error);

/* The same for one member of a batch's `files`. */
shoal_status command_decode_file(const command *self, const msgpack_object *file, arena *memory,
                                 arguments *out, shoal_error *error);

/* Fills `out` but for its data. It points into `memory` and to `given`'s token. */
shoal_status command_to_call(const command *self, const arguments *given, arena *memory,
                             shoal_request *out, shoal_error *error);

/* The value under `name` in a map, or NULL. */
const msgpack_object *header_member(const msgpack_object *map, const char *name);
