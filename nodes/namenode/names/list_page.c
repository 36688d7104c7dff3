#include "nodes/namenode/names/list_page.h"

enum { PAGE_BYTES_MAX = 2 << 20, PAGE_PASSES_MAX = LIST_LIMIT_MAX };

list_page list_page_begin(view *state, uint32_t limit, reply_size *room)
{
    list_page self = {.state = state,
                      .room = room,
                      .limit = limit ? MIN(limit, LIST_LIMIT_MAX) : LIST_LIMIT_DEFAULT};
    reply_size ending = reply_size_of_entry((bytes){0}, &(entry_info){0}, (run_list){0});
    ending.bytes += SHOAL_ID_TEXT_SIZE + SHOAL_PATH_MAX;
    self.full = !reply_room_take(room, ending);
    return self;
}

static size_t entry_count(const list_page *self)
{
    return self->entries.size / sizeof(list_entry);
}

bool list_page_add(list_page *self, const list_entry *item)
{
    reply_size size = reply_size_of_listed(item);
    self->bytes += size.bytes;
    self->full |= entry_count(self) == self->limit || self->bytes > PAGE_BYTES_MAX ||
                  !reply_room_take(self->room, size);
    if (self->full)
        return false;
    list_entry kept;
    wire_copy(&list_entry_schema, item, view_memory(self->state), &kept);
    buffer_append(&self->entries, bytes_at(&kept, sizeof kept));
    return true;
}

bool list_page_pass(list_page *self)
{
    self->full |= self->passed == PAGE_PASSES_MAX;
    self->passed += !self->full;
    return !self->full;
}

shoal_status list_page_end(list_page *self, bytes next, list_result *out, shoal_error *error)
{
    arena *memory = view_memory(self->state);
    *out = (list_result){.entries.count = entry_count(self)};
    if (out->entries.count)
        out->entries.items =
            memcpy(arena_new(memory, self->entries.size), self->entries.data, self->entries.size);
    if (self->full)
        out->next = arena_copy(memory, next);
    buffer_free(&self->entries);
    bool went_on = out->entries.count > 0 || self->passed > 0;
    return self->full && !went_on ? reply_is_full(error) : SHOAL_OK;
}
