#include "tests/support/scratch.h"

#include "tests/support/test.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { READ_SIZE = 64 << 10 };

char *scratch_new(void)
{
    const char *parent = getenv("TMPDIR");
    scratch_path pattern = scratch_at(parent && *parent ? parent : "/tmp", "shoal-XXXXXX");
    if (!mkdtemp(pattern.text))
        FAIL("make %s: %m", pattern.text);
    return memory_require(realpath(pattern.text, NULL));
}

void scratch_destroy(char **folder)
{
    if (*folder)
        scratch_remove(*folder);
    free(*folder);
    *folder = NULL;
}

scratch_path scratch_at(const char *folder, const char *name)
{
    scratch_path path;
    int size = snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    assert_in_range(size, 1, sizeof path.text - 1);
    return path;
}

static void make_parents(const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *parent = memory_text(bytes_at(path, (size_t)(slash - path)));
        (void)mkdir(parent, 0777); /* a failure that matters shows when the file is opened */
        free(parent);
    }
}

void scratch_write(const char *path, bytes content)
{
    make_parents(path);
    FILE *file = fopen(path, "we");
    if (!file || (content.size && fwrite(content.data, content.size, 1, file) != 1) ||
        fclose(file) != 0)
        FAIL("write %s: %m", path);
}

buffer scratch_read(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        FAIL("open %s: %m", path);
    buffer content = {0};
    size_t size;
    do {
        uint8_t *room = buffer_reserve(&content, READ_SIZE);
        size = fread(room, 1, READ_SIZE, file);
        content.size += size;
    } while (size == READ_SIZE);
    if (ferror(file) || fclose(file) != 0)
        FAIL("read %s: %m", path);
    *buffer_reserve(&content, 1) = '\0';
    return content;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static FTS *open_tree(const char *path)
{
    char *roots[] = {(char *)path, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        FAIL("walk %s: %m", path);
    return tree;
}

void scratch_remove(const char *path)
{
    FTS *tree = open_tree(path);
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D)
            (void)chmod(entry->fts_path, S_IRWXU); /* a test may have locked it */
        else if (remove(entry->fts_path) != 0 && errno != ENOENT)
            FAIL("remove %s: %m", entry->fts_path);
    }
    fts_close(tree);
}

void scratch_each_file(const char *folder, scratch_visitor *visit, void *context)
{
    FTS *tree = open_tree(folder);
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_F)
            visit(context, entry->fts_path, (uint64_t)entry->fts_statp->st_size,
                  (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE);
    }
    fts_close(tree);
}

static void add_disk_bytes(void *total, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)path;
    (void)size;
    *(uint64_t *)total += disk_bytes;
}

uint64_t scratch_disk_bytes(const char *folder)
{
    uint64_t total = 0;
    scratch_each_file(folder, add_disk_bytes, &total);
    return total;
}
