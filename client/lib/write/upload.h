/* The steps of a put that goes through an upload: one too large to commit at once, or a stream. */
#pragma once

#include "client/lib/request_args.h"

enum { UPLOAD_PART_BYTES = 8 << 20, UPLOAD_WINDOW = 4 };

/* The parts that have been started. Zero is none. */
typedef struct {
    uint64_t count;
    uint32_t crc32c; /* of all their bytes, but only if the put has a token */
} upload_parts;

/* Each takes the arguments of the put. All but the first need its `upload` to have been filled in.
 */
request_args upload_begin_args(const request_args *put);
request_args upload_part_args(const request_args *put, upload_parts *parts,
                              bytes data); /* the next one */
request_args upload_commit_args(const request_args *put, const upload_parts *parts);
request_args upload_plain_args(const request_args *put, shoal_op op); /* to abort or renew */

/* Whether the upload may be left over once its commit has ended with `status`. */
bool upload_needs_abort(const request_args *put, shoal_status status);

/* Until the commit nobody can see the upload, so a doubt about any other step changed nothing. */
void upload_step_failed(shoal_error *failure);
