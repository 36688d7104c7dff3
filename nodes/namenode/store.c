#include "nodes/namenode/store_private.h"

#include "nodes/namenode/journal.h"
#include "nodes/namenode/store_copy.h"
#include "nodes/namenode/store_key.h"
#include "src/base/random.h"
#include "src/base/text.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

struct store {
    store_folder folder;
    journal *journal;
    backlog *backlog;
    store_journal_writer *write_outside;
    void *outside;
    uint64_t run;
    rocksdb_t *db;
    value_cache *cache;
    rocksdb_writeoptions_t *unlogged;
    bool holds_tables_back;
    _Atomic uint64_t batch_number;
};

rocksdb_t *store_database(const store *self)
{
    return self->db;
}

value_cache *store_cache(const store *self)
{
    return self->cache;
}

backlog *store_backlog(store *self)
{
    return self->backlog;
}

bytes store_encoded_bytes(rocksdb_writebatch_t *encoded)
{
    bytes content;
    content.data = (const uint8_t *)rocksdb_writebatch_data(encoded, &content.size);
    return content;
}

bool store_caches(bytes key)
{
    static const bool cached[UINT8_MAX + 1] = {
        [KEY_ENTRY] = true,       [KEY_TOTALS] = true,  [KEY_TREE_SHAPE] = true,
        [KEY_COUNTERS] = true,    [KEY_SESSION] = true, [KEY_LIVE_PAGE] = true,
        [KEY_LIVE_SUMMARY] = true};
    return cached[key.data[0]];
}

uint64_t store_batch_number(const store *self)
{
    return self->batch_number;
}

typedef struct {
    uint64_t number;
    uint64_t run;
    uint64_t shared;
} stored_stamp;

store_stamp store_read_stamp(view *state)
{
    store_key key;
    stored_stamp stored;
    view_read_fixed(state, key_start(&key, KEY_BATCH_NUMBER), &stored, sizeof stored);
    return (store_stamp){stored.number, stored.run, stored.shared != 0};
}

store_stamp store_latest(store *self)
{
    view *state = store_view(self);
    store_stamp latest = store_read_stamp(state);
    view_release(&state);
    return latest;
}

bool store_is_short_of_space(store *self)
{
    return store_folder_is_short(&self->folder);
}

/* The latest batch that RocksDB would still have after a power cut. */
static shoal_status read_stored_number(store *self, uint64_t *number, shoal_error *error)
{
    view tables;
    view_init(&tables, self, READ_TABLES_ONLY);
    *number = store_read_stamp(&tables).number;
    shoal_status status = view_failure(&tables) ? error_copy(error, &tables.failure) : SHOAL_OK;
    view_free(&tables);
    return status;
}

static shoal_status apply(store *self, rocksdb_writebatch_t *encoded, shoal_error *error)
{
    char *message = NULL;
    rocksdb_write(self->db, self->unlogged, encoded, &message);
    return store_status(message, error);
}

static rocksdb_writebatch_t *decode(bytes encoded)
{
    return rocksdb_writebatch_create_from((const char *)encoded.data, encoded.size);
}

shoal_status store_load(store *self, bytes encoded, shoal_error *error)
{
    rocksdb_writebatch_t *decoded = decode(encoded);
    shoal_status status = apply(self, decoded, error);
    rocksdb_writebatch_destroy(decoded);
    return status;
}

static shoal_status replay(void *context, bytes encoded, shoal_error *error)
{
    store *self = context;
    backlog_add(self->backlog, encoded); /* the copy on the DataNodes may have yet to get it */
    return store_load(self, encoded, error);
}

