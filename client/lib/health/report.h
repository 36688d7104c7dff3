/* The cluster's health, as `shoal status --json` and the broker's `status` give it. */
#pragma once

#include "src/wire/wire.h"

/* In a report, a number that is absent could not be learnt, which is not the same as zero. */
static inline optional_int health_known(uint64_t value)
{
    return (optional_int){true, (int64_t)MIN(value, INT64_MAX)};
}

typedef struct {
    bytes name;
    bytes role;
    bytes address;
    bytes state; /* the NameNode's word, or "down" or "silent" if it did not answer us */
    bytes duty;  /* with failover, a NameNode's: "leader" or "standby" */
    optional_int lag_batches; /* how far a standby is behind */
    bytes rack;
    uint64_t used_bytes;
    uint64_t free_bytes;
    uint64_t total_bytes;
    uint32_t fullest_disk_percent;
    uint64_t volumes;
    optional_int last_contact_ms; /* ago */
    bytes version;
    optional_int uptime_ms;
    optional_int requests_per_s;
    optional_int bytes_per_s;
    optional_int p50_us;
    optional_int p99_us;
    optional_int queue_depth;
    text_list problems;
} health_node;

typedef struct {
    optional_int total;
    optional_int under_replicated;
    optional_int missing;
} health_volumes;

typedef struct {
    uint64_t volumes;
    uint64_t bytes;
    uint64_t bytes_per_s;
    optional_int estimate_ms;
    text_list stuck;
} health_repair;

typedef struct {
    bytes health;       /* "ok", "degraded", "critical" or "unreachable" */
    bytes summary;      /* a sentence that says whether the data is safe, and why */
    bytes advice;       /* what to do about it; absent if nothing */
    text_list problems; /* a sentence for each further thing that is wrong */
    optional_int files;
    optional_int bytes;
    optional_int trash_files;
    optional_int trash_bytes;
    optional_int replicas;
    optional_int write_copies;
    health_volumes volumes;
    health_repair repair;
    bytes leader; /* with failover, its name */
    optional_int metadata_copies;
    optional_int metadata_lag_ms;
    bool reclaim_paused;
    ARRAY_OF(health_node) nodes;
} health_report;

/* For wire_put_named() or wire_put_members(). */
extern const wire_schema health_report_schema;

/* From best to worst. */
typedef enum { HEALTH_OK, HEALTH_DEGRADED, HEALTH_CRITICAL, HEALTH_UNREACHABLE } health_level;

const char *health_level_name(health_level level);
health_level health_level_of(const health_report *report);

/* Whether the node should be serving and is not. A drained node may be switched off. */
bool health_node_is_out(const health_node *node);
