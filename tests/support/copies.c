#include "tests/support/copies.h"

#include "src/protocol/chunks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Through the servers --------------------------------------------------------------------- */

static run_list runs_from(testbed *bed, size_t file, uint64_t offset)
{
    ledger_name path = ledger_path(file);
    lookup_item lookup = {bytes_of(path.text)};
    lookup_result found = {0};
    shoal_error error;
    arena_clear(&bed->replies);
    ASSERT_OK(testbed_call(bed->namenode, &op_lookup, &lookup, &found, &error), &error);
    if (found.runs.count > 0 && offset == 0)
        return found.runs;

    layout_item layout = {found.info.version, offset};
    layout_result page = {0};
    ASSERT_OK(testbed_call(bed->namenode, &op_layout, &layout, &page, &error), &error);
    assert_true(page.runs.count > 0 && page.offset == offset);
    return page.runs;
}

run copies_first_run(testbed *bed, size_t file)
{
    return runs_from(bed, file, 0).items[0];
}

/* `rest` starts with the bytes that the run should hold, and is moved past them. */
static bool node_has_run(testbed_node *node, const run *part, bytes *rest)
{
    read_item item = {.volume = part->volume, .slot = part->slot, .length = part->chunk_size};
    for (uint64_t done = 0; done < part->length; done += part->chunk_size, item.slot++) {
        read_result chunk = {0};
        if (testbed_call(node, &op_read, &item, &chunk, NULL) != SHOAL_OK)
            return false;
        if (chunk.data.size == 0 || !bytes_starts_with(*rest, chunk.data))
            FAIL("%s gave wrong bytes as if they were right", node->name);
        *rest = bytes_slice(*rest, chunk.data.size, rest->size - chunk.data.size);
    }
    return true;
}

static buffer bytes_in_ledger(ledger *book, size_t file)
{
    content known;
    assert_true(ledger_content(book, file, &known));
    return content_bytes(known);
}

bool copies_node_has(testbed_node *node, ledger *book, size_t file)
{
    buffer expected = bytes_in_ledger(book, file);
    bytes rest = buffer_bytes(&expected);
    bool whole = true;
    while (whole && rest.size > 0) {
        run_list runs = runs_from(node->bed, file, expected.size - rest.size);
        for (size_t i = 0; whole && i < runs.count; i++)
            whole = node_has_run(node, &runs.items[i], &rest);
    }
    buffer_free(&expected);
    return whole;
}

static bool has_bytes(ledger *book, size_t file)
{
    content known;
    return ledger_content(book, file, &known) && known.size > 0;
}

size_t copies_on(testbed_node *node, ledger *book)
{
    size_t count = 0;
    for (size_t file = 0; file < ledger_size(book); file++)
        count += has_bytes(book, file) && copies_node_has(node, book, file);
    return count;
}

static unsigned count_copies(testbed *bed, ledger *book, size_t file)
{
    unsigned count = 0;
    for (size_t i = 0; i < bed->datanode_count; i++) {
        testbed_node *node = bed->datanodes[i];
        count += testbed_active(node) && copies_node_has(node, book, file);
    }
    return count;
}

bool copies_number(testbed *bed, ledger *book, unsigned expected)
{
    size_t counted = 0;
    for (size_t file = 0; file < ledger_size(book); file++) {
        if (!has_bytes(book, file))
            continue;
        if (count_copies(bed, book, file) != expected)
            return false;
        counted++;
    }
    assert_true(counted > 0);
    return true;
}

/* ---- On the disk ----------------------------------------------------------------------------- */

/* Finding the bytes by their value keeps the tests apart from the format of a volume. */
typedef struct {
    bytes sample;
    bool flip;
    bool found;
} sample_search;

static void search_file(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)disk_bytes;
    sample_search *search = context;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return; /* it has just been replaced */
    uint8_t *stored = memory_new(size + 1);
    ssize_t got = read(file, stored, size);
    uint8_t *hit = memmem(stored, (size_t)MAX(got, 0), search->sample.data, search->sample.size);
    if (hit && search->flip) {
        *hit ^= 1;
        assert_int_equal(pwrite(file, hit, 1, hit - stored), 1);
    }
    search->found = search->found || hit;
    free(stored);
    close(file);
}

static bool search_node(const testbed_node *node, ledger *book, size_t file, size_t offset,
                        bool flip)
{
    buffer whole = bytes_in_ledger(book, file);
    assert_true(offset + COPIES_SAMPLE_SIZE <= whole.size);
    sample_search search = {.sample = bytes_at(whole.data + offset, COPIES_SAMPLE_SIZE),
                            .flip = flip};
    scratch_each_file(node->data_dir.text, search_file, &search);
    buffer_free(&whole);
    return search.found;
}

bool copies_stored(const testbed_node *node, ledger *book, size_t file, size_t offset)
{
    return search_node(node, book, file, offset, false);
}

void copies_damage(const testbed_node *node, ledger *book, size_t file, size_t offset)
{
    if (!search_node(node, book, file, offset, true))
        FAIL("%s holds no copy of %s to damage", node->name, ledger_path(file).text);
}

static void add_unless_mirror(void *total, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)size;
    if (!strstr(strrchr(path, '/'), "mirror"))
        *(uint64_t *)total += disk_bytes;
}

uint64_t copies_disk_bytes(const char *folder)
{
    uint64_t total = 0;
    scratch_each_file(folder, add_unless_mirror, &total);
    return total;
}
