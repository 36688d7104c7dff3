/* The operations on buckets, and on many of their keys at once. */
#pragma once

#include "broker/s3/request.h"

/* Where Amazon's oldest rules hold: no location is shown, and a bucket may be made twice. */
#define S3_FIRST_REGION "us-east-1"

s3_handler s3_create_bucket;
s3_handler s3_head_bucket;
s3_handler s3_delete_bucket;
s3_handler s3_list_buckets;

s3_handler s3_list_objects; /* both versions */
s3_handler s3_list_object_versions;
s3_handler s3_delete_objects;

s3_handler s3_get_bucket_location;
s3_handler s3_get_bucket_setting; /* one that no bucket can change */
s3_handler s3_get_acl;            /* of a bucket or an object */
s3_handler s3_put_acl;

/* Replies to a failed call on the request's bucket. */
void s3_fail_on_bucket(s3_request *request, const shoal_result *result);
