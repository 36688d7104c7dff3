#include "nodes/namenode/failover/failover.h"

#include "nodes/namenode/failover/leader.h"
#include "nodes/namenode/failover/standby.h"
#include "nodes/namenode/namenode_core.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/random.h"
#include "src/base/text.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>

enum { STEPS_PER_TERM = 10 };

struct failover {
    const namenode_config *settings;
    int64_t term_us;
    ticker thread;
    refusals refusals;
    standby standby;
    reactor *front; /* while it is a standby */
    leader *leader; /* while it is not */
    shoal_status logged_problem;
    char logged_leader[ADDRESS_MAX + 1];
};

static shoal_status listen_as_standby(failover *self, shoal_error *error)
{
    if (self->front)
        return SHOAL_OK;
    return namenode_core_listen(self->settings, service_handle, self->refusals.everything,
                                &self->front, error);
}

/* To the log if it is news, and to clients and the other NameNodes. */
static void tell(failover *self, const shoal_error *problem)
{
    const standby *duty = &self->standby;
    shoal_status kind = problem ? problem->status : SHOAL_OK;
    if (problem && kind != self->logged_problem && !self->thread.stopping)
        log_error("this NameNode cannot lead or follow: %s", problem->message);
    if (!problem && *duty->leader &&
        (kind != self->logged_problem || strcmp(duty->leader, self->logged_leader) != 0))
        log_info("standing by for %s, from batch %" PRIu64, text_quote(bytes_of(duty->leader)).text,
                 standby_batch_number(duty));
    self->logged_problem = kind;
    memcpy(self->logged_leader, duty->leader, sizeof duty->leader);
    refusals_explain(&self->refusals, duty->leader, problem);
    registry_report(duty->namenodes, duty->store, problem ? problem->message : NULL);
}

static shoal_status take_over(failover *self, term *won, shoal_error *error)
{
    const standby *duty = &self->standby;
    log_info("taking the lead at batch %" PRIu64, duty->head.number);
    tell(self, NULL);
    reactor_destroy(&self->front);
    leader_options options = {.settings = self->settings,
                              .store = duty->store,
                              .head = duty->head,
                              .office = won,
                              .link = duty->link,
                              .namenodes = duty->namenodes,
                              .refusals = &self->refusals,
                              .is_takeover = duty->has_seen_a_pulse};
    shoal_status status = leader_start(&options, &self->leader, error);
    if (status != SHOAL_OK)
        listen_as_standby(self, NULL);
    return status;
}

static int64_t take_step(void *context)
{
    failover *self = context;
    int64_t pause_us = self->term_us / STEPS_PER_TERM;
    if (self->leader && leader_step(self->leader))
        return pause_us;
    leader_stop(&self->leader);

    term *won = NULL;
    shoal_error problem;
    shoal_status status = listen_as_standby(self, &problem);
    if (status == SHOAL_OK)
        status = standby_step(&self->standby, &won, &problem);
    if (won)
        status = take_over(self, won, &problem);
    tell(self, status == SHOAL_OK ? NULL : &problem);
    if (status == SHOAL_OK)
        return self->standby.is_behind ? 0 : pause_us;
    /* After a fault of our own, another NameNode gets the first chance. */
    return status == SHOAL_UNAVAILABLE ? pause_us : self->term_us / 2;
}

shoal_status failover_start(const namenode_config *settings, failover **out, shoal_error *error)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(error, SHOAL_IO, "libcurl cannot start");
    failover *self = *out = memory_new(sizeof *self);
    self->settings = settings;
    self->term_us = (int64_t)settings->failover.term_ms * US_PER_MS;
    refusals_init(&self->refusals);
    standby *duty = &self->standby;
    *duty = (standby){.settings = settings,
                      .link = etcd_link_new(&settings->failover, ticker_goes_on, &self->thread),
                      .stopping = &self->thread.stopping,
                      .process = random_id()};

    shoal_status status = standby_open(duty, error);
    if (status == SHOAL_OK)
        status = listen_as_standby(self, error);
    if (status == SHOAL_OK)
        status = registry_start(settings, duty->store, &duty->namenodes, error);
    if (status == SHOAL_OK)
        status = ticker_start(&self->thread, "failover", take_step, self, error);
    if (status != SHOAL_OK)
        failover_stop(out);
    return status;
}

void failover_stop(failover **self)
{
    failover *ending = *self;
    if (!ending)
        return;
    ticker_stop(&ending->thread);
    leader_stop(&ending->leader);
    reactor_destroy(&ending->front);
    registry_destroy(&ending->standby.namenodes);
    if (ending->standby.store)
        log_info("the metadata is at batch %" PRIu64, standby_batch_number(&ending->standby));
    store_close(&ending->standby.store);
    etcd_link_destroy(&ending->standby.link);
    refusals_free(&ending->refusals);
    free(ending);
    *self = NULL;
    curl_global_cleanup();
}
