/* The settings of the NameNode's namespace half. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t reclaim_after_ms;
    uint64_t upload_expiry_ms;
    uint64_t multipart_expiry_ms;
    uint64_t trash_expiry_ms;
    uint64_t session_expiry_ms;
    uint64_t volume_size_bytes; /* the cluster half's */
} names_settings;
