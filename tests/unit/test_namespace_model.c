/* Random changes, retries, failed batches and restarts, compared with a flat list of paths. */
#include "tests/support/namespace.h"

#include "src/base/bitmap.h"
#include "src/base/random.h"

#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 6000, NODES_MAX = 512, PATH_SIZE = 256, PARTS_MAX = 3 };

typedef struct {
    char path[PATH_SIZE];
    bool is_directory;
    uint64_t size;
    uint32_t first_slot;
    uint32_t end_slot;
    uint8_t version[ID_SIZE]; /* of a file */
} node;

typedef struct {
    size_t count;
    node nodes[NODES_MAX];
} model;

typedef struct {
    test_names *f;
    prng random;
    model now;
    model durable;
    size_t outcomes[SHOAL_IO + 1];
} world;

/* ---- The model ------------------------------------------------------------------------------- */

static bool is_below(const char *path, const char *directory)
{
    size_t size = strlen(directory);
    return strncmp(path, directory, size) == 0 && path[size] == '/';
}

static node *find(model *self, const char *path)
{
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->nodes[i].path, path) == 0)
            return &self->nodes[i];
    return NULL;
}

static bool is_below_a_file(const model *self, const char *path)
{
    for (size_t i = 0; i < self->count; i++)
        if (!self->nodes[i].is_directory && is_below(path, self->nodes[i].path))
            return true;
    return false;
}

static bool has_children(const model *self, const char *path)
{
    for (size_t i = 0; i < self->count; i++)
        if (is_below(self->nodes[i].path, path))
            return true;
    return false;
}

static void erase(model *self, const char *path)
{
    for (size_t i = self->count; i-- > 0;)
        if (strcmp(self->nodes[i].path, path) == 0 || is_below(self->nodes[i].path, path))
            self->nodes[i] = self->nodes[--self->count];
}

static node parent_of(const char *path)
{
    node parent = {.is_directory = true};
    memcpy(parent.path, path, (size_t)(strrchr(path, '/') - path));
    return parent;
}

static void add(model *self, node added)
{
    for (; added.path[0] && !find(self, added.path); added = parent_of(added.path)) {
        assert_true(self->count < NODES_MAX);
        self->nodes[self->count++] = added;
    }
}

static shoal_status model_create(model *self, const node *made, bool overwrite)
{
    const node *old = find(self, made->path);
    if (is_below_a_file(self, made->path))
        return SHOAL_NOT_A_DIRECTORY;
    if (old && old->is_directory)
        return made->is_directory ? SHOAL_OK : SHOAL_IS_A_DIRECTORY;
    if (old && !overwrite)
        return SHOAL_EXISTS;
    erase(self, made->path);
    add(self, *made);
    return SHOAL_OK;
}

static shoal_status model_remove(model *self, const char *path, bool recursive)
{
    if (!find(self, path))
        return is_below_a_file(self, path) ? SHOAL_NOT_A_DIRECTORY : SHOAL_NOT_FOUND;
    if (!recursive && has_children(self, path))
        return SHOAL_NOT_EMPTY;
    erase(self, path);
    return SHOAL_OK;
}

static shoal_status model_rename(model *self, const char *path, const char *to, bool overwrite)
{
    const node *moved = find(self, path);
    const node *old = find(self, to);
    node parent = parent_of(to);
    if (is_below_a_file(self, moved ? to : path))
        return SHOAL_NOT_A_DIRECTORY;
    if (!moved || moved == old)
        return moved ? SHOAL_OK : SHOAL_NOT_FOUND;
    if (is_below(to, path))
        return SHOAL_INVALID;
    if (parent.path[0] && !find(self, parent.path))
        return SHOAL_NOT_FOUND;
    if (old && !overwrite)
        return SHOAL_EXISTS;
    if (old && old->is_directory != moved->is_directory)
        return old->is_directory ? SHOAL_IS_A_DIRECTORY : SHOAL_NOT_A_DIRECTORY;
    if (has_children(self, to))
        return SHOAL_NOT_EMPTY;
    erase(self, to);
    for (node *each = self->nodes; each < self->nodes + self->count; each++) {
        node was = *each;
        if (strcmp(was.path, path) == 0 || is_below(was.path, path))
            assert_true(snprintf(each->path, PATH_SIZE, "%s%s", to, was.path + strlen(path)) <
                        PATH_SIZE);
    }
    return SHOAL_OK;
}

/* ---- Changes --------------------------------------------------------------------------------- */

static bool chance(world *w, uint64_t one_in)
{
    return prng_below(&w->random, one_in) == 0;
}

