/*
 * Bytes on their way into a file, from a request's body or from another file, in constant memory.
 *
 * A few stay in memory and become one put. More go, piece by piece, into an upload that has no name
 * yet. Nothing can be seen until s3_spool_commit(), and a spool that is not committed is discarded
 * when its request ends. A failure before `filled` is replied to here.
 */
#pragma once

#include "broker/s3/body.h"

#define S3_PUT_MAX (UINT64_C(5) << 30)

typedef struct s3_spool s3_spool;

typedef void s3_spool_filled(s3_request *request, s3_spool *spool, const s3_body_summary *body);

/* `checksum` is as in s3_body_sink. */
void s3_spool_body(s3_request *request, digest_kind checksum, s3_spool_filled *filled);

/* Closes `file`. */
void s3_spool_file(s3_request *request, shoal_file *file, uint64_t offset, uint64_t size_bytes,
                   digest_kind checksum, s3_spool_filled *filled);

/* `terms` is what a SHOAL_PUT would take, without `op` and the bytes: this makes it a SHOAL_PUT or
 * a SHOAL_UPLOAD_COMMIT. After a failure it may be called again. */
void s3_spool_commit(s3_spool *self, const shoal_request *terms, s3_continuation *then);
