#include "nodes/namenode/live_set.h"

#include "nodes/namenode/store_key.h"
#include "src/base/bitmap.h"
#include "src/base/buffer.h"

#include <inttypes.h>

/* Small, because a batch writes the whole of each page that it touches. */
enum { PAGE_BYTES = 128, PAGE_SLOTS = PAGE_BYTES * 8 };

typedef struct {
    uint64_t bytes;
    uint32_t slots;
    uint32_t open;
} stored_summary;

static bytes page_key(store_key *key, uint64_t volume, uint64_t page)
{
    key_for_number(key, KEY_LIVE_PAGE, volume);
    return key_add_number(key, page);
}

static live_summary summary_of(const stored_summary *stored)
{
    return (live_summary){true, stored->open != 0, stored->slots, stored->bytes};
}

static stored_summary *edit_summary(batch *changes, uint64_t volume)
{
    store_key key;
    return batch_edit(changes, key_for_number(&key, KEY_LIVE_SUMMARY, volume),
                      sizeof(stored_summary));
}

shoal_status live_set_summary(view *state, uint64_t volume, live_summary *out, shoal_error *error)
{
    store_key key;
    stored_summary stored;
    bool known = view_read_fixed(state, key_for_number(&key, KEY_LIVE_SUMMARY, volume), &stored,
                                 sizeof stored);
    *out = known ? summary_of(&stored) : (live_summary){0};
    return view_failure(state) ? error_copy(error, view_failure(state)) : SHOAL_OK;
}

shoal_status live_set_open(batch *changes, uint64_t volume, shoal_error *error)
{
    live_summary summary;
    shoal_status status = live_set_summary(batch_view(changes), volume, &summary, error);
    if (status == SHOAL_OK && !summary.known)
        edit_summary(changes, volume)->open = true;
    return status;
}

shoal_status live_set_seal(batch *changes, uint64_t volume, shoal_error *error)
{
    live_summary summary;
    shoal_status status = live_set_summary(batch_view(changes), volume, &summary, error);
    if (status == SHOAL_OK && summary.open)
        edit_summary(changes, volume)->open = false;
    return status;
}

shoal_status live_set_forget(batch *changes, uint64_t volume, shoal_error *error)
{
    live_summary summary;
    shoal_status status = live_set_summary(batch_view(changes), volume, &summary, error);
    if (status != SHOAL_OK)
        return status;
    if (summary.open || summary.slots)
        return error_set(error, SHOAL_INVALID, "volume %" PRIx64 " is still in use", volume);
    store_key key;
    batch_delete(changes, key_for_number(&key, KEY_LIVE_SUMMARY, volume));
    return SHOAL_OK;
}

static bool add_page(void *context, bytes key, bytes page)
{
    buffer *map = context;
    size_t gap = key_last_number(key, 0) * PAGE_BYTES - map->size;
    if (gap) {
        memset(buffer_reserve(map, gap), 0, gap);
        map->size += gap;
    }
    buffer_append(map, page);
    return true;
}

shoal_status live_set_bitmap(view *state, uint64_t volume, arena *memory, bytes *out,
                             shoal_error *error)
{
    store_key key;
    buffer map = {0};
    shoal_status status = view_scan(state, key_for_number(&key, KEY_LIVE_PAGE, volume), (bytes){0},
                                    add_page, &map, error);
    *out = arena_copy(memory, map.size ? buffer_bytes(&map) : bytes_of(""));
    buffer_free(&map);
    return status;
}

static uint64_t end_slot(const run *self)
{
    return self->slot + run_slot_count(self);
}

static bool has_used_slot(view *state, const run *wanted)
{
    bytes page = {0};
    for (uint64_t slot = wanted->slot, end = end_slot(wanted); slot < end; slot++) {
        store_key key;
        if (slot == wanted->slot || slot % PAGE_SLOTS == 0)
            page = view_read(state, page_key(&key, wanted->volume, slot / PAGE_SLOTS));
        if (bitmap_has(page, slot % PAGE_SLOTS))
            return true;
    }
    return false;
}

static bool overlaps_earlier(run_list runs, size_t index)
{
    const run *last = &runs.items[index];
    for (const run *other = runs.items; other < last; other++)
        if (other->volume == last->volume && other->slot < end_slot(last) &&
            last->slot < end_slot(other))
            return true;
    return false;
}

static uint64_t bytes_in(run_list runs, uint64_t volume)
{
    uint64_t total = 0;
    for (size_t i = 0; i < runs.count; i++)
        total += runs.items[i].volume == volume ? runs.items[i].length : 0;
    return total;
}

shoal_status live_set_check(view *state, run_list runs, uint64_t volume_size_bytes,
                            shoal_error *error)
{
    for (size_t i = 0; i < runs.count; i++) {
        const run *wanted = &runs.items[i];
        live_summary summary;
        shoal_status status = live_set_summary(state, wanted->volume, &summary, error);
        if (status != SHOAL_OK)
            return status;
        if (!summary.open)
            return error_set(error, STATUS_SEALED, "volume %" PRIx64 " is sealed", wanted->volume);
        /* Lengths are the writer's word. A volume that seemed too large for any disk would never be
         * repaired, and it holds other writers' files too. */
        if (summary.bytes + bytes_in(runs, wanted->volume) > volume_size_bytes)
            return error_set(error, STATUS_SEALED, "volume %" PRIx64 " is full", wanted->volume);
        if (overlaps_earlier(runs, i) || has_used_slot(state, wanted))
            return error_set(error, SHOAL_INVALID,
                             "slots from %" PRIu32 " of volume %" PRIx64 " are already in use",
                             wanted->slot, wanted->volume);
    }
    return SHOAL_OK;
}

static void mark_slots(batch *changes, const run *target, bool used)
{
    static const uint8_t blank[PAGE_BYTES];
    for (uint64_t slot = target->slot, end = end_slot(target); slot < end;) {
        store_key room;
        bytes key = page_key(&room, target->volume, slot / PAGE_SLOTS);
        uint8_t *page = batch_edit(changes, key, PAGE_BYTES);
        do
            (used ? bitmap_set : bitmap_clear)(page, slot % PAGE_SLOTS);
        while (++slot < end && slot % PAGE_SLOTS != 0);
        if (!used && memcmp(page, blank, PAGE_BYTES) == 0)
            batch_delete(changes, key);
    }
}

void live_set_claim(batch *changes, run_list runs)
{
    for (size_t i = 0; i < runs.count; i++) {
        mark_slots(changes, &runs.items[i], true);
        stored_summary *summary = edit_summary(changes, runs.items[i].volume);
        summary->slots += (uint32_t)run_slot_count(&runs.items[i]);
        summary->bytes += runs.items[i].length;
    }
}

void live_set_release(batch *changes, run_list runs)
{
    for (size_t i = 0; i < runs.count; i++) {
        mark_slots(changes, &runs.items[i], false);
        stored_summary *summary = edit_summary(changes, runs.items[i].volume);
        summary->slots -= (uint32_t)run_slot_count(&runs.items[i]);
        summary->bytes -= runs.items[i].length;
    }
}

typedef struct {
    live_set_observer *observer;
    void *context;
} audience;

static bool report_summary(void *context, bytes key, bytes value)
{
    const audience *to = context;
    live_summary summary = value.data ? summary_of((const void *)value.data) : (live_summary){0};
    to->observer(to->context, key_last_number(key, 0), &summary);
    return true;
}

void live_set_report(batch *changes, live_set_observer *observer, void *context)
{
    batch_visit(changes, KEY_LIVE_SUMMARY, report_summary, &(audience){observer, context});
}
