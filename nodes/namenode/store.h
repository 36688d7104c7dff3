/*
 * The NameNode's durable state: ordered keys and values in RocksDB. Any thread reads it through a
 * view. Only the writer changes it, through a batch, which is synced in the journal before RocksDB
 * is given it.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/error.h"

typedef struct store store;
typedef struct view view;   /* the state at one moment */
typedef struct batch batch; /* changes that become durable, and then visible, together */

/* Every key starts with a letter that says what it holds. Upper case belongs to the cluster's
 * records (history, nodes, volumes), lower case to the namespace's. */

/* Makes the store if the folder has none. SHOAL_CORRUPT if it is damaged, or lacks a batch that was
 * durable. */
shoal_status store_open(const char *folder, uint64_t cache_bytes, store **out, shoal_error *error);
void store_close(store **self);

/* Whether the disk is so full that what is left should be kept for the cluster's own records. */
bool store_is_short_of_space(store *self);

uint64_t store_batch_number(const store *self);

/* What each batch says of itself. Two stores with the same stamp have the same history. */
typedef struct {
    uint64_t number;
    uint64_t run; /* random for each store_open() */
    bool shared;  /* it went through an outer journal */
} store_stamp;

/* That of the latest batch; zeros if there is none, or it cannot be read. Any thread. */
store_stamp store_latest(store *self);

/* ---- Reading --------------------------------------------------------------------------------- */

/* A snapshot of what is durable. Keep it briefly. */
view *store_view(store *self);

/* The same for a thread that must not wait: a read that needs the disk fails with SHOAL_BUSY. */
view *store_cached_view(store *self);

void view_release(view **self);

/* Copies the value into `memory`. An absent key is success, with `*value` absent. */
shoal_status view_get(view *self, bytes key, arena *memory, bytes *value, shoal_error *error);

/* Visits, in order, the keys that have `prefix` and are not below `from` (absent: all of them),
 * until `visit` returns false. What it is given lasts until it returns. */
typedef bool view_visitor(void *context, bytes key, bytes value);
shoal_status view_scan(view *self, bytes prefix, bytes from, view_visitor *visit, void *context,
                       shoal_error *error);

/* For logic that makes many reads: one that fails gives absent, and the view remembers the first
 * failure, so that it is checked once before anything is concluded. A batch whose view has failed
 * is never committed. The value is in view_memory(). */
bytes view_read(view *self, bytes key);
void view_fail(view *self, const shoal_error *failure);
const shoal_error *view_failure(const view *self); /* NULL if there has been none */

/* Fills `out` from a value of exactly `size` bytes. False, and zeros, if the key is absent. */
bool view_read_fixed(view *self, bytes key, void *out, size_t size);

/* Lasts until the view ends, or its user clears it. The writer clears a batch's after each job. */
arena *view_memory(view *self);

/* ---- Changing -------------------------------------------------------------------------------- */

/* The state with the batch's changes so far. It lasts as long as the batch. */
view *batch_view(batch *self);

/* A key is written once, however often the batch changes it. */
void batch_put(batch *self, bytes key, bytes value);
void batch_delete(batch *self, bytes key);

/* A value of exactly `size` bytes, zeros if it is new, to change in place until the batch ends or
 * the key is put or deleted. */
RETURNS_MEMORY void *batch_edit(batch *self, bytes key, size_t size);

/* Runs `attempt`. If the view fails meanwhile, takes back what `attempt` changed, clears the
 * failure and gives it, so that the rest of the batch can still be committed. It does not nest. */
shoal_status batch_try(batch *self, void (*attempt)(void *context), void *context,
                       shoal_error *error);

/* Whether it is large enough that further work should wait for the next. */
bool batch_is_full(const batch *self);

/* Visits the keys that start with `letter` and that the batch changes, deleted ones with an absent
 * value. */
void batch_visit(batch *self, uint8_t letter, view_visitor *visit, void *context);

/* ---- For the writer's thread ----------------------------------------------------------------- */

batch *batch_new(store *owner);
void batch_destroy(batch **self);

/* Makes the batch durable, and then visible. Fails as writer_job's `done` describes. */
shoal_status store_commit(store *self, batch *changes, shoal_error *error);

/*
 * Has store_commit() make each batch durable in another journal first. If `write` fails, the commit
 * fails with its status and the store is unchanged. If the store fails after `write` succeeded, the
 * commit is SHOAL_UNKNOWN_OUTCOME. Either way, if the other journal has the batch, store_apply() it
 * before the next commit. A NULL `write` ends this.
 */
typedef shoal_status store_journal_writer(void *context, store_stamp stamp, bytes encoded,
                                          shoal_error *error);
void store_set_outer_journal(store *self, store_journal_writer *write, void *context);

/* Commits a batch as a store_journal_writer was given it, here or in another store. SHOAL_INVALID
 * unless it is the next. After a failure it can be tried again. */
shoal_status store_apply(store *self, uint64_t number, bytes encoded, shoal_error *error);
