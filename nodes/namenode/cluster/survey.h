/* How one volume stands: its copies, its waste, what it has lost, and its part in the totals. */
#pragma once

#include "nodes/namenode/cluster/atlas.h"

typedef struct {
    uint32_t listed;
    uint32_t readable; /* on a node that is up, in any state, strays included */
    uint32_t whole;    /* those that count */
    uint32_t keepers;  /* those that count and are meant to stay where they are */
    bool busy;         /* an order is in flight */
} survey;

survey survey_take(const volume *subject);

static inline bool replica_is_staying(const replica *self)
{
    return self->listed && !self->leaving && !self->node->draining;
}

/* The space that compacting it would give back, or 0 if that is too little to be worth it. */
uint64_t survey_waste_bytes(const replica *copy);

/* Whether a partial replica lacks a slot that is still live. True if that cannot be told. */
bool survey_lacks_live_slot(atlas *map, const replica *copy);

/* The live slots that no node that is up can serve; absent if there is none. */
shoal_status survey_lost_slots(atlas *map, const volume *subject, arena *memory, bytes *out,
                               shoal_error *error);

/* Brings the volume's part in the atlas's totals and its nodes' sums up to date. */
void survey_account(atlas *map, volume *subject);

void survey_note_stuck(atlas *map, const volume *subject, const shoal_error *why);
void survey_clear_stuck(atlas *map, const volume *subject);
