/* The XML of a request and of its reply, with the memory that both need. */
#pragma once

#include "broker/s3/metadata.h"
#include "broker/s3/xml_read.h"
#include "broker/s3/xml_write.h"

enum { S3_PAGE_MAX = 1000 }; /* keys, uploads or parts in one document */

/* Reads the body, and replies MalformedXML instead unless its root is `root`. An empty body gives
 * NULL. */
void s3_read_document(s3_request *request, const char *root, size_t max_bytes,
                      void (*then)(s3_request *request, const xml_element *root));

typedef struct {
    buffer *out;
    const char *root;
} s3_document;

s3_document s3_document_begin(s3_request *request, const char *root);

/* Closes the root, and replies with status 200. */
void s3_document_send(s3_request *request, s3_document self);

/* Everything has one owner, whichever key wrote it. `element` is such as "Owner". */
#define S3_OWNER "shoal"
void s3_write_owner(buffer *out, const char *element);

/* An element such as ChecksumCRC32, if there is a checksum. */
void s3_write_checksum(buffer *out, s3_checksum checksum);

/* A parameter such as max-keys. Leaves `out` alone if it is absent. */
bool s3_count_parameter(s3_request *request, const char *name, uint64_t *out, s3_error *error);
