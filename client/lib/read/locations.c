#include "client/lib/read/locations.h"

#include "client/lib/client.h"
#include "src/base/clock.h"

#include <stdlib.h>

enum { CACHED_VOLUMES_MAX = 16384 };

#define FRESH_US (30 * US_PER_S)
#define DOUBTED_FRESH_US (500 * US_PER_MS)

struct cached_location {
    table_entry entry;
    location_cache *cache;
    locate_item item;
    location where;
    int64_t asked_us;
    bool doubted;
    query query;
    bool answering;
    TAILQ_HEAD(, location_request) waiting;
};

void location_cache_init(location_cache *self, shoal *client)
{
    *self = (location_cache){.client = client};
}

static void forget(location_cache *self, cached_location *cached)
{
    query_stop(&cached->query);
    table_remove(&self->volumes, &cached->entry);
    free(cached);
}

void location_cache_free(location_cache *self)
{
    for (table_entry *entry; (entry = table_first(&self->volumes));)
        forget(self, CONTAINER_OF(entry, cached_location, entry));
}

static cached_location *find(const location_cache *self, uint64_t volume)
{
    table_entry *entry = table_find(&self->volumes, table_key(&volume));
    return entry ? CONTAINER_OF(entry, cached_location, entry) : NULL;
}

static bool is_awaited(query *asked)
{
    return !TAILQ_EMPTY(&CONTAINER_OF(asked, cached_location, query)->waiting);
}

static void make_room(location_cache *self)
{
    table_entry *entry = table_first(&self->volumes);
    while (entry && table_count(&self->volumes) >= CACHED_VOLUMES_MAX) {
        cached_location *oldest = CONTAINER_OF(entry, cached_location, entry);
        entry = table_next(entry);
        if (!is_awaited(&oldest->query) && !oldest->answering)
            forget(self, oldest);
    }
}

static void learn(cached_location *self, const locate_result *found)
{
    location *where = &self->where;
    where->count = (uint8_t)MIN(found->replicas.count, LOCATION_NODES_MAX);
    where->healthy = (uint8_t)MIN(found->healthy, where->count);
    for (size_t i = 0; i < where->count; i++)
        where->nodes[i] = datanode_link_at(self->cache->client, found->replicas.items[i]);
}

static void on_located(query *asked, const void *result, const shoal_error *error)
{
    cached_location *self = CONTAINER_OF(asked, cached_location, query);
    if (result) {
        learn(self, result);
    } else if (error->status == SHOAL_NOT_FOUND) {
        self->where = (location){0};
        error = NULL;
    }
    /* Whoever asks again from a callback has started a new question, and waits for that. */
    self->answering = true;
    for (location_request *next; !asked->active && (next = TAILQ_FIRST(&self->waiting));) {
        location_request_cancel(next);
        next->done(next, error ? NULL : &self->where, error);
    }
    self->answering = false;
}

static void refresh(cached_location *self)
{
    if (self->query.active)
        return;
    self->asked_us = loop_now_us(self->cache->client->events);
    self->doubted = false;
    query_send(&self->query, self->cache->client, &op_locate, &self->item, on_located);
}

const location *location_cache_find(location_cache *self, uint64_t volume)
{
    cached_location *cached = find(self, volume);
    if (!cached || cached->where.count == 0)
        return NULL;
    int64_t age_us = loop_now_us(self->client->events) - cached->asked_us;
    if (age_us > (cached->doubted ? DOUBTED_FRESH_US : FRESH_US))
        refresh(cached);
    return &cached->where;
}

void location_cache_doubt(location_cache *self, uint64_t volume)
{
    cached_location *cached = find(self, volume);
    if (cached)
        cached->doubted = true;
}

void location_cache_fetch(location_cache *self, uint64_t volume, location_request *request)
{
    cached_location *cached = find(self, volume);
    if (!cached) {
        make_room(self);
        cached = memory_new(sizeof *cached);
        cached->cache = self;
        cached->item.volume = volume;
        cached->query.before_repeat = is_awaited;
        TAILQ_INIT(&cached->waiting);
        table_add(&self->volumes, &cached->entry, table_key(&cached->item.volume));
    }
    request->awaited = cached;
    TAILQ_INSERT_TAIL(&cached->waiting, request, link);
    refresh(cached);
}

void location_request_cancel(location_request *self)
{
    if (self->awaited)
        TAILQ_REMOVE(&self->awaited->waiting, self, link);
    self->awaited = NULL;
}

void location_request_explain(const location_request *self, shoal_error *why)
{
    if (self->awaited)
        query_explain(&self->awaited->query, why);
}
