#include "tests/support/namespace.h"

#include "nodes/namenode/names/pieces.h"
#include "nodes/namenode/names/reclaim.h"
#include "nodes/namenode/names/sessions.h"
#include "src/base/clock.h"
#include "src/protocol/chunks.h"
#include "tests/support/scratch.h"

#include <stdlib.h>

enum { UNFINISHED_CHANGES = 40, STEP_RECORDS = 50 };

editor *namespace_editor(test_names *self)
{
    if (!self->changes)
        self->changes = batch_new(self->store);
    arena_clear(view_memory(batch_view(self->changes)));
    editor_begin(&self->edit, self->changes, (int64_t)self->now_ms * NS_PER_MS);
    return &self->edit;
}

static void start(test_names *self)
{
    ASSERT_OK(store_open(self->folder, 8 << 20, &self->store, &self->error), &self->error);
    editor_init(&self->edit, &self->settings, &self->key);
    self->cache = directory_cache_new();
}

static void stop(test_names *self)
{
    batch_destroy(&self->changes);
    directory_cache_destroy(&self->cache);
    editor_free(&self->edit);
    store_close(&self->store);
}

int namespace_setup(void **state)
{
    test_names *self = *state = memory_new(sizeof *self);
    self->folder = scratch_new();
    self->settings = (names_settings){.reclaim_after_ms = NAMESPACE_RECLAIM_MS,
                                      .upload_expiry_ms = NAMESPACE_EXPIRY_MS,
                                      .multipart_expiry_ms = NAMESPACE_EXPIRY_MS,
                                      .trash_expiry_ms = NAMESPACE_TRASH_MS,
                                      .session_expiry_ms = NAMESPACE_EXPIRY_MS,
                                      .volume_size_bytes = UINT64_MAX};
    self->key = (lease_key){{1, 2, 3}};
    self->now_ms = UINT64_C(1700000000000);
    lease_sign(&(lease){NAMESPACE_VOLUME, 0, VOLUME_SLOTS_MAX, 1 << 30}, &self->key, self->lease);
    arena_init(&self->memory, 64 << 10);
    start(self);
    ASSERT_OK(live_set_open(namespace_editor(self)->changes, NAMESPACE_VOLUME, NULL), NULL);
    namespace_open_session(self);
    return 0;
}

int namespace_teardown(void **state)
{
    test_names *self = *state;
    stop(self);
    scratch_destroy(&self->folder);
    arena_free(&self->memory);
    free(self);
    return 0;
}

void namespace_commit(test_names *self)
{
    if (self->changes)
        ASSERT_OK(store_commit(self->store, self->changes, &self->error), &self->error);
    batch_destroy(&self->changes);
}

void namespace_drop_batch(test_names *self)
{
    batch_destroy(&self->changes);
    editor_forget(&self->edit);
}

void namespace_reopen(test_names *self)
{
    namespace_commit(self);
    stop(self);
    start(self);
}

void namespace_open_session(test_names *self)
{
    session_result opened;
    ASSERT_OK(session_open(namespace_editor(self), &opened, &self->error), &self->error);
    self->stamp = (change_stamp){.session = opened.session};
    namespace_commit(self);
}

change_stamp namespace_stamp(test_names *self)
{
    self->stamp.number++;
    self->stamp.floor = MAX(self->stamp.number, UNFINISHED_CHANGES + 1) - UNFINISHED_CHANGES;
    return self->stamp;
}

extent_list namespace_extents(test_names *self, uint64_t size)
{
    extent *fresh = arena_new(&self->memory, sizeof *fresh);
    *fresh = (extent){{self->lease, LEASE_TOKEN_SIZE}, self->next_slot, size, NAMESPACE_CHUNK};
    self->next_slot += (uint32_t)howmany(size, NAMESPACE_CHUNK);
    return (extent_list){fresh, size > 0};
}

