#include "nodes/namenode/cluster/guests.h"

#include "src/base/log.h"
#include "src/base/text.h"
#include "src/net/address.h"

#include <stdlib.h>

enum { GUESTS_MAX = 1024, LABEL_MAX = 255 };

#define SILENCE_MAX_US (3 * US_PER_S)

static guest *guest_of(table_entry *entry)
{
    return entry ? CONTAINER_OF(entry, guest, entry) : NULL;
}

guest *guests_first(const atlas *map)
{
    return guest_of(table_first(&map->guests));
}

guest *guests_next(const guest *visitor)
{
    return guest_of(table_next(&visitor->entry));
}

bool guest_is_up(const atlas *map, const guest *visitor)
{
    return map->now_us - MAX(visitor->heard_us, map->stalled_us) <= SILENCE_MAX_US;
}

static bool is_plain(bytes text)
{
    return text.size <= LABEL_MAX && !(text.size && memchr(text.data, 0, text.size));
}

shoal_status guests_check_label(const node_label *label, shoal_error *error)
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

static void dismiss(atlas *map, guest *visitor)
{
    table_remove(&map->guests, &visitor->entry);
    free(visitor->key);
    free(visitor->name);
    free(visitor->address);
    free(visitor->refusal);
    free(visitor);
}

static guest *find(const atlas *map, const node_label *label, bool refused)
{
    char *key = key_of(label, refused);
    guest *visitor = guest_of(table_find(&map->guests, bytes_of(key)));
    free(key);
    return visitor;
}

static void see_off(atlas *map, const node_label *label, bool refused)
{
    guest *visitor = find(map, label, refused);
    if (visitor)
        dismiss(map, visitor);
}

/* NULL if there is no room for another. */
static guest *welcome(atlas *map, const node_label *label, bool refused)
{
    char *key = key_of(label, refused);
    guest *visitor = guest_of(table_find(&map->guests, bytes_of(key)));
    if (!visitor && table_count(&map->guests) < GUESTS_MAX) {
        visitor = memory_new(sizeof *visitor);
        visitor->key = memory_text(bytes_of(key));
        visitor->name = memory_text(label->name);
        visitor->address = memory_text(label->address);
        table_add(&map->guests, &visitor->entry, bytes_of(visitor->key));
    }
    free(key);
    if (visitor)
        visitor->heard_us = map->now_us;
    return visitor;
}

shoal_status guests_announce(atlas *map, const announce_item *item, const public_key *key,
                             shoal_error *error)
{
    node_label label = {.name = item->name, .address = item->address};
    shoal_status status = guests_check_label(&label, error);
    if (status != SHOAL_OK)
        return status;
    const guest *known = find(map, &label, false);
    if (known && guest_is_up(map, known) && !public_key_equal(&known->public_key, key))
        return error_set(error, SHOAL_DENIED, "that broker is running, with another key");
    if (item->leaving) {
        see_off(map, &label, false);
        return SHOAL_OK;
    }
    guest *broker = welcome(map, &label, false);
    if (!broker)
        return error_set(error, SHOAL_TOO_LARGE, "the status lists at most %d brokers", GUESTS_MAX);
    broker->public_key = *key;
    return SHOAL_OK;
}

void guests_refuse(atlas *map, const node_label *label, const shoal_error *why)
{
    guest *visitor = welcome(map, label, true);
    if (!visitor || (visitor->refusal && strcmp(visitor->refusal, why->message) == 0))
        return;
    log_warning("DataNode %s at %s is refused: %s", text_quote(label->name).text,
                text_quote(label->address).text, why->message);
    free(visitor->refusal);
    visitor->refusal = memory_text(bytes_of(why->message));
}

void guests_admit(atlas *map, const node_label *label)
{
    see_off(map, label, true);
}

bool guests_forget(atlas *map, bytes name)
{
    size_t before = table_count(&map->guests);
    for (guest *visitor = guests_first(map), *next; visitor; visitor = next) {
        next = guests_next(visitor);
        if (bytes_equal(bytes_of(visitor->name), name) && !guest_is_up(map, visitor))
            dismiss(map, visitor);
    }
    return table_count(&map->guests) < before;
}

void guests_expire(atlas *map, int64_t now_us)
{
    for (guest *visitor = guests_first(map), *next; visitor; visitor = next) {
        next = guests_next(visitor);
        int64_t stay_us = visitor->refusal ? 0 : us_of_ms(map->settings->dead_after_ms);
        if (now_us - visitor->heard_us > SILENCE_MAX_US + stay_us)
            dismiss(map, visitor);
    }
}
