#include "nodes/namenode/mirror/recover.h"

#include "nodes/namenode/cluster/records.h"
#include "nodes/namenode/mirror/discovery.h"
#include "nodes/namenode/mirror/sources.h"
#include "nodes/namenode/store_copy.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/text.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

/* A DataNode dials at least twice a second. */
#define DISCOVERY_MIN_US US_PER_S
#define DISCOVERY_MAX_US (5 * US_PER_S)
#define SURVEY_EVERY_US (250 * US_PER_MS)

enum { LAG_MAX_MS = 1000 }; /* between copies that are both up to date */

typedef struct {
    const recover_options *options;
    discovery *listener;
    sources *sources;

    /* From the latest survey. */
    arena memory;
    discovered_list callers;
    bool *whole; /* for each: it has listed all of its disks */
    source_list copies;
} recovery;

static short_text moment_of(const source *copy)
{
    short_text moment = {"an unknown time"};
    time_t seconds = (time_t)(copy->last.state.moment_ms / 1000);
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        (void)strftime(moment.text, sizeof moment.text, "%F %T UTC", &parts);
    return moment;
}

static const discovered_node *caller_at(const recovery *self, bytes address)
{
    for (size_t i = 0; i < self->callers.count; i++)
        if (bytes_equal(self->callers.items[i].peer.address, address))
            return &self->callers.items[i];
    return NULL;
}

static short_text holder_of(const recovery *self, const source *copy)
{
    return text_quote(caller_at(self, copy->node.address)->name);
}

/* ---- Finding the copies ---------------------------------------------------------------------- */

static void survey(recovery *self)
{
    arena_clear(&self->memory);
    self->callers = discovery_take(self->listener, &self->memory);
    size_t count = self->callers.count;
    peer *peers = arena_new(&self->memory, (count + 1) * sizeof *peers);
    for (size_t i = 0; i < count; i++)
        peers[i] = self->callers.items[i].peer;
    self->whole = arena_new(&self->memory, count + 1);
    self->copies = sources_survey(self->sources, (peer_list){peers, count}, self->whole);
}

/* How many of the DataNodes that the latest copy knows of may have one that we have not seen. */
static size_t unheard_count(const recovery *self)
{
    size_t unheard = MAX(self->copies.items[0].last.state.datanodes, self->callers.count);
    for (size_t i = 0; i < self->callers.count; i++)
        unheard -= self->whole[i];
    return unheard;
}

static void gather(recovery *self)
{
    int64_t started_us = clock_now_us();
    usleep(DISCOVERY_MIN_US);
    for (survey(self); self->copies.count == 0 || unheard_count(self) > 0; survey(self)) {
        if (clock_now_us() - started_us >= DISCOVERY_MAX_US)
            return;
        usleep(SURVEY_EVERY_US);
    }
}

static shoal_status judge_survey(const recovery *self, shoal_error *error)
{
    const cluster_settings *settings = self->options->settings;
    const discovered_node *callers = self->callers.items;
    if (self->callers.count == 0)
        return error_set(error, SHOAL_UNAVAILABLE,
                         "no DataNode with data has called %s: start them, with that address as "
                         "their namenode setting",
                         settings->server.advertise);
    for (size_t i = 1; i < self->callers.count; i++)
        if (callers[i].seen.cluster != callers[0].seen.cluster)
            return error_set(error, SHOAL_INVALID,
                             "DataNodes %s and %s belong to different clusters: stop the stranger",
                             text_quote(callers[0].name).text, text_quote(callers[i].name).text);
    if (self->copies.count == 0)
        return error_set(error, SHOAL_NOT_FOUND,
                         "none of the DataNodes that called (%zu) can give a copy of it: start the "
                         "others, and check that their disks are mounted and that they can be "
                         "reached from here",
                         self->callers.count);
    /* Fewer cannot have been the only ones with a batch that counted as copied. */
    if (unheard_count(self) >= settings->min_replicas && !self->options->accept_stale)
        return error_set(error, SHOAL_UNAVAILABLE,
                         "the latest copy so far is from %s, but DataNodes that are down or lack a "
                         "disk (%zu) may have a much newer one: start them, or if they are lost "
                         "for good, add --accept-stale",
                         moment_of(&self->copies.items[0]).text, unheard_count(self));
    return SHOAL_OK;
}

static bool has_heard_of_more(const discovered_node *witness, history_mark copied)
{
    uint64_t recoveries = epoch_recoveries(witness->seen.epoch);
    if (recoveries != epoch_recoveries(copied.epoch))
        return recoveries > epoch_recoveries(copied.epoch);
    return witness->seen.batch > copied.batch;
}

static bool is_among(peer_list members, bytes address)
{
    for (size_t i = 0; i < members.count; i++)
        if (bytes_equal(members.items[i].address, address))
            return true;
    return false;
}

/* A copy from before the cluster grew cannot say how many DataNodes there are to wait for. */
static shoal_status judge_members(const recovery *self, const source *from, peer_list members,
                                  shoal_error *error)
{
    for (size_t i = 0; i < self->callers.count && !self->options->accept_stale; i++) {
        const discovered_node *witness = &self->callers.items[i];
        if (!is_among(members, witness->peer.address) &&
            has_heard_of_more(witness, from->last.state.through))
            return error_set(error, SHOAL_UNAVAILABLE,
                             "the latest copy so far is from %s, before DataNode %s joined or "
                             "moved, so others may have a much newer one: start them, or if there "
                             "are none, add --accept-stale",
                             moment_of(from).text, text_quote(witness->name).text);
    }
    return SHOAL_OK;
}

