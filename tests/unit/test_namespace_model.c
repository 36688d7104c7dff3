/* Random changes, retries, failed batches and restarts, compared with a flat list of paths. */
#include "tests/support/namespace.h"

#include "src/base/bitmap.h"
#include "src/base/random.h"
#include "tests/support/name_model.h"

#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 9000 };

typedef struct {
    test_names *f;
    prng random;
    name_model now;
    name_model durable;
    size_t outcomes[SHOAL_IO + 1];
    size_t completed;
    size_t restored;
    size_t keys_listed;
} world;

/* ---- Changes --------------------------------------------------------------------------------- */

static bool chance(world *w, uint64_t one_in)
{
    return prng_below(&w->random, one_in) == 0;
}

static model_node random_node(world *w)
{
    static const char *const names[] = {"a", "a.b", "a0", "b"};
    model_node made = {0};
    int size = 0;
    for (uint64_t depth = 1 + prng_below(&w->random, 3); depth > 0; depth--)
        size += sprintf(made.path + size, "/%s", names[prng_below(&w->random, COUNT_OF(names))]);
    return made;
}

/* Sends a change, and sometimes again. */
static void send_change(world *w, const operation *op, void *item, shoal_status expected)
{
    test_names *f = w->f;
    EXPECT(namespace_change(f, op, item), expected);
    w->outcomes[expected]++;
    if (!chance(w, 4))
        return;
    bytes version = f->outcome.result.version;
    EXPECT(namespace_change(f, op, item), expected);
    assert_true(f->outcome.is_repeat && bytes_equal(f->outcome.result.version, version));
}

/* Gives the item that would join the parts. */
static upload_commit_item upload_parts(world *w, model_node *file)
{
    test_names *f = w->f;
    EXPECT(namespace_change(f, &op_upload_begin, &(naming_item){.name.path = bytes_of("/free")}),
           SHOAL_OK);
    upload_commit_item join = {.upload = f->outcome.result.upload,
                               .parts = prng_below(&w->random, MODEL_PARTS_MAX + 1)};
    for (uint64_t i = 0; i < join.parts; i++) {
        uint64_t size = prng_below(&w->random, 3 * NAMESPACE_CHUNK);
        file->size += size;
        upload_part_item part = {
            .upload = join.upload, .part = i, .extents = namespace_extents(f, size)};
        EXPECT(namespace_change(f, &op_upload_part, &part), SHOAL_OK);
    }
    return join;
}

/* Fills in the file's bytes and, if it is stored, its version. */
static void send_file(world *w, model_node *file, naming name, shoal_status expected)
{
    test_names *f = w->f;
    file->slots[0].first = f->next_slot;
    bool in_parts = chance(w, 4);
    upload_commit_item join = {0};
    commit_item whole = {0};
    if (in_parts) {
        join = upload_parts(w, file);
    } else {
        file->size = prng_below(&w->random, 3 * NAMESPACE_CHUNK);
        whole.extents = namespace_extents(f, file->size);
    }
    join.name = whole.name = name;
    file->slots[0].end = f->next_slot;
    send_change(w, in_parts ? &op_upload_commit : &op_commit, in_parts ? (void *)&join : &whole,
                expected);
    if (expected == SHOAL_OK)
        memcpy(file->version, f->outcome.result.version.data, ID_SIZE);
}

static void put_file(world *w)
{
    model_node file = random_node(w);
    naming name = {bytes_of(file.path), .overwrite = chance(w, 2), .as_object = chance(w, 2)};
    shoal_status expected =
        (name.as_object ? model_put_object : model_create)(&w->now, &file, name.overwrite);
    send_file(w, &file, name, expected);
    if (expected == SHOAL_OK)
        *model_find(&w->now, file.path) = file;
}

static void make_directory(world *w)
{
    model_node made = random_node(w);
    made.is_directory = made.is_marker = true;
    naming name = {bytes_of(made.path), .as_object = chance(w, 2)};
    name.overwrite = name.as_object && chance(w, 2);
    send_change(w, &op_mkdir, &(naming_item){.name = name},
                (name.as_object ? model_put_object : model_create)(&w->now, &made, name.overwrite));
}

static void remove_path(world *w)
{
    model_node gone = random_node(w);
    remove_item item = {
        .path = bytes_of(gone.path), .recursive = chance(w, 2), .to_trash = chance(w, 2)};
    send_change(w, &op_remove, &item,
                item.to_trash ? model_trash(&w->now, gone.path, item.recursive, w->f->now_ms)
                              : model_remove(&w->now, gone.path, item.recursive));
}