static shoal_status open_parts(store *self, uint64_t cache_bytes, shoal_error *error)
{
    uint64_t stored = 0;
    self->holds_tables_back = self->folder.was_short;
    shoal_status status = store_rocksdb_open(&self->folder, cache_bytes, &self->db, error);
    if (status == SHOAL_OK)
        status = read_stored_number(self, &stored, error);
    if (status == SHOAL_OK)
        status = store_verify(self, error);
    self->backlog = backlog_new(stored);
    if (status == SHOAL_OK)
        status = journal_open(&self->folder, stored, replay, self, &self->journal, error);
    if (status == SHOAL_OK && self->folder.is_new)
        status = store_folder_establish(&self->folder, error);
    return status;
}

static shoal_status explain_refusal(const char *folder, shoal_status status,
                                    const shoal_error *cause, shoal_error *error)
{
    bool damaged = status == SHOAL_CORRUPT;
    return error_set(
        error, status, "the metadata in %s %s: %s%s", text_quote(bytes_of(folder)).text,
        damaged ? "is damaged" : "cannot be opened", cause->message,
        damaged && !strstr(cause->message, STORE_REBUILD_ADVICE) ? STORE_REBUILD_ADVICE : "");
}

typedef shoal_status folder_opener(store_folder *self, const char *path, shoal_error *error);

static shoal_status open_store(const char *folder, uint64_t cache_bytes, folder_opener *open_folder,
                               store **out, shoal_error *error)
{
    store *self = memory_new(sizeof *self);
    self->run = random_id();
    self->unlogged = rocksdb_writeoptions_create();
    rocksdb_writeoptions_disable_WAL(self->unlogged, true);

    self->cache = value_cache_new(cache_bytes / 2);

    shoal_error cause;
    shoal_status status = open_folder(&self->folder, folder, &cause);
    if (status == SHOAL_OK)
        status = open_parts(self, cache_bytes / 2, &cause);
    if (status != SHOAL_OK) {
        store_close(&self);
        return explain_refusal(folder, status, &cause, error);
    }
    self->batch_number = journal_last_number(self->journal);
    *out = self;
    return SHOAL_OK;
}

shoal_status store_open(const char *folder, uint64_t cache_bytes, store **out, shoal_error *error)
{
    return open_store(folder, cache_bytes, store_folder_open, out, error);
}

void store_close(store **self)
{
    if (!*self)
        return;
    if ((*self)->db)
        rocksdb_close((*self)->db);
    rocksdb_writeoptions_destroy((*self)->unlogged);
    value_cache_destroy(&(*self)->cache);
    journal_close(&(*self)->journal);
    backlog_destroy(&(*self)->backlog);
    store_folder_close(&(*self)->folder);
    free(*self);
    *self = NULL;
}

/* ---- Committing ------------------------------------------------------------------------------ */

static void announce_put(void *context, const char *key, size_t key_size, const char *value,
                         size_t value_size)
{
    store *self = context;
    if (store_caches(bytes_at(key, key_size)))
        value_cache_write(self->cache, bytes_at(key, key_size), self->batch_number + 1,
                          bytes_at(value, value_size));
}

static void announce_delete(void *context, const char *key, size_t key_size)
{
    announce_put(context, key, key_size, NULL, 0);
}

static shoal_status log_and_apply(store *self, rocksdb_writebatch_t *encoded, shoal_error *error)
{
    shoal_status status = journal_append(self->journal, store_encoded_bytes(encoded), error);
    if (status != SHOAL_OK)
        return status;
    rocksdb_writebatch_iterate(encoded, self, announce_put, announce_delete);
    /* RocksDB refuses writes once it has failed to write a table, until it finds room. */
    status = apply(self, encoded, error);
    if (status != SHOAL_OK)
        value_cache_clear(self->cache);
    return status;
}