/* ---- Saying what was recovered --------------------------------------------------------------- */

static void report_absentees(const recovery *self, peer_list members)
{
    for (size_t i = 0; i < members.count; i++) {
        const discovered_node *found = caller_at(self, members.items[i].address);
        if (!found || !self->whole[found - self->callers.items])
            fprintf(self->options->report,
                    "Warning: the DataNode at %s %s, and may have a newer copy.\n",
                    text_quote(members.items[i].address).text,
                    found ? "has not listed all of its disks" : "did not answer");
    }
}

static void report_later_changes(const recovery *self, history_mark recovered)
{
    for (size_t i = 0; i < self->callers.count; i++) {
        const discovered_node *witness = &self->callers.items[i];
        if (!has_heard_of_more(witness, recovered))
            continue;
        fprintf(self->options->report,
                "Warning: DataNode %s had heard of later changes (batch %" PRIu64
                "), which are lost.\n",
                text_quote(witness->name).text, witness->seen.batch);
        return;
    }
}

static void report(const recovery *self, const source *from, peer_list members)
{
    history_mark through = from->last.state.through;
    FILE *out = self->options->report;
    fprintf(out, "Recovered the metadata up to %s (batch %" PRIu64 "), from DataNode %s.\n",
            moment_of(from).text, through.batch, holder_of(self, from).text);
    report_absentees(self, members);
    report_later_changes(self, through);
    fprintf(out, "Start the NameNode as usual. No bytes are deleted until you run "
                 "`shoal reclaim resume`.\n");
}

/* ---- Restoring ------------------------------------------------------------------------------- */

static uint64_t recoveries_so_far(const recovery *self)
{
    uint64_t most = epoch_recoveries(self->copies.items[0].last.state.through.epoch);
    for (size_t i = 0; i < self->callers.count; i++)
        most = MAX(most, epoch_recoveries(self->callers.items[i].seen.epoch));
    return most;
}

static shoal_status finish(recovery *self, const source *from, store *target, shoal_error *error)
{
    uint64_t cluster_id;
    peer_list members;
    batch *amendments = batch_new(target);
    shoal_status status =
        records_read_members(batch_view(amendments), &self->memory, &cluster_id, &members, error);
    if (status == SHOAL_OK)
        status = judge_members(self, from, members, error);
    if (status == SHOAL_OK)
        status = records_note_recovery(amendments, recoveries_so_far(self) + 1, error);
    if (status == SHOAL_OK)
        status = store_finish_restore(target, from->last.state.through.batch, amendments, error);
    batch_destroy(&amendments);
    if (status == SHOAL_OK)
        report(self, from, members);
    return status;
}

static bool is_much_older(const source *copy, const source *latest)
{
    const mirror_state *first = &copy->last.state;
    const mirror_state *second = &latest->last.state;
    return epoch_recoveries(first->through.epoch) < epoch_recoveries(second->through.epoch) ||
           (first->through.batch < second->through.batch &&
            first->moment_ms < second->moment_ms - LAG_MAX_MS);
}

static shoal_status restore_best(recovery *self, shoal_error *error)
{
    const source latest = self->copies.items[0];
    for (; self->copies.count > 0; self->copies = sources_pass_over(self->sources)) {
        const source *from = self->copies.items;
        if (is_much_older(from, &latest) && !self->options->accept_stale)
            return error_set(error, SHOAL_CORRUPT,
                             "the copy from %s cannot be used, and the next is from %s: to settle "
                             "for that, add --accept-stale",
                             moment_of(&latest).text, moment_of(from).text);
        store *target;
        shoal_status status =
            sources_load(self->sources, from, self->options->data_dir, &target, error);
        bool try_another = target && status != SHOAL_OK && status != SHOAL_NO_SPACE;
        if (status == SHOAL_OK) {
            status = finish(self, from, target, error);
            try_another = status == SHOAL_CORRUPT;
        }
        store_close(&target);
        if (!try_another)
            return status;
        log_warning("the copy on DataNode %s cannot be used: %s", holder_of(self, from).text,
                    error->message);
    }
    return error_wrap(error, SHOAL_CORRUPT, "no copy can be used");
}

shoal_status recover_metadata(const recover_options *options, shoal_error *error)
{
    const server_settings *server = &options->settings->server;
    recovery self = {options};
    arena_init(&self.memory, 4096);
    shoal_status status = store_check_vacant(options->data_dir, error);
    if (status == SHOAL_OK)
        status = discovery_start(server, &self.listener, error);
    if (status == SHOAL_OK)
        status = sources_new(&server->key.pair, NULL, &self.sources, error);
    if (status == SHOAL_OK) {
        log_info("waiting for the DataNodes to call %s", server->advertise);
        gather(&self);
        status = judge_survey(&self, error);
    }
    if (status == SHOAL_OK)
        status = restore_best(&self, error);
    sources_destroy(&self.sources);
    discovery_stop(&self.listener);
    arena_free(&self.memory);
    return status;
}
