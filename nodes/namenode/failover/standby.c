#include "nodes/namenode/failover/standby.h"

#include "nodes/namenode/cluster/records.h"
#include "nodes/namenode/failover/etcd_journal.h"
#include "nodes/namenode/mirror/restore.h"
#include "src/base/clock.h"
#include "src/base/log.h"

#include <inttypes.h>

enum { FURTHER_BATCHES_MAX = 31 };

#define SEE_THE_DOCS " (see docs/failover.md)"

/* etcd at one revision, beside our store. */
typedef struct {
    etcd_transaction source;
    int64_t head_revision; /* 0 if there is no journal */
    position head;
    position floor;
    leader_record leader;
    members_record members;
    uint64_t last_asked; /* of the batches in `source` */

    position own;
    bool own_is_shared; /* its latest batch came through a journal in etcd */
    members_record own_members;
} scene;

shoal_status standby_open(standby *self, shoal_error *error)
{
    const namenode_config *settings = self->settings;
    shoal_status status =
        store_open(settings->data_dir, settings->cache_bytes, &self->store, &self->damage);
    return status == SHOAL_OK || status == SHOAL_CORRUPT ? SHOAL_OK
                                                         : error_copy(error, &self->damage);
}

uint64_t standby_batch_number(const standby *self)
{
    return self->store ? store_batch_number(self->store) : 0;
}

/* ---- Looking --------------------------------------------------------------------------------- */

static shoal_status read_etcd(standby *self, scene *seen, shoal_error *error)
{
    etcd_transaction *source = &seen->source;
    uint64_t next = standby_batch_number(self) + 1;
    seen->last_asked = next + self->further_batches;
    etcd_get(source, LAYOUT_STATE, LAYOUT_END_OF(LAYOUT_STATE));
    etcd_get(source, layout_batch_key(next).text, layout_batch_key(seen->last_asked + 1).text);
    if (next == 1)
        etcd_get(source, LAYOUT_NAMENODES, LAYOUT_END_OF(LAYOUT_NAMENODES));
    shoal_status status = etcd_run(source, self->link, error);
    /* An answer that is too large to arrive in time would be so at every attempt. */
    self->further_batches = status == SHOAL_OK ? MIN(self->further_batches + 1, FURTHER_BATCHES_MAX)
                                               : self->further_batches / 2;
    if (status == SHOAL_OK)
        status =
            layout_decode(source, LAYOUT_MEMBERS, &members_record_schema, &seen->members, error);
    if (status == SHOAL_OK && seen->members.format > LAYOUT_FORMAT)
        return error_set(error, SHOAL_INVALID,
                         "etcd's journal has format %" PRIu64 ", and this shoald knows only %d",
                         seen->members.format, LAYOUT_FORMAT);
    if (status == SHOAL_OK)
        status = layout_decode(source, LAYOUT_HEAD, &position_schema, &seen->head, error);
    if (status == SHOAL_OK)
        status = layout_decode(source, LAYOUT_FLOOR, &position_schema, &seen->floor, error);
    if (status == SHOAL_OK)
        status = layout_decode(source, LAYOUT_LEADER, &leader_record_schema, &seen->leader, error);
    seen->head_revision = etcd_find(source, LAYOUT_HEAD).revision;
    return status;
}

static shoal_status read_store(const standby *self, scene *seen, shoal_error *error)
{
    if (!self->store)
        return SHOAL_OK;
    store_stamp latest = store_latest(self->store);
    if (latest.number != store_batch_number(self->store))
        return error_set(error, SHOAL_IO, "its store cannot be read");
    seen->own = (position){latest.number, latest.run};
    seen->own_is_shared = latest.shared;
    members_record *members = &seen->own_members;
    members->format = LAYOUT_FORMAT;
    view *state = store_view(self->store);
    shoal_status status = records_read_members(state, &seen->source.memory, &members->cluster,
                                               &members->datanodes, error);
    view_release(&state);
    return status;
}

static void note_new_pulse(standby *self, int64_t revision)
{
    self->has_seen_a_pulse |= self->pulse_revision != 0; /* the first may be long dead */
    self->pulse_revision = revision;
    self->pulse_seen_us = clock_now_us();
}

