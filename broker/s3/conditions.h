/* If-Match and its kin, for reads, writes and the source of a copy. */
#pragma once

#include "broker/s3/request.h"

typedef enum { CONDITIONS_MET, CONDITIONS_NOT_MODIFIED, CONDITIONS_FAILED } s3_verdict;

/* Judges the four headers whose names start with `prefix`: "" or "x-amz-copy-source-". */
s3_verdict s3_judge_conditions(s3_request *request, const char *prefix, const shoal_info *info);

/* An ETag without its quotes, which clients do not always send. */
bytes s3_unquoted(bytes etag);

/* Whether `etag` is in a header's list, with or without its quotes, or the list is "*". */
bool s3_etag_matches(const char *list, const char *etag);

/* Whether a change has any of the headers that make it conditional. */
bool s3_has_condition(const http_exchange *exchange);

/* Turns If-Match and If-None-Match into terms that make the write itself conditional: `path`,
 * `overwrite`, `if_version`, and that the bucket exists. They last as long as the request. Replies
 * instead, if a condition is already false. */
void s3_prepare_write(s3_request *request, void (*then)(s3_request *request, shoal_request *terms));
