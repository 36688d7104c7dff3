#include "nodes/namenode/backlog.h"

#include "src/base/clock.h"
#include "src/base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

typedef struct kept_batch {
    STAILQ_ENTRY(kept_batch) link;
    uint64_t number;
    int64_t durable_ms;
    size_t size;
    uint8_t data[];
} kept_batch;

struct backlog {
    pthread_mutex_t lock;
    STAILQ_HEAD(, kept_batch) batches;
    size_t size_bytes;
    uint64_t forgotten; /* the number before the first of them */
    uint64_t last_number;
};

backlog *backlog_new(uint64_t last_number)
{
    backlog *self = memory_new(sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    STAILQ_INIT(&self->batches);
    self->forgotten = self->last_number = last_number;
    return self;
}

void backlog_destroy(backlog **self)
{
    if (!*self)
        return;
    backlog_trim(*self, UINT64_MAX);
    pthread_mutex_destroy(&(*self)->lock);
    free(*self);
    *self = NULL;
}

static void forget_first(backlog *self)
{
    kept_batch *first = STAILQ_FIRST(&self->batches);
    STAILQ_REMOVE_HEAD(&self->batches, link);
    self->size_bytes -= sizeof *first + first->size;
    self->forgotten = first->number;
    free(first);
}

void backlog_add(backlog *self, bytes encoded)
{
    kept_batch *kept = memory_resize(NULL, sizeof *kept + encoded.size);
    *kept = (kept_batch){.durable_ms = clock_wall_ms(), .size = encoded.size};
    memcpy(kept->data, encoded.data, encoded.size);

    pthread_mutex_lock(&self->lock);
    while (self->size_bytes > 0 && self->size_bytes + encoded.size > BACKLOG_BYTES_MAX)
        forget_first(self);
    kept->number = ++self->last_number;
    STAILQ_INSERT_TAIL(&self->batches, kept, link);
    self->size_bytes += sizeof *kept + kept->size;
    pthread_mutex_unlock(&self->lock);
}

void backlog_trim(backlog *self, uint64_t through)
{
    pthread_mutex_lock(&self->lock);
    while (!STAILQ_EMPTY(&self->batches) && self->forgotten < through)
        forget_first(self);
    pthread_mutex_unlock(&self->lock);
}

bool backlog_follows(backlog *self, uint64_t number)
{
    pthread_mutex_lock(&self->lock);
    bool follows = number >= self->forgotten && number <= self->last_number;
    pthread_mutex_unlock(&self->lock);
    return follows;
}

bool backlog_read(backlog *self, backlog_position *at, backlog_visitor *visit, void *context)
{
    pthread_mutex_lock(&self->lock);
    bool follows = at->through >= self->forgotten;
    const kept_batch *next = STAILQ_FIRST(&self->batches);
    for (bool more = follows; next && more; next = STAILQ_NEXT(next, link)) {
        if (next->number <= at->through)
            continue;
        more = visit(context, bytes_at(next->data, next->size));
        at->through = next->number;
    }
    at->moment_ms = next ? next->durable_ms : clock_wall_ms();
    pthread_mutex_unlock(&self->lock);
    return follows;
}
