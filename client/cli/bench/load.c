#include "client/cli/bench/load.h"

#include "client/cli/interrupt.h"
#include "src/base/bitmap.h"
#include "src/base/clock.h"
#include "src/base/histogram.h"
#include "src/base/memory.h"
#include "src/base/random.h"
#include "src/base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DIRECTORIES = 100,
    POOL_BYTES = 1 << 24, /* each file's bytes start at a different place in this much noise */
    POOL_STRIDE = 4099,
};

struct load {
    char root[LOAD_ROOT_SIZE];
    uint8_t *pool;
    size_t size_bytes;

    pthread_mutex_t lock;
    pthread_cond_t drained;
    prng choice;
    uint64_t files;   /* how many writes were started */
    buffer unwritten; /* a bitmap of those that failed */

    bool writing;
    int64_t began_us; /* 0 until the first request */
    int64_t duration_us;
    size_t in_flight;
    load_score score;
    histogram latencies_us;
};

shoal_status load_new(const char root[static LOAD_ROOT_SIZE], size_t size_bytes, load **out,
                      shoal_error *error)
{
    uint8_t *pool = malloc(POOL_BYTES + size_bytes);
    if (!pool)
        return error_set(error, SHOAL_TOO_LARGE, "no memory for a file of %s",
                         text_size(size_bytes).text);
    load *self = *out = memory_new(sizeof *self);
    memcpy(self->root, root, LOAD_ROOT_SIZE);
    self->pool = pool;
    self->size_bytes = size_bytes;
    self->choice.state = random_id();
    prng_fill(&self->choice, pool, POOL_BYTES + size_bytes);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->drained, NULL);
    return SHOAL_OK;
}

void load_destroy(load **self)
{
    if (!*self)
        return;
    pthread_cond_destroy(&(*self)->drained);
    pthread_mutex_destroy(&(*self)->lock);
    buffer_free(&(*self)->unwritten);
    free((*self)->pool);
    free(*self);
    *self = NULL;
}

void load_begin(load *self, bool writing, uint64_t duration_ms)
{
    self->writing = writing;
    self->score = (load_score){0};
    memset(&self->latencies_us, 0, sizeof self->latencies_us);
    self->began_us = 0;
    self->duration_us = (int64_t)duration_ms * US_PER_MS;
}

/* ROOT/dNN/XXXXXXXXXX.bin, by hand because snprintf() would show in the profile. */
static void write_path(const load *self, load_request *request)
{
    /* An odd multiplier scatters the names, and never gives two files the same one. */
    uint64_t scattered = request->file * UINT64_C(0x9e3779b97f);
    char *end = stpcpy(stpcpy(request->path, self->root), "/d");
    *end++ = (char)('0' + request->file % DIRECTORIES / 10);
    *end++ = (char)('0' + request->file % 10);
    *end++ = '/';
    for (int shift = 36; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[scattered >> shift & 15];
    memcpy(end, ".bin", sizeof ".bin");
}

static uint64_t choose_written_file(load *self)
{
    uint64_t file;
    do
        file = prng_below(&self->choice, self->files);
    while (bitmap_has(buffer_bytes(&self->unwritten), file));
    return file;
}

static bool next_locked(load *self, load_request *request, int64_t now_us)
{
    if (!self->began_us)
        self->began_us = now_us;
    if (now_us - self->began_us >= self->duration_us || interrupted()) {
        if (self->in_flight == 0)
            pthread_cond_signal(&self->drained);
        return false;
    }
    self->in_flight++;
    request->is_write = self->writing;
    request->file = self->writing ? self->files++ : choose_written_file(self);
    request->contents =
        bytes_at(self->pool + request->file * POOL_STRIDE % POOL_BYTES, self->size_bytes);
    request->started_us = now_us;
    write_path(self, request);
    return true;
}

bool load_next(load *self, load_request *request)
{
    pthread_mutex_lock(&self->lock);
    bool more = next_locked(self, request, clock_now_us());
    pthread_mutex_unlock(&self->lock);
    return more;
}

bool load_succeed(load *self, load_request *request, bytes received)
{
    if (!request->is_write && !bytes_equal(received, request->contents))
        return load_fail(self, request, SHOAL_CORRUPT,
                         bytes_of("a read gave other bytes than were written"));
    int64_t now_us = clock_now_us();
    pthread_mutex_lock(&self->lock);
    self->in_flight--;
    self->score.succeeded++;
    int64_t latency_us = now_us - request->started_us;
    histogram_add(&self->latencies_us, (uint64_t)latency_us, 1);
    self->score.max_ms = MAX(self->score.max_ms, (double)latency_us / US_PER_MS);
    bool more = next_locked(self, request, now_us);
    pthread_mutex_unlock(&self->lock);
    return more;
}

bool load_fail(load *self, load_request *request, shoal_status status, bytes message)
{
    pthread_mutex_lock(&self->lock);
    self->in_flight--;
    if (self->score.failed++ == 0)
        error_format(&self->score.first_failure, status, "%.*s", (int)message.size, message.data);
    if (request->is_write) {
        while (self->unwritten.size <= request->file / 8)
            buffer_append(&self->unwritten, bytes_at("", 1));
        bitmap_set(self->unwritten.data, request->file);
    }
    bool more = next_locked(self, request, clock_now_us());
    pthread_mutex_unlock(&self->lock);
    return more;
}

load_score load_end(load *self)
{
    pthread_mutex_lock(&self->lock);
    while (self->in_flight > 0)
        pthread_cond_wait(&self->drained, &self->lock);
    pthread_mutex_unlock(&self->lock);

    self->score.seconds = (double)(clock_now_us() - self->began_us) / US_PER_S;
    self->score.p50_ms = (double)histogram_percentile(&self->latencies_us, 50) / US_PER_MS;
    self->score.p99_ms = (double)histogram_percentile(&self->latencies_us, 99) / US_PER_MS;
    return self->score;
}
