/* What the `shoal` command and the brokers agree on about S3's buckets. */
#pragma once

/* A bucket whose directory has this attribute set to "1" lets anyone get its objects. */
#define S3_PUBLIC_ATTRIBUTE "s3-public"
