#include "nodes/namenode/failover/term.h"

#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/random.h"
#include "src/base/ticker.h"

#include <stdlib.h>
#include <time.h>

enum {
    PULSES_PER_TERM = 5,
    RETRIES_PER_TERM = 40,
    STARTING_TERMS = 30,
    TRUSTED_PERCENT = 95, /* the rest allows for clocks that run at different rates */
};

struct term {
    int64_t length_us;
    buffer record;
    _Atomic int64_t holds_until_us;
    _Atomic int64_t stuck_at_us;
    atomic_bool ended;
    etcd_link *link;
    ticker pulse;
};

/* Unlike the monotonic clock, this one runs on while the machine is suspended. */
static int64_t elapsed_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * US_PER_S + now.tv_nsec / 1000;
}

void term_end(term *self, const char *reason)
{
    if (!atomic_exchange(&self->ended, true))
        log_warning("this NameNode no longer leads: %s", reason);
}

bool term_holds(void *context)
{
    term *self = context;
    if (elapsed_us() >= self->holds_until_us)
        term_end(self, "etcd has not confirmed it within failover_after");
    return !self->ended;
}

void term_note_progress(term *self)
{
    self->stuck_at_us = elapsed_us() + STUCK_TERMS * self->length_us;
}

void term_fence(const term *self, etcd_transaction *change)
{
    etcd_if_value(change, LAYOUT_LEADER, buffer_bytes(&self->record));
}

/* Adds a pulse to the transaction, runs it, and extends the term if its conditions held. */
static shoal_status run_with_pulse(term *self, etcd_transaction *change, etcd_link *link,
                                   shoal_error *error)
{
    etcd_put(change, LAYOUT_PULSE, bytes_of(""));
    int64_t sent_us = elapsed_us();
    shoal_status status = etcd_run(change, link, error);
    if (status == SHOAL_OK && !change->succeeded)
        status = error_set(error, SHOAL_CHANGED, "etcd names another leader, or none");
    if (status == SHOAL_OK)
        self->holds_until_us = sent_us + self->length_us * TRUSTED_PERCENT / 100;
    etcd_end(change);
    return status;
}

static int64_t beat(void *context)
{
    term *self = context;
    if (term_holds(self) && elapsed_us() >= self->stuck_at_us)
        term_end(self, "its store is not taking changes, so its disk may hang");
    if (self->ended)
        return self->length_us;

    etcd_transaction change;
    etcd_begin(&change);
    term_fence(self, &change);
    shoal_error error;
    shoal_status status = run_with_pulse(self, &change, self->link, &error);
    if (status == SHOAL_CHANGED)
        term_end(self, error.message);
    return self->length_us / (status == SHOAL_OK ? PULSES_PER_TERM : RETRIES_PER_TERM);
}

static shoal_status place_bid(term *self, const term_bid *bid, etcd_link *link, shoal_error *error)
{
    etcd_transaction change;
    etcd_begin(&change);
    etcd_if_revision(&change, LAYOUT_PULSE, bid->pulse_revision);
    etcd_if_revision(&change, LAYOUT_HEAD, bid->head_revision);
    etcd_put(&change, LAYOUT_LEADER, buffer_bytes(&self->record));
    etcd_put(&change, LAYOUT_MEMBERS,
             layout_encode(&change, &members_record_schema, &bid->members));
    if (bid->head_revision == 0) {
        bytes start = layout_encode(&change, &position_schema, &bid->head);
        etcd_put(&change, LAYOUT_HEAD, start);
        etcd_put(&change, LAYOUT_FLOOR, start);
    }
    return run_with_pulse(self, &change, link, error);
}

shoal_status term_win(const term_bid *bid, etcd_link *link, term **out, shoal_error *error)
{
    term *self = memory_new(sizeof *self);
    self->length_us = (int64_t)bid->settings->term_ms * US_PER_MS;
    self->stuck_at_us = elapsed_us() + STARTING_TERMS * self->length_us;
    leader_record record = {random_id(), bid->process, bid->settings->term_ms,
                            bytes_of(bid->address)};
    wire_put(&self->record, NULL, &leader_record_schema, &record);

    shoal_status status = place_bid(self, bid, link, error);
    if (status == SHOAL_OK) {
        self->link = etcd_link_like(link, term_holds, self);
        status = ticker_start(&self->pulse, "pulse", beat, self, error);
    }
    if (status != SHOAL_OK) {
        self->ended = true;
        term_destroy(&self);
    }
    *out = self;
    return status;
}

static void resign(term *self)
{
    etcd_transaction change;
    etcd_begin(&change);
    term_fence(self, &change);
    etcd_delete(&change, LAYOUT_LEADER, NULL);
    etcd_delete(&change, LAYOUT_PULSE, NULL);
    etcd_run(&change, self->link, NULL); /* if it fails, the standbys wait for failover_after */
    etcd_end(&change);
}

void term_destroy(term **self)
{
    term *ending = *self;
    if (!ending)
        return;
    ticker_stop(&ending->pulse);
    if (!ending->ended)
        resign(ending);
    etcd_link_destroy(&ending->link);
    buffer_free(&ending->record);
    free(ending);
    *self = NULL;
}
