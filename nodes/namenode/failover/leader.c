#include "nodes/namenode/failover/leader.h"

#include "nodes/namenode/cluster/records.h"
#include "nodes/namenode/failover/etcd_journal.h"
#include "nodes/namenode/failover/trimmer.h"
#include "nodes/namenode/namenode_core.h"
#include "src/base/clock.h"
#include "src/base/log.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { CHORES_PER_TERM = 2 };

struct leader {
    leader_options options;
    int64_t term_us;
    etcd_journal *journal;
    namenode_core *core;
    reactor *reactor;
    route_table without_changes[1 + NAMENODE_CORE_TABLES + 1];

    etcd_link *link;
    trimmer trimmer;
    atomic_bool journal_is_full;
    int64_t chores_due_us;
    buffer members; /* as etcd has them */

    uint64_t stored_batch;
    writer_job probe; /* changes nothing: it shows that a writer with no batches is only idle */
    atomic_bool probe_is_out;
};

/* Checking on arrival is enough, however long we are then frozen: the sender asked before another
 * NameNode could have acknowledged anything, so our answer is one that it could have had. */
static void screen(void *context, request *incoming)
{
    leader *self = context;
    if (!term_holds(self->options.office))
        service_handle(self->options.refusals->everything, incoming);
    else if (self->journal_is_full)
        service_handle(self->without_changes, incoming);
    else
        service_handle(namenode_core_routes(self->core), incoming);
}

static void describe(void *context, arena *memory, cluster_status *status)
{
    leader *self = context;
    registry_describe(self->options.namenodes, store_batch_number(self->options.store), memory,
                      status);
    if (self->journal_is_full && !status->write_problem.data)
        status->write_problem = bytes_of(JOURNAL_IS_FULL);
}

/* So that a NameNode with no metadata can find the copy, even when none leads. */
static void publish_members(leader *self)
{
    etcd_transaction change;
    etcd_begin(&change);
    members_record members = {.format = LAYOUT_FORMAT};
    view *state = store_view(self->options.store);
    shoal_status status =
        records_read_members(state, &change.memory, &members.cluster, &members.datanodes, NULL);
    view_release(&state);
    bytes value = layout_encode(&change, &members_record_schema, &members);
    if (status == SHOAL_OK && !bytes_equal(value, buffer_bytes(&self->members))) {
        term_fence(self->options.office, &change);
        etcd_put(&change, LAYOUT_MEMBERS, value);
        self->members.size = 0;
        if (etcd_run(&change, self->link, NULL) == SHOAL_OK)
            buffer_append(&self->members, value);
    }
    etcd_end(&change);
}

shoal_status leader_start(const leader_options *options, leader **out, shoal_error *error)
{
    const failover_settings *settings = &options->settings->failover;
    leader *self = *out = memory_new(sizeof *self);
    self->options = *options;
    self->term_us = (int64_t)settings->term_ms * US_PER_MS;
    self->link = etcd_link_like(options->link, term_holds, options->office);
    self->trimmer = (trimmer){options->office, self->link, settings->journal_bytes};
    self->journal = etcd_journal_new(options->office, options->link, settings, options->head);
    store_set_outer_journal(options->store, etcd_journal_write, self->journal);

    shoal_status status =
        namenode_core_start(&(namenode_core_options){options->settings, options->store, describe,
                                                     self, options->is_takeover},
                            &self->core, error);
    if (status == SHOAL_OK) {
        self->without_changes[0] = options->refusals->changes;
        memcpy(&self->without_changes[1], namenode_core_routes(self->core),
               NAMENODE_CORE_TABLES * sizeof(route_table));
        publish_members(self); /* a new cluster has only now got its ID */
        status = namenode_core_listen(options->settings, screen, self, &self->reactor, error);
        term_note_progress(options->office);
    }
    if (status != SHOAL_OK)
        leader_stop(out);
    return status;
}

void leader_stop(leader **self)
{
    leader *ending = *self;
    if (!ending)
        return;
    namenode_core_stop(&ending->core, &ending->reactor);
    store_set_outer_journal(ending->options.store, NULL, NULL);
    etcd_journal_destroy(&ending->journal);
    etcd_link_destroy(&ending->link);
    term_destroy(&ending->options.office);
    buffer_free(&ending->members);
    free(ending);
    *self = NULL;
}

static shoal_status apply_probe(writer_job *probe, batch *changes, shoal_error *error)
{
    (void)probe, (void)changes, (void)error;
    return SHOAL_OK;
}

static void end_probe(writer_job *probe, const shoal_error *failure)
{
    (void)failure;
    CONTAINER_OF(probe, leader, probe)->probe_is_out = false;
}

static void watch_store(leader *self)
{
    uint64_t stored = store_batch_number(self->options.store);
    bool has_moved = stored != self->stored_batch;
    self->stored_batch = stored;
    bool is_idle =
        !has_moved && stored >= etcd_journal_batch_number(self->journal) && !self->probe_is_out;
    if (has_moved || is_idle)
        term_note_progress(self->options.office);
    if (is_idle) {
        self->probe = (writer_job){.apply = apply_probe, .done = end_probe};
        self->probe_is_out = true;
        writer_submit(namenode_core_writer(self->core), &self->probe);
    }
}

bool leader_step(leader *self)
{
    watch_store(self);
    registry_report(self->options.namenodes, self->options.store, NULL);
    if (store_is_short_of_space(self->options.store) &&
        registry_has_heir(self->options.namenodes)) {
        log_warning("this NameNode's disk is full, so it hands over to a standby");
        return false;
    }
    if (clock_now_us() >= self->chores_due_us || self->journal_is_full) {
        self->chores_due_us = clock_now_us() + self->term_us / CHORES_PER_TERM;
        publish_members(self);
        trimmer_step(&self->trimmer, cluster_copied_batch(namenode_core_cluster(self->core)),
                     registry_lowest_batch(self->options.namenodes));
        self->journal_is_full = self->trimmer.size_bytes >= self->trimmer.limit_bytes;
    }
    return term_holds(self->options.office);
}
