/*
 * What every change to the namespace is made with, and the steps that keep the tree's totals true.
 * It belongs to the writer's thread.
 *
 * A change checks everything first and only then writes, so one that fails leaves nothing behind.
 */
#pragma once

#include "nodes/namenode/names/settings.h"
#include "nodes/namenode/names/tree.h"
#include "src/protocol/lease.h"

typedef struct {
    const names_settings *settings;
    const lease_key *lease_key;

    /* Set once a change has met a record that cannot be read, which fails its whole batch. From
     * then on each change is made so that it can be undone, at some cost, and fails alone. */
    bool has_met_damage;

    /* Set by editor_begin(). */
    batch *changes;
    view *state;
    tree tree;
    int64_t now_ns;
    uint64_t now_ms;

    /* Private. */
    uint64_t version_prefix;
    uint64_t version_count;
    buffer encoded;
} editor;

void editor_init(editor *self, const names_settings *settings, const lease_key *key);
void editor_free(editor *self);

/* At the start of each job. */
void editor_begin(editor *self, batch *changes, int64_t now_ns);

/* After a batch has failed, or a change was undone: forgets the directories that it saw. */
void editor_forget(editor *self);

/* Makes every cache forget its directories. editor_detach() does it for one that moves or goes. */
void editor_change_shape(editor *self);

/* Lasts until the next call, or the next editor_put(). */
bytes editor_encode(editor *self, const wire_schema *schema, const void *value);
void editor_put(editor *self, bytes key, const wire_schema *schema, const void *value);

/* In view_memory(). It cannot repeat, even if the store is rolled back. */
bytes editor_new_version(editor *self);

entry editor_new_directory(editor *self);

/* Gives the root of a new namespace its time and version. */
void editor_plant_root(editor *self);

/* Puts `item` at `where`, which is vacant, making the parents that are missing. */
void editor_attach(editor *self, place *where, const entry *item);

/* Takes away what is at `where`, and leaves its contents to the caller. */
void editor_detach(editor *self, place *where);

/* Stores `where->entry` again, with new details. Only a directory becomes a marker. */
void editor_update(editor *self, place *where, bool is_marker);

/* Numbers that are kept in the store. */
typedef struct {
    uint64_t time_ms;
    uint64_t sequence;
} queue_position;

typedef struct {
    uint64_t files;
    uint64_t bytes;
    uint64_t latest_ms;  /* the time of the newest item */
    uint64_t emptied_ms; /* the items up to this time are gone */
} trash_totals;

typedef struct {
    uint64_t directories;
    uint64_t chores;
    uint64_t sessions; /* that exist now */
    queue_position garbage_head;
    queue_position expiry_head;
    queue_position trash_head;
    trash_totals trash;
} counters;

counters counters_read(view *state);
counters *counters_edit(batch *changes);
