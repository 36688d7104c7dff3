/* The operations on one object. */
#pragma once

#include "broker/s3/request.h"

s3_handler s3_get_object; /* and HEAD */
s3_handler s3_get_object_attributes;
s3_handler s3_get_object_tagging;
s3_handler s3_put_object;
s3_handler s3_copy_object;
s3_handler s3_delete_object;

/* The call that removes the object `name`, and whether its outcome counts as "deleted". */
shoal_request s3_removal(const s3_name *name);
bool s3_is_removed(shoal_status status);

/* Opens what x-amz-copy-source names, if the caller may read it and the x-amz-copy-source-if
 * headers hold, and otherwise replies. `then` owns `opened->file`, which is NULL for a folder or a
 * link. */
void s3_open_copy_source(s3_request *request, s3_continuation *then);
bool s3_copies_onto_itself(s3_request *request);

/* Whether a lookup of the request's name found an object; if not, it replies. `out` is the info,
 * with a size of 0 for a folder or a link. */
bool s3_found_object(s3_request *request, const shoal_result *stat, shoal_info *out);