/* How long the pulse has been as it is, at least. */
static uint64_t stillness_ms(const standby *self)
{
    return (uint64_t)((clock_now_us() - self->pulse_seen_us) / US_PER_MS);
}

/* A machine that dies may take etcd's leader along with ours. Seeing the last pulse without waiting
 * for etcd's election lets the two waits overlap. */
static shoal_status peek_at_pulse(standby *self, shoal_error *error)
{
    etcd_transaction query;
    etcd_begin(&query);
    etcd_peek(&query, LAYOUT_PULSE);
    shoal_status status = etcd_run(&query, self->link, error);
    int64_t revision = etcd_find(&query, LAYOUT_PULSE).revision;
    etcd_end(&query);
    if (revision > self->pulse_revision)
        note_new_pulse(self, revision);
    return status;
}

/* Whether somebody else's term may still hold. A term of our own has ended: we are here. */
static bool watch_leader(standby *self, const scene *seen)
{
    int64_t revision = etcd_find(&seen->source, LAYOUT_PULSE).revision;
    if (revision != self->pulse_revision)
        note_new_pulse(self, revision);
    bool holds =
        seen->leader.process != self->process && stillness_ms(self) < seen->leader.after_ms;
    bytes address = seen->leader.address;
    /* Our own address there is that of the process before us. */
    if (holds && !bytes_equal(address, bytes_of(self->settings->cluster.server.advertise)))
        snprintf(self->leader, sizeof self->leader, "%.*s", (int)address.size, address.data);
    return holds;
}

/* ---- Following ------------------------------------------------------------------------------- */

static shoal_status refuse_history(const scene *seen, shoal_error *error)
{
    return error_set(error, SHOAL_INVALID,
                     "this NameNode's metadata, at batch %" PRIu64
                     ", is not part of the journal in "
                     "etcd, which is at batch %" PRIu64 ". If another NameNode leads, empty this "
                     "one's data_dir. If this is the latest metadata, empty etcd" SEE_THE_DOCS,
                     seen->own.number, seen->head.number);
}

static shoal_status apply_batches(standby *self, scene *seen, shoal_error *error)
{
    buffer encoded = {0};
    shoal_status status = SHOAL_OK;
    uint64_t last = MIN(seen->head.number, seen->last_asked);
    while (seen->own.number < last && status == SHOAL_OK) {
        batch_record record;
        uint64_t number = seen->own.number + 1;
        status = layout_decode(&seen->source, layout_batch_key(number).text, &batch_record_schema,
                               &record, error);
        if (status == SHOAL_OK && record.after.number != number)
            status = error_set(error, SHOAL_CORRUPT, "etcd has lost batch %" PRIu64, number);
        if (status == SHOAL_OK && record.previous_run != seen->own.run)
            status = refuse_history(seen, error);
        if (status == SHOAL_OK)
            status = etcd_journal_read(self->link, &record, &encoded, error);
        if (status == SHOAL_OK)
            status = store_apply(self->store, number, buffer_bytes(&encoded), error);
        if (status == SHOAL_OK)
            seen->own = record.after;
    }
    buffer_free(&encoded);
    return status;
}

static shoal_status start_from_copy(standby *self, scene *seen, shoal_error *error)
{
    registry_report(self->namenodes, self->store, "it is fetching the metadata from the DataNodes");
    store_close(&self->store);
    restore_options options = {.folder = self->settings->data_dir,
                               .keys = &self->settings->cluster.server.key.pair,
                               .nodes = seen->members.datanodes,
                               .cluster = seen->members.cluster,
                               .least_batch = seen->floor.number,
                               .stopping = self->stopping};
    shoal_error cause;
    if (restore_latest(&options, &cause) != SHOAL_OK) {
        standby_open(self, NULL);
        return error_set(error, SHOAL_IO, "fetch the metadata from the DataNodes: %s",
                         cause.message);
    }
    shoal_status status = standby_open(self, error);
    if (status == SHOAL_OK && !self->store)
        return error_copy(error, &self->damage);
    if (status == SHOAL_OK)
        log_info("fetched the metadata from the DataNodes, up to batch %" PRIu64,
                 standby_batch_number(self));
    self->is_behind = status == SHOAL_OK;
    return status;
}

