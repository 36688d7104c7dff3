/* A bounded cache of where volumes live. It belongs to the client's thread. */
#pragma once

#include "client/lib/datanode_link.h"
#include "client/lib/query.h"
#include "src/protocol/chunks.h"

/* While it is being moved or healed, a volume has more copies than it was written with. */
enum { LOCATION_NODES_MAX = REPLICAS_MAX + 4 };

typedef struct {
    datanode_link *nodes[LOCATION_NODES_MAX];
    uint8_t count;   /* 0 if the volume has been dropped */
    uint8_t healthy; /* the first so many are known to be whole and up */
} location;

typedef struct cached_location cached_location;

/* Lives inside its owner, and starts as zero. */
typedef struct location_request location_request;
struct location_request {
    void (*done)(location_request *self, const location *found, const shoal_error *error);

    /* Private. */
    cached_location *awaited;
    TAILQ_ENTRY(location_request) link;
};

typedef struct {
    shoal *client;
    table volumes; /* oldest first */
} location_cache;

void location_cache_init(location_cache *self, shoal *client);
void location_cache_free(location_cache *self);

/* NULL if it is not cached. An old one is still given, and refreshed in the background. */
const location *location_cache_find(location_cache *self, uint64_t volume);

/* A read has found the cached location wanting: refresh it soon. */
void location_cache_doubt(location_cache *self, uint64_t volume);

/* Asks the NameNode, sharing the question with others who wait for the same volume. */
void location_cache_fetch(location_cache *self, uint64_t volume, location_request *request);

/* Both accept a request that is not waiting. */
void location_request_cancel(location_request *self);
void location_request_explain(const location_request *self, shoal_error *why);