shoal_status namespace_change(test_names *self, const operation *op, void *item)
{
    change_stamp *stamp = item;
    if (!stamp->session) {
        bytes token = stamp->token;
        *stamp = namespace_stamp(self);
        stamp->token = token;
    }
    change_outcome outcome;
    shoal_status status =
        change_apply(namespace_editor(self), op, item, NULL, &outcome, &self->error);
    assert_null(view_failure(self->edit.state));
    self->outcome.is_repeat = outcome.is_repeat;
    if (status == SHOAL_OK)
        wire_copy(op->result, &outcome.result, &self->memory, &self->outcome.result);
    return status;
}

shoal_status namespace_put(test_names *self, const char *path, uint64_t size)
{
    return namespace_change(self, &op_commit,
                            &(commit_item){.name = {bytes_of(path), .overwrite = true},
                                           .extents = namespace_extents(self, size)});
}

shoal_status namespace_mkdir(test_names *self, const char *path)
{
    return namespace_change(self, &op_mkdir, &(naming_item){.name.path = bytes_of(path)});
}

shoal_status namespace_rename(test_names *self, const char *path, const char *to, bool overwrite)
{
    return namespace_change(
        self, &op_rename,
        &(rename_item){.path = bytes_of(path), .to = bytes_of(to), .overwrite = overwrite});
}

shoal_status namespace_remove(test_names *self, const char *path, bool recursive)
{
    return namespace_change(self, &op_remove,
                            &(remove_item){.path = bytes_of(path), .recursive = recursive});
}

static tree begin_read(test_names *self)
{
    namespace_commit(self);
    return tree_of(store_view(self->store), self->cache);
}

static shoal_status end_read(test_names *self, tree *from, shoal_status status, const operation *op,
                             const void *result, void *out)
{
    assert_null(view_failure(from->state));
    memset(out, 0, op->result->size);
    if (status == SHOAL_OK)
        wire_copy(op->result, result, &self->memory, out);
    view_release(&from->state);
    return status;
}

shoal_status namespace_lookup(test_names *self, const char *path, lookup_result *out)
{
    tree from = begin_read(self);
    place where;
    lookup_result result = {0};
    shoal_status status = tree_find(&from, bytes_of(path), &where, &self->error);
    if (status == SHOAL_OK)
        result = (lookup_result){entry_describe(from.state, &where.entry), where.entry.runs};
    return end_read(self, &from, status, &op_lookup, &result, out);
}

shoal_status namespace_list(test_names *self, list_item item, list_result *out)
{
    return namespace_listing(self, &op_list, item, out);
}

shoal_status namespace_listing(test_names *self, const operation *op, list_item item,
                               list_result *out)
{
    tree from = begin_read(self);
    list_result result;
    shoal_status status = listing_for(op)(&from, &item, &REPLY_ROOM, &result, &self->error);
    return end_read(self, &from, status, op, &result, out);
}

shoal_status namespace_layout(test_names *self, bytes version, uint64_t offset, layout_result *out)
{
    tree from = begin_read(self);
    layout_result result;
    shoal_status status =
        version_layout(from.state, &(layout_item){version, offset}, &result, &self->error);
    return end_read(self, &from, status, &op_layout, &result, out);
}

live_summary namespace_live(test_names *self)
{
    view *state = begin_read(self).state;
    live_summary summary;
    ASSERT_OK(live_set_summary(state, NAMESPACE_VOLUME, &summary, &self->error), &self->error);
    view_release(&state);
    return summary;
}

static bool count_key(void *count, bytes key, bytes value)
{
    (void)key;
    (void)value;
    ++*(size_t *)count;
    return true;
}

size_t namespace_count_keys(test_names *self, key_letter letter)
{
    view *state = begin_read(self).state;
    store_key key;
    size_t count = 0;
    ASSERT_OK(view_scan(state, key_start(&key, letter), (bytes){0}, count_key, &count, NULL), NULL);
    view_release(&state);
    return count;
}

size_t namespace_wait(test_names *self, uint64_t time_ms, bool space_is_short)
{
    self->now_ms += time_ms;
    size_t steps = 0;
    for (; reclaim_is_due(namespace_editor(self)->state, &self->settings, self->now_ms,
                          space_is_short);
         steps++) {
        reclaim_step(&self->edit, space_is_short, STEP_RECORDS);
        namespace_commit(self);
    }
    return steps;
}