static shoal_status follow(standby *self, scene *seen, shoal_error *error)
{
    uint64_t ours = seen->own_members.cluster;
    if (ours && seen->members.cluster && ours != seen->members.cluster)
        return error_set(error, SHOAL_INVALID,
                         "etcd holds the journal of cluster %016" PRIx64 ", and this NameNode's "
                         "metadata is that of %016" PRIx64 ": correct its etcd or data_dir setting",
                         seen->members.cluster, ours);
    if (!self->store || seen->own.number < seen->floor.number)
        return start_from_copy(self, seen, error);
    if (seen->own.number >= seen->head.number)
        return seen->own.number == seen->head.number && seen->own.run == seen->head.run
                   ? SHOAL_OK
                   : refuse_history(seen, error);
    shoal_status status = apply_batches(self, seen, error);
    self->is_behind = status == SHOAL_OK && seen->own.number < seen->head.number;
    return status;
}

/* ---- Bidding --------------------------------------------------------------------------------- */

static bool others_have_metadata(scene *seen)
{
    for (size_t i = 0; i < seen->source.pairs.count; i++) {
        const char *key = seen->source.pairs.items[i].key;
        namenode_record other;
        if (bytes_starts_with(bytes_of(key), bytes_of(LAYOUT_NAMENODES)) &&
            layout_decode(&seen->source, key, &namenode_record_schema, &other, NULL) == SHOAL_OK &&
            other.batch_number > 0)
            return true;
    }
    return false;
}

/* A store that came from a journal may lack that journal's last batches, which another NameNode
 * has. Only the operator can tell which store is the latest. */
static shoal_status may_start_journal(const standby *self, scene *seen, shoal_error *error)
{
    if (!self->store)
        return error_copy(error, &self->damage);
    if (seen->own_is_shared)
        return error_set(error, SHOAL_INVALID,
                         "etcd has no journal, so it was wiped or is another one. This NameNode is "
                         "at batch %" PRIu64 ": start the one with the highest batch once without "
                         "its etcd setting, and then again with it" SEE_THE_DOCS,
                         seen->own.number);
    if (seen->own.number == 0 && others_have_metadata(seen))
        return error_set(error, SHOAL_INVALID,
                         "etcd has no journal, and another NameNode has the metadata to start it");
    return SHOAL_OK;
}

/* With a full disk it could serve only reads, so any other NameNode gets a term's head start. */
static bool gives_way(const standby *self, const scene *seen)
{
    return store_is_short_of_space(self->store) &&
           stillness_ms(self) < seen->leader.after_ms + self->settings->failover.term_ms;
}

static shoal_status place_bid(standby *self, const scene *seen, term **won, shoal_error *error)
{
    self->head = seen->head_revision ? seen->head : seen->own;
    term_bid bid = {.settings = &self->settings->failover,
                    .address = self->settings->cluster.server.advertise,
                    .process = self->process,
                    .pulse_revision = self->pulse_revision,
                    .head_revision = seen->head_revision,
                    .head = self->head,
                    .members = seen->own_members};
    shoal_status status = term_win(&bid, self->link, won, error);
    self->is_behind = status == SHOAL_CHANGED;
    return self->is_behind ? SHOAL_OK : status;
}

shoal_status standby_step(standby *self, term **won, shoal_error *error)
{
    scene seen = {0};
    etcd_begin(&seen.source);
    *won = NULL;
    *self->leader = '\0';
    shoal_status status = self->is_behind ? SHOAL_OK : peek_at_pulse(self, error);
    self->is_behind = false;
    if (status == SHOAL_OK)
        status = read_etcd(self, &seen, error);
    bool is_led = status == SHOAL_OK && watch_leader(self, &seen);
    if (status == SHOAL_OK)
        status = read_store(self, &seen, error);
    if (status == SHOAL_OK)
        status =
            seen.head_revision ? follow(self, &seen, error) : may_start_journal(self, &seen, error);
    if (status == SHOAL_OK && !is_led && !self->is_behind && !gives_way(self, &seen))
        status = place_bid(self, &seen, won, error);
    etcd_end(&seen.source);
    return status;
}
