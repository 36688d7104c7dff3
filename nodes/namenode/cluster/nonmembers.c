#include "nodes/namenode/cluster/nonmembers.h"

#include "src/base/log.h"
#include "src/base/text.h"
#include "src/net/address.h"

#include <stdlib.h>

enum { NONMEMBERS_MAX = 1024, LABEL_MAX = 255 };

#define SILENCE_MAX_US (3 * US_PER_S)

static nonmember *nonmember_of(table_entry *entry)
{
    return entry ? CONTAINER_OF(entry, nonmember, entry) : NULL;
}

nonmember *nonmembers_first(const cluster_map *map)
{
    return nonmember_of(table_first(&map->nonmembers));
}

nonmember *nonmembers_next(const nonmember *server)
{
    return nonmember_of(table_next(&server->entry));
}

bool nonmember_is_up(const cluster_map *map, const nonmember *server)
{
    return map->now_us - MAX(server->heard_us, map->stalled_us) <= SILENCE_MAX_US;
}

static bool is_plain(bytes text)
{
    return text.size <= LABEL_MAX && !(text.size && memchr(text.data, 0, text.size));
}

shoal_status nonmembers_check_label(const node_label *label, shoal_error *error)
{
    if (!label->name.size || !is_plain(label->name) || !is_plain(label->rack) ||
        !is_plain(label->host))
        return error_set(error, SHOAL_INVALID,
                         "a server needs a name, and its name, rack and host may each have up to "
                         "%d bytes and no NUL",
                         LABEL_MAX);
    address parsed;
    return address_parse(label->address, &parsed, error);
}

static char *key_of(const node_label *label, bool refused)
{
    return memory_format("%d %.*s %.*s", refused, (int)label->address.size, label->address.data,
                         (int)label->name.size, label->name.data);
}

static void discard(cluster_map *map, nonmember *server)
{
    table_remove(&map->nonmembers, &server->entry);
    free(server->key);
    free(server->name);
    free(server->address);
    free(server->refusal);
    free(server);
}

static nonmember *find(const cluster_map *map, const node_label *label, bool refused)
{
    char *key = key_of(label, refused);
    nonmember *server = nonmember_of(table_find(&map->nonmembers, bytes_of(key)));
    free(key);
    return server;
}

static void see_off(cluster_map *map, const node_label *label, bool refused)
{
    nonmember *server = find(map, label, refused);
    if (server)
        discard(map, server);
}

/* NULL if there is no room for another. */
static nonmember *find_or_add(cluster_map *map, const node_label *label, bool refused)
{
    char *key = key_of(label, refused);
    nonmember *server = nonmember_of(table_find(&map->nonmembers, bytes_of(key)));
    if (!server && table_count(&map->nonmembers) < NONMEMBERS_MAX) {
        server = memory_new(sizeof *server);
        server->key = memory_text(bytes_of(key));
        server->name = memory_text(label->name);
        server->address = memory_text(label->address);
        table_add(&map->nonmembers, &server->entry, bytes_of(server->key));
    }
    free(key);
    if (server)
        server->heard_us = map->now_us;
    return server;
}

shoal_status nonmembers_announce(cluster_map *map, const announce_item *item, const public_key *key,
                                 shoal_error *error)
{
    node_label label = {.name = item->name, .address = item->address};
    shoal_status status = nonmembers_check_label(&label, error);
    if (status != SHOAL_OK)
        return status;
    const nonmember *known = find(map, &label, false);
    if (known && nonmember_is_up(map, known) && !public_key_equal(&known->public_key, key))
        return error_set(error, SHOAL_DENIED, "that broker is running, with another key");
    if (item->leaving) {
        see_off(map, &label, false);
        return SHOAL_OK;
    }
    nonmember *broker = find_or_add(map, &label, false);
    if (!broker)
        return error_set(error, SHOAL_TOO_LARGE, "the status lists at most %d brokers",
                         NONMEMBERS_MAX);
    broker->public_key = *key;
    return SHOAL_OK;
}

void nonmembers_refuse(cluster_map *map, const node_label *label, const shoal_error *why)
{
    nonmember *server = find_or_add(map, label, true);
    if (!server || (server->refusal && strcmp(server->refusal, why->message) == 0))
        return;
    log_warning("DataNode %s at %s is refused: %s", text_quote(label->name).text,
                text_quote(label->address).text, why->message);
    free(server->refusal);
    server->refusal = memory_text(bytes_of(why->message));
}

void nonmembers_admit(cluster_map *map, const node_label *label)
{
    see_off(map, label, true);
}

bool nonmembers_forget(cluster_map *map, bytes name)
{
    size_t before = table_count(&map->nonmembers);
    for (nonmember *server = nonmembers_first(map), *next; server; server = next) {
        next = nonmembers_next(server);
        if (bytes_equal(bytes_of(server->name), name) && !nonmember_is_up(map, server))
            discard(map, server);
    }
    return table_count(&map->nonmembers) < before;
}

void nonmembers_expire(cluster_map *map, int64_t now_us)
{
    for (nonmember *server = nonmembers_first(map), *next; server; server = next) {
        next = nonmembers_next(server);
        int64_t stay_us = server->refusal ? 0 : us_of_ms(map->settings->dead_after_ms);
        if (now_us - server->heard_us > SILENCE_MAX_US + stay_us)
            discard(map, server);
    }
}
