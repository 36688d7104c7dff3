#include "nodes/namenode/failover/etcd_journal.h"

#include "src/base/clock.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum {
    PIECE_BYTES = 256 << 10, /* etcd takes 1.5 MiB, but holds up the pulse meanwhile */
    BATCH_BYTES_MAX = 1 << 30,
    KEYS_BYTES = 256, /* about what etcd stores for a batch beside its bytes */
    COMPRESSION_LEVEL = 1,
    RETRY_US = 20000,
    PATIENCE_TERMS = 3, /* for an etcd that takes the pulse and not a batch */
};

struct etcd_journal {
    term *office;
    etcd_link *link;
    int64_t patience_us;
    position head;
    _Atomic uint64_t batch_number;
    ZSTD_CCtx *compressor;
    buffer packed;
};

etcd_journal *etcd_journal_new(term *office, const etcd_link *model,
                               const failover_settings *settings, position head)
{
    etcd_journal *self = memory_new(sizeof *self);
    self->office = office;
    self->link = etcd_link_like(model, term_holds, office);
    self->patience_us = PATIENCE_TERMS * (int64_t)settings->term_ms * US_PER_MS;
    self->head = head;
    self->batch_number = head.number;
    self->compressor = memory_require(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_checksumFlag, true);
    return self;
}

void etcd_journal_destroy(etcd_journal **self)
{
    if (!*self)
        return;
    etcd_link_destroy(&(*self)->link);
    ZSTD_freeCCtx((*self)->compressor);
    buffer_free(&(*self)->packed);
    free(*self);
    *self = NULL;
}

