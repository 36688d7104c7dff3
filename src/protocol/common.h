/* What every server answers, and the types that several operations share. */
#pragma once

#include "src/wire/message.h"

/* Where a server is, and the public key that it must prove; absent in a cluster without keys. */
typedef struct {
    bytes address;
    bytes key;
} peer;

typedef ARRAY_OF(peer) peer_list;
extern const wire_schema peer_schema;

/* Empty both ways, and answered by a processor: it shows that the process is running. */
extern const operation op_ping;

/* Rates and latencies cover the last few seconds of clients' requests. */
typedef struct {
    bytes role;
    bytes version;
    uint64_t uptime_ms;
    uint64_t requests_per_s;
    uint64_t bytes_per_s;
    uint64_t p50_us;
    uint64_t p99_us;
    uint64_t queue_depth; /* messages received and not yet answered */
    uint64_t queue_bytes;
} server_stats;

extern const operation op_stats; /* empty -> server_stats */

/* Whether a NameNode serves now. One that does not refuses other messages, each as a whole and
 * with no effect, with STATUS_STANDBY. */
typedef struct {
    bool leads;
    bytes leader;  /* the leader's address, if it knows one */
    bytes problem; /* why there is no leader, if it knows */
} leader_result;

extern const operation op_leader; /* empty -> leader_result */

/* How the other servers learn from the NameNode which keys to admit. */
typedef struct {
    uint64_t edition; /* the one that the asker has, or 0 */
} keys_item;

typedef struct {
    bytes key;
    uint32_t access; /* an access_level */
} key_grant;

typedef ARRAY_OF(key_grant) key_grants;

typedef struct {
    uint64_t edition;
    key_grants grants; /* left out if the asker has this edition */
} keys_result;

extern const operation op_keys;
