/* What a request asks for, once it has been checked and put in the protocol's own types. */
#pragma once

#include "src/protocol/names.h"

/* Fields that the operation does not read are zero. */
typedef struct {
    shoal_op op;
    naming name; /* the tidy path, the conditions on it, and what to store there */
    bytes to;
    bytes token;
    bool recursive;
    bool to_trash;
    bytes prefix;
    bytes after;
    uint32_t limit;

    bytes data;
    optional_int crc32c;

    uint64_t offset;
    uint64_t length;
    uint64_t read_up_to;
    void *buffer;
    shoal_file *file;

    uint8_t upload[ID_SIZE];
    uint64_t part;
    uint64_t parts;
    ARRAY_OF(shoal_part) chosen;

    uint64_t scope;
    uint32_t timeout_ms;
} request_args;

/* Room for what request_args_parse() cannot leave pointing into the request. */
typedef struct {
    char path[SHOAL_PATH_MAX + 1];
    char to[SHOAL_PATH_MAX + 1];
    uint8_t version[ID_SIZE];
    uint8_t id[ID_SIZE];
    text_pair attributes[ATTRIBUTES_MAX];
} request_args_scratch;

/* Fails with SHOAL_INVALID or SHOAL_TOO_LARGE. */
shoal_status request_args_parse(const shoal_request *request, request_args_scratch *scratch,
                                request_args *out, shoal_error *error);

/* Moves all that `self` points to into `memory`, except `data`, `buffer` and `file`. */
void request_args_keep(request_args *self, arena *memory);

/* Fails unless a public struct's `reserved` words are zero. */
shoal_status reserved_check(const uint64_t *words, size_t count, shoal_error *error);