static void remove_object(world *w)
{
    model_node gone = random_node(w);
    bytes path = bytes_of(gone.path);
    if (chance(w, 2))
        send_change(w, &op_remove_marker, &(naming_item){.name.path = path},
                    model_remove_object(&w->now, gone.path, true));
    else
        send_change(w, &op_remove, &(remove_item){.path = path, .as_object = true},
                    model_remove_object(&w->now, gone.path, false));
}

static void rename_path(world *w)
{
    model_node from = random_node(w);
    model_node to = random_node(w);
    rename_item item = {.path = bytes_of(from.path), bytes_of(to.path), chance(w, 2)};
    send_change(w, &op_rename, &item, model_rename(&w->now, from.path, to.path, item.overwrite));
}

static void use_trash(world *w)
{
    if (chance(w, 30)) {
        model_discard_trash(&w->now, UINT64_MAX);
        send_change(w, &op_trash_empty, &(stamp_item){0}, SHOAL_OK);
        return;
    }
    model_node wanted = random_node(w);
    model_node other = random_node(w);
    const char *to = chance(w, 3) ? other.path : NULL;
    shoal_status expected = model_restore(&w->now, wanted.path, to ? to : wanted.path);
    send_change(w, &op_trash_restore,
                &(restore_item){.path = bytes_of(wanted.path), .to = bytes_of(to)}, expected);
    w->restored += expected == SHOAL_OK;
}

/* ---- Multiparts ------------------------------------------------------------------------------ */

static void begin_multipart(world *w)
{
    model_node file = random_node(w);
    shoal_status expected = model_check_object(&w->now, &file, true);
    w->f->now_ms++; /* so that their IDs ascend */
    send_change(w, &op_multipart_begin, &(naming_item){.name.path = bytes_of(file.path)}, expected);
    if (expected != SHOAL_OK)
        return;
    model_multipart *begun = &w->now.multiparts[w->now.multipart_count++];
    *begun = (model_multipart){.bucket = model_bucket_of(&w->now, file.path)->serial};
    snprintf(begun->key, sizeof begun->key, "%s", strchr(file.path + 1, '/') + 1);
    memcpy(begun->id, w->f->outcome.result.upload.data, ID_SIZE);
}

/* Its bucket may have been renamed, or be a bucket no more: then the path is one that misses. */
static bool path_of(world *w, const model_multipart *which, model_node *out)
{
    const char *bucket = NULL;
    for (const model_node *each = w->now.nodes; each < w->now.nodes + w->now.count; each++)
        if (each->serial == which->bucket && each == model_bucket_of(&w->now, each->path))
            bucket = each->path;
    assert_true(snprintf(out->path, sizeof out->path, "%s/%s", bucket ? bucket : "/a", which->key) <
                MODEL_PATH_SIZE);
    return bucket != NULL;
}

static bool complete_multipart(world *w, const model_multipart *target, model_node file,
                               naming name)
{
    chosen_part chosen[MODEL_PARTS_MAX];
    multipart_complete_item item = {.name = name, .chosen.items = chosen};
    bool is_sound = true;
    for (size_t i = 0; i < MODEL_PARTS_MAX; i++) {
        const model_node *part = &target->parts[i];
        if (part->path[0] ? chance(w, 4) : !chance(w, 10))
            continue;
        is_sound &= part->path[0] != 0;
        file.size += part->size;
        file.slots[item.chosen.count] = part->slots[0];
        chosen[item.chosen.count++] = (chosen_part){i + 1, bytes_at(part->version, ID_SIZE)};
    }
    item.name.overwrite = chance(w, 2);
    shoal_status expected = model_check_object(&w->now, &file, item.name.overwrite);
    if (expected == SHOAL_OK && (!is_sound || item.chosen.count == 0))
        expected = SHOAL_INVALID;
    send_change(w, &op_multipart_complete, &item, expected);
    if (expected != SHOAL_OK)
        return false;
    memcpy(file.version, w->f->outcome.result.version.data, ID_SIZE);
    assert_int_equal(model_put_object(&w->now, &file, true), SHOAL_OK);
    w->completed++;
    return true;
}

/* True if it has ended. */
static bool advance_multipart(world *w, model_multipart *target)
{
    model_node file = {0};
    bool is_there = path_of(w, target, &file);
    naming name = {bytes_of(file.path), .id = bytes_at(target->id, ID_SIZE),
                   .part = 1 + prng_below(&w->random, MODEL_PARTS_MAX)};
    if (!is_there || chance(w, 15)) {
        send_change(w, &op_multipart_abort, &(naming_item){.name = name},
                    is_there ? SHOAL_OK : SHOAL_NOT_FOUND);
        return is_there;
    }
    if (chance(w, 3))
        return complete_multipart(w, target, file, name);
    send_file(w, &file, name, SHOAL_OK);
    target->parts[name.part - 1] = file;
    return false;
}

