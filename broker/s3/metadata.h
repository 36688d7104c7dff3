/*
 * What S3 knows of an object, kept as the attributes of its file.
 *
 *     content-type, cache-control, content-disposition, content-encoding, content-language, expires
 *     x-amz-meta-NAME   user metadata
 *     s3-etag           without quotes
 *     s3-checksum       "CRC32:" and the value as S3 shows it, which ends in "-N" if composite
 */
#pragma once

#include "broker/s3/digest.h"
#include "broker/s3/request.h"
#include "src/base/clock.h"

/* The standard headers that an object keeps, and the parameters that override them in a get. */
typedef struct {
    const char *attribute; /* NULL ends the table */
    const char *header;
    const char *parameter;
} s3_stored_header;

extern const s3_stored_header s3_stored_headers[];

/* A symbolic link is an empty object, with its target here. */
#define S3_LINK_HEADER "x-amz-meta-symlink-target"

bool s3_is_user_metadata(const char *name);

/* Zero is empty. */
typedef struct {
    shoal_attribute *items; /* in the exchange's memory */
    size_t count;
    size_t room;
} s3_metadata;

/* From the request's headers. Leaves room for an ETag, a checksum and two more. */
bool s3_metadata_from_headers(s3_request *request, s3_metadata *out, s3_error *error);

/* Those of `info` that came from headers, and a link's target. */
s3_metadata s3_metadata_from_info(s3_request *request, const shoal_info *info);

/* Adds the rest of `info`'s. */
void s3_metadata_keep_others(s3_request *request, s3_metadata *self, const shoal_info *info);

/* Each copies its text. */
void s3_metadata_add(s3_request *request, s3_metadata *self, const char *name, const char *value);
void s3_metadata_add_etag(s3_request *request, s3_metadata *self, const char *unquoted);
void s3_metadata_add_checksum(s3_request *request, s3_metadata *self, digest_kind kind,
                              const char *value);

/* NULL if it has none of that name. */
const char *s3_attribute(const shoal_info *info, const char *name);

typedef struct {
    char text[48];
} s3_etag;

/* In quotes. A file that was stored some other way has its version and "-1", which tools take for
 * a multipart ETag and so do not compare with an MD5. A folder has the MD5 of nothing. */
s3_etag s3_etag_of(const shoal_info *info);

typedef struct {
    digest_kind kind; /* DIGEST_NONE if it has none */
    const char *value;
    const char *type; /* "FULL_OBJECT" or "COMPOSITE" */
} s3_checksum;

s3_checksum s3_checksum_of(const shoal_info *info);
void s3_set_checksum_headers(s3_request *request, s3_checksum checksum);

/* Reads x-amz-checksum-algorithm. DIGEST_NONE if it is absent. */
bool s3_wanted_checksum(const s3_request *request, digest_kind *out, s3_error *error);

/* Whether S3 sees an object in `info`, which is what `name`'s path leads to. */
bool s3_is_object(const s3_name *name, const shoal_info *info);

/* Whether anyone may read its objects. */
bool s3_is_public(const shoal_info *bucket);

static inline int64_t s3_modified_s(const shoal_info *info)
{
    return info->mtime_ns / NS_PER_S;
}
