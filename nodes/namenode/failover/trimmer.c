#include "nodes/namenode/failover/trimmer.h"

enum {
    TRIM_FROM_SHARE = 64,        /* of the limit: less is not worth a transaction */
    TRIM_BATCHES_MAX = 10000,    /* etcd does nothing else while it deletes */
    COMPACT_REVISIONS_MIN = 1000 /* pulses and signatures pile up even with no batches */
};

/* Gives the journal's two ends, and etcd's revision; 0 if it does not answer. */
static int64_t measure(const trimmer *self, position *floor, position *head)
{
    etcd_transaction query;
    etcd_begin(&query);
    etcd_get(&query, LAYOUT_FLOOR, NULL);
    etcd_get(&query, LAYOUT_HEAD, NULL);
    bool known = etcd_run(&query, self->link, NULL) == SHOAL_OK &&
                 layout_decode(&query, LAYOUT_FLOOR, &position_schema, floor, NULL) == SHOAL_OK &&
                 layout_decode(&query, LAYOUT_HEAD, &position_schema, head, NULL) == SHOAL_OK;
    int64_t revision = known ? query.revision : 0;
    etcd_end(&query);
    return revision;
}

static bool find_position(const trimmer *self, uint64_t number, position *out)
{
    layout_key key = layout_batch_key(number);
    batch_record record = {0};
    etcd_transaction query;
    etcd_begin(&query);
    etcd_get(&query, key.text, NULL);
    bool known = etcd_run(&query, self->link, NULL) == SHOAL_OK &&
                 layout_decode(&query, key.text, &batch_record_schema, &record, NULL) == SHOAL_OK;
    etcd_end(&query);
    *out = record.after;
    return known && out->number == number;
}

/* Moves `*floor` up to `number`. Gives the revision that did so, or 0. */
static int64_t raise_floor(const trimmer *self, position *floor, uint64_t number)
{
    position raised;
    if (!find_position(self, number, &raised))
        return 0;
    etcd_transaction change;
    etcd_begin(&change);
    term_fence(self->office, &change);
    /* Or an attempt that was delayed could lower it again. */
    etcd_if_value(&change, LAYOUT_FLOOR, layout_encode(&change, &position_schema, floor));
    etcd_put(&change, LAYOUT_FLOOR, layout_encode(&change, &position_schema, &raised));
    etcd_delete(&change, LAYOUT_BATCHES, layout_batch_key(number + 1).text);
    etcd_delete(&change, LAYOUT_PIECES, layout_piece_key(number + 1, 0).text);
    bool done = etcd_run(&change, self->link, NULL) == SHOAL_OK && change.succeeded;
    int64_t revision = done ? change.revision : 0;
    etcd_end(&change);
    if (done)
        *floor = raised;
    return revision;
}

void trimmer_step(trimmer *self, uint64_t copied_batch, uint64_t standbys_batch)
{
    position floor, head;
    int64_t revision = measure(self, &floor, &head);
    if (!revision)
        return;
    uint64_t size_bytes = head.total_bytes - floor.total_bytes;
    uint64_t target = MIN(copied_batch, floor.number + TRIM_BATCHES_MAX);
    if (size_bytes < self->limit_bytes / 2)
        target = MIN(target, standbys_batch);

    int64_t trimmed_at = 0;
    if (target > floor.number && size_bytes >= self->limit_bytes / TRIM_FROM_SHARE)
        trimmed_at = raise_floor(self, &floor, target);
    self->size_bytes = head.total_bytes - floor.total_bytes;

    if (trimmed_at || revision - self->compacted_revision >= COMPACT_REVISIONS_MIN) {
        /* Noted even if it fails: somebody else may have compacted further. */
        self->compacted_revision = MAX(revision, trimmed_at);
        etcd_compact(self->link, self->compacted_revision, NULL);
    }
}
