/* The parts of an object that was uploaded in parts. Each function replies itself if it fails. */
#pragma once

#include "broker/http/syntax.h"
#include "broker/s3/metadata.h"

/* Reads `partNumber`, which must be there. */
bool s3_part_number(s3_request *request, uint64_t *out, s3_error *error);

typedef struct {
    http_range range;
    uint64_t count; /* of the object's parts. 0 if it has none, and then part 1 is all of it */
    s3_checksum checksum;
} s3_part;

/* Finds the part that `partNumber` names. `part` lasts until `then` returns. */
void s3_find_part(s3_request *request, const shoal_info *object,
                  void (*then)(s3_request *request, const s3_part *part));

/* Appends the ObjectParts element that GetObjectAttributes asks for, if the object has parts. */
void s3_write_object_parts(s3_request *request, const shoal_info *object, buffer *out,
                           s3_handler *then);