static void use_multipart(world *w)
{
    name_model *now = &w->now;
    size_t i = prng_below(&w->random, MODEL_MULTIPARTS_MAX);
    if (i >= now->multipart_count)
        begin_multipart(w);
    else if (advance_multipart(w, &now->multiparts[i]))
        now->multiparts[i] = now->multiparts[--now->multipart_count];
}

static void change_something(world *w)
{
    static void (*const changes[])(world *) = {
        put_file,      put_file,    put_file,  make_directory, remove_path,   remove_object,
        remove_object, rename_path, use_trash, use_multipart,  use_multipart, use_multipart};
    changes[prng_below(&w->random, COUNT_OF(changes))](w);
}

/* ---- Comparing ------------------------------------------------------------------------------- */

typedef struct {
    char text[MODEL_PATH_SIZE + 1];
} key_text;

static key_text key_of(const model_node *which)
{
    key_text key;
    sprintf(key.text, "%.*s%s", MODEL_PATH_SIZE - 1, which->path, which->is_directory ? "/" : "");
    return key;
}

/* The tree as it is listed, and then the trash as it is. */
static int in_listing_order(const void *first, const void *second)
{
    const model_node *a = first;
    const model_node *b = second;
    if (!a->removal && !b->removal)
        return strcmp(key_of(a).text, key_of(b).text);
    if (!a->removal || !b->removal)
        return a->removal ? 1 : -1;
    int order = strcmp(a->path, b->path);
    return order ? order : (a->removal < b->removal) - (a->removal > b->removal);
}

/* All the pages of a listing, of random lengths. */
typedef struct {
    const operation *op;
    list_item item;
    list_result page;
    size_t used;
    bool begun;
} pager;

/* NULL at the end. */
static const list_entry *next_entry(world *w, pager *self)
{
    test_names *f = w->f;
    while (self->used == self->page.entries.count) {
        if (self->begun && !self->page.next.data)
            return NULL;
        if (self->begun)
            self->item.after = self->page.next;
        self->item.limit = 1 + (uint32_t)prng_below(&w->random, 9);
        EXPECT(namespace_listing(f, self->op, self->item, &self->page), SHOAL_OK);
        self->begun = true;
        self->used = 0;
    }
    const list_entry *next = &self->page.entries.items[self->used++];
    self->item.id = self->op == &op_list_multiparts ? next->id : self->item.id;
    self->item.part = next->part;
    return next;
}

static const list_entry *expect_entry(world *w, pager *from, const char *name)
{
    const list_entry *next = next_entry(w, from);
    if (!next)
        FAIL("%s ends before '%s'", from->op->name, name);
    assert_string_equal(next->name.data ? (const char *)next->name.data : "", name);
    return next;
}

static void compare_info(const name_model *self, const model_node *expected, const entry_info *info)
{
    uint64_t files = 0;
    uint64_t size = expected->size;
    for (const model_node *each = self->nodes; each < self->nodes + self->count; each++)
        if (!each->is_directory && each->removal == expected->removal &&
            model_is_below(each->path, expected->path)) {
            files++;
            size += each->size;
        }
    assert_int_equal(info->type, expected->is_directory ? SHOAL_DIRECTORY : SHOAL_FILE);
    assert_int_equal(info->is_marker, expected->is_marker);
    assert_int_equal(info->files, files);
    assert_int_equal(info->size, size);
    if (!expected->is_directory)
        assert_memory_equal(info->version.data, expected->version, ID_SIZE);
}

static void compare_layout(test_names *f, const model_node *file)
{
    layout_result layout;
    EXPECT(namespace_layout(f, bytes_at(file->version, ID_SIZE), 0, &layout), SHOAL_OK);
    const run *next = layout.runs.items;
    size_t used = 0;
    for (size_t i = 0; i < MODEL_PARTS_MAX; i++)
        for (uint64_t slot = file->slots[i].first; slot < file->slots[i].end; used++) {
            assert_true(used < layout.runs.count);
            assert_int_equal(next[used].slot, slot);
            slot += run_slot_count(&next[used]);
        }
    assert_int_equal(used, layout.runs.count);
}