static node random_node(world *w)
{
    static const char *const names[] = {"a", "a.b", "a0", "b"};
    node made = {0};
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
static upload_commit_item upload_parts(world *w, node *file)
{
    test_names *f = w->f;
    EXPECT(namespace_change(f, &op_upload_begin, &(naming_item){.name.path = bytes_of("/free")}),
           SHOAL_OK);
    upload_commit_item join = {.upload = f->outcome.result.upload,
                               .parts = prng_below(&w->random, PARTS_MAX + 1)};
    for (uint64_t i = 0; i < join.parts; i++) {
        uint64_t size = prng_below(&w->random, 3 * NAMESPACE_CHUNK);
        file->size += size;
        upload_part_item part = {
            .upload = join.upload, .part = i, .extents = namespace_extents(f, size)};
        EXPECT(namespace_change(f, &op_upload_part, &part), SHOAL_OK);
    }
    return join;
}

static void put_file(world *w)
{
    test_names *f = w->f;
    node file = random_node(w);
    naming name = {bytes_of(file.path), .overwrite = chance(w, 2)};
    file.first_slot = f->next_slot;
    bool in_parts = chance(w, 4);
    upload_commit_item join = {0};
    commit_item whole = {0};
    if (in_parts) {
        join = upload_parts(w, &file);
    } else {
        file.size = prng_below(&w->random, 3 * NAMESPACE_CHUNK);
        whole.extents = namespace_extents(f, file.size);
    }
    join.name = whole.name = name;
    file.end_slot = f->next_slot;

    shoal_status expected = model_create(&w->now, &file, name.overwrite);
    send_change(w, in_parts ? &op_upload_commit : &op_commit, in_parts ? (void *)&join : &whole,
                expected);
    if (expected != SHOAL_OK)
        return;
    node *added = find(&w->now, file.path);
    assert_non_null(added);
    memcpy(added->version, f->outcome.result.version.data, ID_SIZE);
}

static void change_something(world *w)
{
    node one = random_node(w);
    node other = random_node(w);
    bytes path = bytes_of(one.path);
    bool forced = chance(w, 2);
    switch (prng_below(&w->random, 8)) {
    case 0:
        one.is_directory = true;
        send_change(w, &op_mkdir, &(naming_item){.name.path = path},
                    model_create(&w->now, &one, false));
        break;
    case 1:
    case 2:
        send_change(w, &op_remove, &(remove_item){.path = path, .recursive = forced},
                    model_remove(&w->now, one.path, forced));
        break;
    case 3:
    case 4:
        send_change(w, &op_rename, &(rename_item){.path = path, bytes_of(other.path), forced},
                    model_rename(&w->now, one.path, other.path, forced));
        break;
    default:
        put_file(w);
    }
}

/* ---- Comparing ------------------------------------------------------------------------------- */

static int in_listing_order(const void *a, const void *b)
{
    char keys[2][PATH_SIZE + 1];
    const node *nodes[] = {a, b};
    for (size_t i = 0; i < 2; i++)
        sprintf(keys[i], "%s%s", nodes[i]->path, nodes[i]->is_directory ? "/" : "");
    return strcmp(keys[0], keys[1]);
}

static void compare_info(const model *self, const node *expected, const entry_info *info)
{
    uint64_t files = 0;
    uint64_t size = expected->size;
    for (const node *each = self->nodes; each < self->nodes + self->count; each++)
        if (!each->is_directory && is_below(each->path, expected->path)) {
            files++;
            size += each->size;
        }
    assert_int_equal(info->type, expected->is_directory ? SHOAL_DIRECTORY : SHOAL_FILE);
    assert_int_equal(info->files, files);
    assert_int_equal(info->size, size);
    if (!expected->is_directory)
        assert_memory_equal(info->version.data, expected->version, ID_SIZE);
}

static void compare_tree(world *w)
{
    test_names *f = w->f;
    model *expected = &w->now;
    qsort(expected->nodes, expected->count, sizeof(node), in_listing_order);
    lookup_result found;
    EXPECT(namespace_lookup(f, "/", &found), SHOAL_OK);
    compare_info(expected, &(node){.is_directory = true}, &found.info);

    size_t seen = 0;
    list_result page = {0};
    do {
        uint32_t limit = 1 + (uint32_t)prng_below(&w->random, 9);
        EXPECT(namespace_list(f, (list_item){bytes_of("/"), page.next, limit, true}, &page),
               SHOAL_OK);
        for (size_t i = 0; i < page.entries.count; i++) {
            assert_true(seen < expected->count);
            const node *next = &expected->nodes[seen++];
            assert_string_equal((const char *)page.entries.items[i].name.data, next->path + 1);
            compare_info(expected, next, &page.entries.items[i].info);
            EXPECT(namespace_lookup(f, next->path, &found), SHOAL_OK);
            compare_info(expected, next, &found.info);
            assert_true(!found.runs.count || found.runs.items[0].slot == next->first_slot);
        }
    } while (page.next.data);
    assert_int_equal(seen, expected->count);
}

/* Once all is reclaimed, the store holds what the names need and nothing else. */
static void compare_after_reclaiming(world *w)
{
    test_names *f = w->f;
    namespace_wait(f, NAMESPACE_EXPIRY_MS, false);
    namespace_wait(f, NAMESPACE_RECLAIM_MS, false);
    namespace_open_session(f);

    view *state = store_view(f->store);
    bytes map;
    EXPECT(live_set_bitmap(state, NAMESPACE_VOLUME, &f->memory, &map, &f->error), SHOAL_OK);
    view_release(&state);
    uint64_t slots = 0;
    uint64_t size = 0;
    for (const node *each = w->now.nodes; each < w->now.nodes + w->now.count; each++) {
        size += each->size;
        for (uint32_t slot = each->first_slot; slot < each->end_slot; slot++, slots++)
            assert_true(bitmap_has(map, slot));
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < map.size; i++)
        bits += (uint64_t)__builtin_popcount(map.data[i]);
    assert_int_equal(bits, slots);
    assert_int_equal(namespace_live(f).slots, slots);
    assert_int_equal(namespace_live(f).bytes, size);
    assert_int_equal(namespace_count_keys(f, KEY_ENTRY), w->now.count + 1);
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
    if (chance(w, 10))
        compare_after_reclaiming(w);
    compare_tree(w);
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

    while (w->now.count > 0) {
        node gone = w->now.nodes[0];
        EXPECT(namespace_remove(f, gone.path, true), model_remove(&w->now, gone.path, true));
    }
    compare_after_reclaiming(w);
    for (const char *letter = "agilprtu"; *letter; letter++)
        assert_int_equal(namespace_count_keys(f, (key_letter)*letter), 0);
    assert_int_equal(namespace_count_keys(f, KEY_TOTALS), 1);
    free(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {NAMESPACE_TEST(namespace_agrees_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
