#include "nodes/datanode/write_quota.h"

#include "nodes/datanode/volume/replica.h"
#include "src/base/bitmap.h"
#include "src/net/address.h"
#include "src/net/keys.h"

#include <inttypes.h>
#include <stdlib.h>

/* What has been written under one lease. It is forgotten once all its slots are taken. */
typedef struct {
    table_entry entry;
    uint64_t first_slot;
    uint64_t spent_bytes;
    uint32_t spent_slots;
} budget;

static bytes copy_of(bytes original)
{
    return original.data ? bytes_at(memory_text(original), original.size) : original;
}

shoal_status write_quota_new(const open_item *given, write_quota **out, shoal_error *error)
{
    if (given->size_bytes > REPLICA_CHUNK_BYTES_MAX || given->slots > VOLUME_SLOTS_MAX)
        return error_set(error, SHOAL_INVALID,
                         "a volume may have up to %d slots and %" PRIu64 " GiB", VOLUME_SLOTS_MAX,
                         REPLICA_CHUNK_BYTES_MAX >> 30);
    if (given->replicas.count > REPLICAS_MAX || given->position >= given->replicas.count)
        return error_set(error, SHOAL_INVALID, "expected a position among up to %d replicas",
                         REPLICAS_MAX);
    peer next = given->replicas.items[(given->position + 1) % given->replicas.count];
    if (next.address.size > ADDRESS_MAX || next.key.size > KEY_SIZE)
        return error_set(error, SHOAL_INVALID, "a replica's address or key is too long");
    write_quota *self = memory_new(sizeof *self);
    *self = (write_quota){.size_bytes = given->size_bytes,
                          .slots = given->slots,
                          .replicas = (uint32_t)given->replicas.count,
                          .next = {copy_of(next.address), copy_of(next.key)},
                          .taken = memory_new(given->slots / 8 + 1)};
    *out = self;
    return SHOAL_OK;
}

static void forget_budget(write_quota *self, table_entry *entry)
{
    table_remove(&self->budgets, entry);
    free(CONTAINER_OF(entry, budget, entry));
}

void write_quota_end(write_quota *self)
{
    while (table_first(&self->budgets))
        forget_budget(self, table_first(&self->budgets));
    free(self->taken);
    self->taken = NULL;
}

void write_quota_destroy(write_quota **self)
{
    if (!*self)
        return;
    write_quota_end(*self);
    free((void *)(*self)->next.address.data);
    free((void *)(*self)->next.key.data);
    free(*self);
    *self = NULL;
}

static budget *budget_of(write_quota *self, const lease *terms)
{
    uint64_t first_slot = terms->first_slot;
    table_entry *found = table_find(&self->budgets, table_key(&first_slot));
    if (found)
        return CONTAINER_OF(found, budget, entry);
    budget *made = memory_new(sizeof *made);
    made->first_slot = first_slot;
    table_add(&self->budgets, &made->entry, table_key(&made->first_slot));
    return made;
}

shoal_status write_quota_admit(write_quota *self, const lease *terms, const record *chunk,
                               shoal_error *error)
{
    size_t size = chunk->data.size;
    if (chunk->slot >= self->slots)
        return error_set(error, SHOAL_DENIED, "slot %u is past the volume's %u slots", chunk->slot,
                         self->slots);
    if (bitmap_has(bytes_at(self->taken, self->slots / 8 + 1), chunk->slot))
        return SHOAL_EXISTS;
    budget *account = budget_of(self, terms);
    if (account->spent_bytes + size > terms->budget_bytes)
        return error_set(error, SHOAL_DENIED, "the lease's budget of %" PRIu64 " bytes is spent",
                         terms->budget_bytes);
    if (self->taken_bytes + size > self->size_bytes)
        return error_set(error, STATUS_SEALED, "volume %016" PRIx64 " is full", terms->volume);
    bitmap_set(self->taken, chunk->slot);
    self->taken_bytes += size;
    account->spent_bytes += size;
    if (++account->spent_slots == terms->slot_count)
        forget_budget(self, &account->entry);
    return SHOAL_OK;
}
