#include "broker/http/read_ahead.h"

enum { SLOTS = 2, LARGE_STEP_BYTES = 2 << 20, SMALL_STEP_BYTES = HTTP_ALLOWANCE_BYTES / SLOTS };

typedef struct {
    read_ahead *owner;
    uint8_t *memory;
    bytes unconsumed; /* empty until its read has arrived */
} slot;

struct read_ahead {
    http_exchange *exchange;
    shoal_file *file;
    uint64_t next; /* the first byte that has not been asked for */
    uint64_t end;
    size_t step_bytes;
    bool failed;
    shoal_callback *arrived;
    void *context;
    size_t current;
    slot slots[SLOTS];
};

static void on_read(void *context, const shoal_result *result)
{
    slot *filled = context;
    read_ahead *self = filled->owner;
    if (self->failed)
        return;
    self->failed = result->status != SHOAL_OK;
    if (!self->failed)
        filled->unconsumed = bytes_at(filled->memory, result->size);
    self->arrived(self->context, result);
}

static void refill(read_ahead *self, slot *empty)
{
    if (self->next == self->end || self->failed)
        return;
    if (!empty->memory)
        empty->memory = memory_resize(NULL, MIN(self->step_bytes, self->end - self->next));
    /* Steps end where chunks do, so that none is fetched in two halves. */
    uint64_t length = MIN(self->step_bytes - self->next % self->step_bytes, self->end - self->next);
    shoal_request read = {SHOAL_READ, .file = self->file, .offset = self->next, .length = length,
                          .buffer = empty->memory};
    self->next += length;
    empty->owner = self;
    http_call(self->exchange, &read, on_read, empty);
}

static void release(void *what)
{
    read_ahead *self = what;
    shoal_file_close(&self->file);
    for (size_t i = 0; i < SLOTS; i++)
        free(self->slots[i].memory);
}

read_ahead *read_ahead_start(http_exchange *exchange, shoal_file *file, uint64_t offset,
                             uint64_t size_bytes, shoal_callback *arrived, void *context)
{
    read_ahead *self = arena_new(&exchange->memory, sizeof *self);
    bool roomy =
        size_bytes <= HTTP_ALLOWANCE_BYTES ||
        http_borrow_memory(exchange, MIN(2 * size_bytes, (size_t)SLOTS * LARGE_STEP_BYTES));
    *self = (read_ahead){exchange,
                         file,
                         offset,
                         offset + size_bytes,
                         .step_bytes = roomy ? LARGE_STEP_BYTES : SMALL_STEP_BYTES,
                         .arrived = arrived,
                         .context = context};
    http_on_end(exchange, release, self);
    for (size_t i = 0; i < SLOTS; i++)
        refill(self, &self->slots[i]);
    return self;
}

bytes read_ahead_peek(const read_ahead *self)
{
    return self->slots[self->current].unconsumed;
}

void read_ahead_consume(read_ahead *self, size_t size)
{
    slot *current = &self->slots[self->current];
    current->unconsumed = bytes_slice(current->unconsumed, size, current->unconsumed.size - size);
    if (size == 0 || current->unconsumed.size > 0)
        return;
    refill(self, current);
    self->current = (self->current + 1) % SLOTS;
}
