/*
 * Multipart uploads. All that is known of one is in the NameNode, so any broker can go on with it.
 *
 * An upload's attributes are those that the object will have, and its checksum's algorithm and
 * type. Each part has an ETag and a checksum, as an object does.
 */
#pragma once

#include "broker/s3/metadata.h"

s3_handler s3_create_multipart;
s3_handler s3_upload_part;
s3_handler s3_upload_part_copy;
s3_handler s3_complete_multipart;
s3_handler s3_abort_multipart;
s3_handler s3_list_parts;
s3_handler s3_list_multiparts;

/* A call on the upload that the request names. */
shoal_request s3_multipart_call(const s3_request *request, shoal_op op);

/* Replies to such a call that failed. */
void s3_fail_on_multipart(s3_request *request, const shoal_result *result);

/* How the parts' checksums become the object's. */
typedef struct {
    digest_kind kind; /* DIGEST_NONE if the object is to have none */
    bool composite;   /* a checksum of the checksums, rather than of the bytes */
} s3_checksum_plan;

s3_checksum_plan s3_checksum_plan_of(const shoal_info *upload);
const char *s3_checksum_plan_type(s3_checksum_plan self);

/* `type` is the text of x-amz-checksum-type, or NULL for the algorithm's default. */
bool s3_checksum_plan_make(digest_kind kind, const char *type, s3_checksum_plan *out,
                           s3_error *error);
