#include "tests/chaos/damage.h"

#include <fcntl.h>
#include <unistd.h>

enum { FILES_HARMED = 8, SPAN_MAX_BYTES = 8192 };

typedef enum {
    HARM_FLIP,
    HARM_ZERO,
    HARM_SCRIBBLE,
    HARMS_WHILE_RUNNING,
    HARM_APPEND = HARMS_WHILE_RUNNING,
    HARM_TRUNCATE,
    HARM_DELETE,
    HARM_COUNT,
} harm;

typedef struct {
    testbed_node *node;
    prng random;
    uint64_t files;
    unsigned harmed;
} rampage;

static void overwrite(int file, uint64_t size, harm kind, prng *random)
{
    uint8_t span[SPAN_MAX_BYTES] = {0};
    uint64_t offset = kind == HARM_APPEND ? size : prng_below(random, size);
    size_t length = 1 + prng_below(random, sizeof span);
    if (kind == HARM_FLIP) {
        length = 1;
        assert_true(pread(file, span, length, (off_t)offset) >= 0);
        span[0] ^= 1U << prng_below(random, 8);
    } else if (kind != HARM_ZERO) {
        prng_fill(random, span, length);
    }
    if (kind != HARM_APPEND)
        length = MIN(length, size - offset);
    assert_int_equal(pwrite(file, span, length, (off_t)offset), length);
}

static void count_file(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)path, (void)size, (void)disk_bytes;
    ((rampage *)context)->files++;
}

static void maybe_harm(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)disk_bytes;
    rampage *self = context;
    prng *random = &self->random;
    if (size == 0 || strstr(path, "/identity-2") || prng_below(random, self->files) >= FILES_HARMED)
        return;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return; /* it has just been compacted or dropped */
    harm kind = prng_below(random, self->node->process.pid ? HARMS_WHILE_RUNNING : HARM_COUNT);
    if (kind == HARM_DELETE)
        assert_int_equal(unlink(path), 0);
    else if (kind == HARM_TRUNCATE)
        assert_int_equal(ftruncate(file, (off_t)prng_below(random, size)), 0);
    else
        overwrite(file, size, kind, random);
    close(file);
    self->harmed++;
}

unsigned damage_files(testbed_node *node)
{
    rampage self = {.node = node, .files = 1};
    scratch_each_file(node->data_dir.text, count_file, &self);
    /* With a seed of its own, so that the number of files does not shift later choices. */
    self.random.state = prng_next(&node->bed->random);
    scratch_each_file(node->data_dir.text, maybe_harm, &self);
    return self.harmed;
}
