/*
 * The slots of each volume that files use, and whether it still takes commits.
 *
 * Changed only by the writer, in the same batch as the names, so a crash can never leave a file
 * whose slots are free. Once a volume is sealed its set only shrinks.
 */
#pragma once

#include "nodes/namenode/store.h"
#include "src/protocol/names.h"

typedef struct {
    bool known; /* false before live_set_open() and after live_set_forget() */
    bool open;
    uint32_t slots;
    uint64_t bytes;
} live_summary;

shoal_status live_set_open(batch *changes, uint64_t volume, shoal_error *error);

/* From here on a commit in the volume is STATUS_SEALED. */
shoal_status live_set_seal(batch *changes, uint64_t volume, shoal_error *error);

/* For a volume that is sealed and has no live slot. */
shoal_status live_set_forget(batch *changes, uint64_t volume, shoal_error *error);

shoal_status live_set_summary(view *state, uint64_t volume, live_summary *out, shoal_error *error);
shoal_status live_set_bitmap(view *state, uint64_t volume, arena *memory, bytes *out,
                             shoal_error *error);

static inline uint64_t run_slot_count(const run *self)
{
    return self->length / self->chunk_size + (self->length % self->chunk_size != 0);
}

/* Whether all of `runs` could be claimed: STATUS_SEALED unless their volumes are open and have
 * room, and SHOAL_INVALID if a slot is in use or is named twice. They lie within VOLUME_SLOTS_MAX.
 */
shoal_status live_set_check(view *state, run_list runs, uint64_t volume_size_bytes,
                            shoal_error *error);

/* Marks runs that have passed that check as used, and frees runs that were claimed. */
void live_set_claim(batch *changes, run_list runs);
void live_set_release(batch *changes, run_list runs);

/* Called on the writer's thread, after each durable batch, for each volume whose set it changed. */
typedef void live_set_observer(void *context, uint64_t volume, const live_summary *summary);

void live_set_report(batch *changes, live_set_observer *observer, void *context);