static shoal_status commit_here(store *self, rocksdb_writebatch_t *encoded, shoal_error *error)
{
    shoal_error cause;
    if (log_and_apply(self, encoded, &cause) != SHOAL_OK) {
        shoal_status status = journal_retract(self->journal) ? cause.status : SHOAL_UNKNOWN_OUTCOME;
        return error_set(error, status, "the NameNode cannot record changes: %s", cause.message);
    }
    journal_keep(self->journal);
    backlog_add(self->backlog, store_encoded_bytes(encoded));
    self->batch_number++;
    if (self->holds_tables_back && !store_is_short_of_space(self))
        self->holds_tables_back = !store_rocksdb_resume_tables(self->db);

    uint64_t stored;
    if (journal_wants_recycling(self->journal) &&
        read_stored_number(self, &stored, NULL) == SHOAL_OK)
        journal_recycle(self->journal, stored);
    return SHOAL_OK;
}

static shoal_status commit_outside_first(store *self, store_stamp stamp,
                                         rocksdb_writebatch_t *encoded, shoal_error *error)
{
    shoal_status status =
        self->write_outside(self->outside, stamp, store_encoded_bytes(encoded), error);
    shoal_error cause;
    if (status == SHOAL_OK && commit_here(self, encoded, &cause) != SHOAL_OK)
        return error_set(error, SHOAL_UNKNOWN_OUTCOME, "%s", cause.message);
    return status;
}

static rocksdb_writebatch_t *encode_as(batch *changes, store_stamp stamp)
{
    store_key key;
    stored_stamp stored = {stamp.number, stamp.run, stamp.shared};
    batch_put(changes, key_start(&key, KEY_BATCH_NUMBER), bytes_at(&stored, sizeof stored));
    return batch_encode(changes);
}

shoal_status store_commit(store *self, batch *changes, shoal_error *error)
{
    const shoal_error *unread = view_failure(batch_view(changes));
    if (unread)
        return error_copy(error, unread);
    if (batch_is_empty(changes))
        return SHOAL_OK;

    store_stamp stamp = {self->batch_number + 1, self->run, self->write_outside != NULL};
    rocksdb_writebatch_t *encoded = encode_as(changes, stamp);
    shoal_status status = self->write_outside ? commit_outside_first(self, stamp, encoded, error)
                                              : commit_here(self, encoded, error);
    rocksdb_writebatch_destroy(encoded);
    return status;
}

void store_set_outer_journal(store *self, store_journal_writer *write, void *context)
{
    self->write_outside = write;
    self->outside = context;
}

shoal_status store_apply(store *self, uint64_t number, bytes encoded, shoal_error *error)
{
    if (number != self->batch_number + 1)
        return error_set(error, SHOAL_INVALID, "batch %" PRIu64 " does not follow batch %" PRIu64,
                         number, store_batch_number(self));
    rocksdb_writebatch_t *decoded = decode(encoded);
    shoal_status status = commit_here(self, decoded, error);
    rocksdb_writebatch_destroy(decoded);
    return status;
}

/* ---- Restoring ------------------------------------------------------------------------------- */

shoal_status store_begin_restore(const char *folder, store **out, shoal_error *error)
{
    return open_store(folder, STORE_SMALL_CACHE_BYTES, store_folder_open_afresh, out, error);
}

shoal_status store_finish_restore(store *self, uint64_t batch_number, batch *amendments,
                                  shoal_error *error)
{
    if (store_latest(self).number != batch_number)
        return error_set(error, SHOAL_CORRUPT, "it does not end with batch %" PRIu64, batch_number);
    shoal_status status = SHOAL_OK;
    if (amendments) {
        rocksdb_writebatch_t *encoded =
            encode_as(amendments, (store_stamp){batch_number, self->run, false});
        status = apply(self, encoded, error);
        rocksdb_writebatch_destroy(encoded);
    }
    if (status != SHOAL_OK)
        return status;

    char *message = NULL;
    rocksdb_flushoptions_t *waiting = rocksdb_flushoptions_create();
    rocksdb_flush(self->db, waiting, &message);
    rocksdb_flushoptions_destroy(waiting);
    status = store_status(message, error);
    return status == SHOAL_OK ? store_folder_end_restore(&self->folder, batch_number, error)
                              : status;
}