static void compare_tree(world *w)
{
    test_names *f = w->f;
    const name_model *now = &w->now;
    lookup_result found;
    EXPECT(namespace_lookup(f, "/", &found), SHOAL_OK);
    compare_info(now, &(model_node){.is_directory = true}, &found.info);

    pager all = {&op_list, {bytes_of("/"), .recursive = true}};
    for (const model_node *each = now->nodes; each < now->nodes + now->count && !each->removal;
         each++) {
        compare_info(now, each, &expect_entry(w, &all, each->path + 1)->info);
        EXPECT(namespace_lookup(f, each->path, &found), SHOAL_OK);
        compare_info(now, each, &found.info);
        assert_true(!found.runs.count || found.runs.items[0].slot == each->slots[0].first);
        if (!each->is_directory)
            compare_layout(f, each);
    }
    assert_null(next_entry(w, &all));
}

/* Part of a key, cut anywhere, and at times with more after it. */
static key_text random_text(world *w)
{
    static const char *const endings[] = {"", "", "", "", "/", "//", "!", "~"};
    key_text text = {{0}};
    model_node some = random_node(w);
    if (!chance(w, 3))
        sprintf(text.text, "%.*s%s", (int)prng_below(&w->random, 7), some.path + 1,
                endings[prng_below(&w->random, COUNT_OF(endings))]);
    return text;
}

/* As S3 defines it: every key is cut at the delimiter, and then compared. */
static void compare_keys(world *w, const model_node *bucket)
{
    const name_model *now = &w->now;
    key_text prefix = random_text(w);
    key_text last = random_text(w);
    key_text after = last;
    pager keys = {&op_list_keys,
                  {bytes_of(bucket->path), bytes_of(after.text), .recursive = chance(w, 2),
                   .prefix = bytes_of(prefix.text)}};
    for (const model_node *each = now->nodes; each < now->nodes + now->count && !each->removal;
         each++) {
        if (!model_is_below(each->path, bucket->path) || (each->is_directory && !each->is_marker))
            continue;
        key_text whole = key_of(each);
        char *key = whole.text + strlen(bucket->path) + 1;
        if (!bytes_starts_with(bytes_of(key), keys.item.prefix))
            continue;
        char *delimiter = strchr(key + keys.item.prefix.size, '/');
        if (delimiter && !keys.item.recursive)
            delimiter[1] = '\0';
        if (strcmp(key, last.text) <= 0)
            continue;
        expect_entry(w, &keys, key);
        snprintf(last.text, sizeof last.text, "%s", key);
        w->keys_listed++;
    }
    assert_null(next_entry(w, &keys));
}

static int by_key_and_id(const void *first, const void *second)
{
    const model_multipart *a = first;
    const model_multipart *b = second;
    int order = strcmp(a->key, b->key);
    return order ? order : memcmp(a->id, b->id, ID_SIZE);
}

static void compare_parts(world *w, const model_multipart *expected)
{
    model_node file;
    path_of(w, expected, &file);
    pager parts = {&op_list_parts, {bytes_of(file.path), .id = bytes_at(expected->id, ID_SIZE)}};
    uint64_t count = 0;
    for (size_t i = 0; i < MODEL_PARTS_MAX; i++) {
        if (!expected->parts[i].path[0])
            continue;
        const list_entry *listed = expect_entry(w, &parts, "");
        assert_int_equal(listed->part, i + 1);
        assert_int_equal(listed->info.size, expected->parts[i].size);
        assert_memory_equal(listed->info.version.data, expected->parts[i].version, ID_SIZE);
        count++;
    }
    assert_null(next_entry(w, &parts));
    assert_int_equal(parts.page.whole.files, count);
}

static void compare_multiparts(world *w, const model_node *bucket)
{
    name_model *now = &w->now;
    qsort(now->multiparts, now->multipart_count, sizeof(model_multipart), by_key_and_id);
    key_text prefix = random_text(w);
    pager all = {&op_list_multiparts, {bytes_of(bucket->path), .prefix = bytes_of(prefix.text)}};
    for (size_t i = 0; i < now->multipart_count; i++) {
        const model_multipart *each = &now->multiparts[i];
        if (each->bucket != bucket->serial)
            continue;
        compare_parts(w, each);
        if (bytes_starts_with(bytes_of(each->key), all.item.prefix))
            assert_memory_equal(expect_entry(w, &all, each->key)->id.data, each->id, ID_SIZE);
    }
    assert_null(next_entry(w, &all));
}