uint64_t etcd_journal_batch_number(const etcd_journal *self)
{
    return self->batch_number;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static shoal_status compress(etcd_journal *self, bytes encoded, shoal_error *error)
{
    size_t room = ZSTD_compressBound(encoded.size);
    self->packed.size = 0;
    size_t size = ZSTD_compress2(self->compressor, buffer_reserve(&self->packed, room), room,
                                 encoded.data, encoded.size);
    if (ZSTD_isError(size))
        return error_set(error, SHOAL_IO, "compress a batch: %s", ZSTD_getErrorName(size));
    self->packed.size = size;
    return SHOAL_OK;
}

static void begin_change(const etcd_journal *self, etcd_transaction *change)
{
    etcd_begin(change);
    term_fence(self->office, change);
    etcd_if_value(change, LAYOUT_HEAD, layout_encode(change, &position_schema, &self->head));
}

/* SHOAL_CHANGED if etcd answers that the conditions do not hold. */
static shoal_status run_until_answered(etcd_journal *self, etcd_transaction *change,
                                       shoal_error *error)
{
    int64_t until_us = clock_now_us() + self->patience_us;
    shoal_status status;
    while ((status = etcd_run(change, self->link, error)) != SHOAL_OK &&
           clock_now_us() < until_us) {
        usleep(RETRY_US);
        if (!term_holds(self->office))
            break;
    }
    if (status == SHOAL_OK && !change->succeeded)
        return error_set(error, SHOAL_CHANGED, "etcd names another leader, or none");
    return status;
}

static shoal_status write_piece(etcd_journal *self, uint64_t index, shoal_error *error)
{
    etcd_transaction change;
    begin_change(self, &change);
    etcd_put(&change, layout_piece_key(self->head.number + 1, index).text,
             bytes_slice(buffer_bytes(&self->packed), index * PIECE_BYTES, PIECE_BYTES));
    shoal_status status = run_until_answered(self, &change, error);
    etcd_end(&change);
    return status;
}

/* This is what makes the batch count: pieces alone are never read. */
static shoal_status write_record(etcd_journal *self, const batch_record *record, bool *in_doubt,
                                 shoal_error *error)
{
    etcd_transaction change;
    begin_change(self, &change);
    bytes old_head = layout_encode(&change, &position_schema, &self->head);
    bytes new_head = layout_encode(&change, &position_schema, &record->after);
    etcd_put(&change, layout_batch_key(record->after.number).text,
             layout_encode(&change, &batch_record_schema, record));
    etcd_put(&change, LAYOUT_HEAD, new_head);
    etcd_else_get(&change, LAYOUT_HEAD);

    shoal_status status = run_until_answered(self, &change, error);
    bytes head = etcd_find(&change, LAYOUT_HEAD).value;
    *in_doubt = status == SHOAL_CHANGED ? !bytes_equal(head, old_head) : change.in_doubt;
    if (status == SHOAL_CHANGED && bytes_equal(head, new_head))
        status = SHOAL_OK; /* by an attempt whose answer was lost */
    etcd_end(&change);
    return status;
}

static shoal_status write_packed(etcd_journal *self, store_stamp stamp, bool *in_doubt,
                                 shoal_error *error)
{
    size_t size = self->packed.size;
    batch_record record = {
        .after = {stamp.number, stamp.run, self->head.total_bytes + size + KEYS_BYTES},
        .previous_run = self->head.run,
        .pieces = (size - 1) / PIECE_BYTES};
    size_t before = record.pieces * PIECE_BYTES;
    record.rest = bytes_slice(buffer_bytes(&self->packed), before, size - before);

    shoal_status status = SHOAL_OK;
    for (uint64_t i = 0; i < record.pieces && status == SHOAL_OK; i++)
        status = write_piece(self, i, error);
    if (status == SHOAL_OK)
        status = write_record(self, &record, in_doubt, error);
    if (status == SHOAL_OK) {
        self->head = record.after;
        self->batch_number = record.after.number;
    }
    return status;
}

shoal_status etcd_journal_write(void *context, store_stamp stamp, bytes encoded, shoal_error *error)
{
    etcd_journal *self = context;
    if (stamp.number != self->head.number + 1)
        term_end(self->office, "its store has failed to take a batch that is in the journal");
    if (!term_holds(self->office))
        return error_set(error, STATUS_STANDBY, "this NameNode no longer leads");

    shoal_error cause;
    bool in_doubt = false;
    if (compress(self, encoded, &cause) == SHOAL_OK &&
        write_packed(self, stamp, &in_doubt, &cause) == SHOAL_OK)
        return SHOAL_OK;
    term_end(self->office, cause.message);
    return error_set(error, in_doubt ? SHOAL_UNKNOWN_OUTCOME : STATUS_STANDBY,
                     "the NameNode cannot record changes: %s", cause.message);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static shoal_status read_piece(etcd_link *link, const char *key, buffer *packed, shoal_error *error)
{
    etcd_transaction query;
    etcd_begin(&query);
    etcd_get(&query, key, NULL);
    shoal_status status = etcd_run(&query, link, error);
    bytes piece = etcd_find(&query, key).value;
    if (status == SHOAL_OK && !piece.data)
        status = error_set(error, SHOAL_NOT_FOUND, "it has been trimmed");
    buffer_append(packed, piece);
    etcd_end(&query);
    return status;
}

static shoal_status decompress(bytes packed, buffer *encoded, shoal_error *error)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.size);
    encoded->size = 0;
    if (size > BATCH_BYTES_MAX ||
        ZSTD_decompress(buffer_reserve(encoded, size), size, packed.data, packed.size) != size)
        return error_set(error, SHOAL_CORRUPT, "it is damaged");
    encoded->size = size;
    return SHOAL_OK;
}

shoal_status etcd_journal_read(etcd_link *link, const batch_record *record, buffer *encoded,
                               shoal_error *error)
{
    buffer packed = {0};
    shoal_status status = SHOAL_OK;
    for (uint64_t i = 0; i < record->pieces && status == SHOAL_OK; i++)
        status = read_piece(link, layout_piece_key(record->after.number, i).text, &packed, error);
    buffer_append(&packed, record->rest);
    if (status == SHOAL_OK)
        status = decompress(buffer_bytes(&packed), encoded, error);
    buffer_free(&packed);
    if (status != SHOAL_OK)
        return error_wrap(error, status, "read batch %" PRIu64 " from etcd", record->after.number);
    return SHOAL_OK;
}
