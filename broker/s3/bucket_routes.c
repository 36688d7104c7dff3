#include "broker/s3/buckets/buckets.h"
#include "broker/s3/multipart/multipart.h"
#include "broker/s3/routes.h"

const s3_route s3_bucket_routes[] = {
    {"GET", S3_ON_SERVICE, NULL, s3_list_buckets, .needs = S3_READ_ONLY},

    {"GET", S3_ON_BUCKET, "accelerate", s3_get_bucket_setting, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "acl", s3_get_acl, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "encryption", s3_get_bucket_setting, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "lifecycle", s3_get_bucket_setting, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "location", s3_get_bucket_location, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "logging", s3_get_bucket_setting, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "notification", s3_get_bucket_setting, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "requestPayment", s3_get_bucket_setting, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "tagging", s3_get_bucket_setting, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "uploads", s3_list_multiparts, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "versioning", s3_get_bucket_setting, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, "versions", s3_list_object_versions, .needs = S3_READ_ONLY},
    {"GET", S3_ON_BUCKET, NULL, s3_list_objects, .needs = S3_READ_ONLY},
    {"HEAD", S3_ON_BUCKET, NULL, s3_head_bucket, .needs = S3_READ_ONLY},
    {"PUT", S3_ON_BUCKET, "acl", s3_put_acl, .needs = S3_READ_WRITE},
    {"PUT", S3_ON_BUCKET, NULL, s3_create_bucket, .needs = S3_READ_WRITE},
    {"POST", S3_ON_BUCKET, "delete", s3_delete_objects, .needs = S3_READ_WRITE},
    {"DELETE", S3_ON_BUCKET, NULL, s3_delete_bucket, .needs = S3_READ_WRITE},

    {"GET", S3_ON_OBJECT, "acl", s3_get_acl, .needs = S3_READ_ONLY},
    {"GET", S3_ON_OBJECT, "uploadId", s3_list_parts, .needs = S3_READ_ONLY},
    {"PUT", S3_ON_OBJECT, "acl", s3_put_acl, .needs = S3_READ_WRITE},
    {"PUT", S3_ON_OBJECT, "uploadId", s3_upload_part_copy, .needs = S3_READ_WRITE,
     .header = "x-amz-copy-source"},
    {"PUT", S3_ON_OBJECT, "uploadId", s3_upload_part, .needs = S3_READ_WRITE},
    {"POST", S3_ON_OBJECT, "uploads", s3_create_multipart, .needs = S3_READ_WRITE},
    {"POST", S3_ON_OBJECT, "uploadId", s3_complete_multipart, .needs = S3_READ_WRITE,
     .conditional = true},
    {"DELETE", S3_ON_OBJECT, "uploadId", s3_abort_multipart, .needs = S3_READ_WRITE},
    {0},
};