static void compare_trash(world *w)
{
    const name_model *now = &w->now;
    model_node within = chance(w, 2) ? random_node(w) : (model_node){0};
    pager items = {&op_trash_list, {bytes_of(within.path[0] ? within.path : "/")}};
    entry_info whole = {0};
    for (const model_node *each = now->nodes; each < now->nodes + now->count; each++) {
        whole.files += each->removal && !each->is_directory;
        whole.size += each->removal ? each->size : 0;
        if (each->is_item &&
            (strcmp(each->path, within.path) == 0 || model_is_below(each->path, within.path)))
            compare_info(now, each, &expect_entry(w, &items, each->path)->info);
    }
    assert_null(next_entry(w, &items));
    assert_int_equal(items.page.whole.files, whole.files);
    assert_int_equal(items.page.whole.size, whole.size);
}

static void compare_listings(world *w)
{
    name_model *now = &w->now;
    qsort(now->nodes, now->count, sizeof(model_node), in_listing_order);
    compare_tree(w);
    compare_trash(w);
    for (const model_node *each = now->nodes; each < now->nodes + now->count; each++) {
        if (each != model_bucket_of(now, each->path))
            continue;
        compare_multiparts(w, each);
        for (int i = 0; i < 4; i++)
            compare_keys(w, each);
    }
}

/* Once all is reclaimed, the store holds what the names need and nothing else. */
static void compare_after_reclaiming(world *w)
{
    test_names *f = w->f;
    namespace_wait(f, NAMESPACE_EXPIRY_MS, false);
    w->now.multipart_count = 0;
    model_discard_trash(&w->now, f->now_ms - NAMESPACE_TRASH_MS);
    namespace_wait(f, NAMESPACE_RECLAIM_MS, false);
    namespace_open_session(f);

    view *state = store_view(f->store);
    bytes map;
    EXPECT(live_set_bitmap(state, NAMESPACE_VOLUME, &f->memory, &map, &f->error), SHOAL_OK);
    view_release(&state);
    uint64_t slots = 0;
    uint64_t size = 0;
    size_t items = 0;
    for (const model_node *each = w->now.nodes; each < w->now.nodes + w->now.count; each++) {
        size += each->size;
        items += each->is_item;
        for (size_t i = 0; i < MODEL_PARTS_MAX; i++)
            for (uint32_t slot = each->slots[i].first; slot < each->slots[i].end; slot++, slots++)
                assert_true(bitmap_has(map, slot));
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < map.size; i++)
        bits += (uint64_t)__builtin_popcount(map.data[i]);
    assert_int_equal(bits, slots);
    assert_int_equal(namespace_live(f).slots, slots);
    assert_int_equal(namespace_live(f).bytes, size);
    assert_int_equal(namespace_count_keys(f, KEY_ENTRY), w->now.count - items + 1);
    assert_int_equal(namespace_count_keys(f, KEY_TRASH), items);
}

static void end_batch(world *w)
{
    if (chance(w, 5)) {
        namespace_drop_batch(w->f);
        w->now = w->durable;
    }
    if (chance(w, 3))
        namespace_wait(w->f, prng_below(&w->random, 1000), chance(w, 2));
    if (chance(w, 30))
        namespace_reopen(w->f);
    w->f->edit.has_met_damage = chance(w, 4);
    if (chance(w, 10))
        compare_after_reclaiming(w);
    compare_listings(w);
    w->durable = w->now;
}

static void namespace_agrees_with_the_model(void **state)
{
    world *w = memory_new(sizeof *w);
    test_names *f = w->f = *state;
    w->random.state = test_seed();
    for (int step = 0; step < STEPS; step++) {
        change_something(w);
        if (chance(w, 25))
            end_batch(w);
    }
    for (shoal_status status = SHOAL_OK; status <= SHOAL_NOT_EMPTY; status++)
        assert_true(w->outcomes[status] > 0);
    assert_true(w->completed > 0 && w->restored > 0 && w->keys_listed > 0);

    model_discard_trash(&w->now, UINT64_MAX);
    send_change(w, &op_trash_empty, &(stamp_item){0}, SHOAL_OK);
    while (w->now.count > 0) {
        model_node gone = w->now.nodes[0];
        EXPECT(namespace_remove(f, gone.path, true), model_remove(&w->now, gone.path, true));
    }
    compare_after_reclaiming(w);
    for (const char *letter = "afghijlpqrtuw"; *letter; letter++)
        assert_int_equal(namespace_count_keys(f, (key_letter)*letter), 0);
    assert_int_equal(namespace_count_keys(f, KEY_TOTALS), 1);
    free(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {NAMESPACE_TEST(namespace_agrees_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
