#include "broker/zeromq/cluster_link.h"

#include "broker/zeromq/reply.h"
#include "client/lib/health/monitor.h"
#include "client/lib/internal.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/net/loop_thread.h"
#include "src/protocol/status.h"

enum {
    ANNOUNCE_EVERY_MS = 1000,
    GOODBYE_WAIT_MS = 500,
    SURVEY_EVERY_MS = 50, /* at most, however many ask */
    SLOW_SURVEY_MS = 500, /* it met a silent node, and so would the next */
};

/* Lives in its request's memory. */
typedef struct asker {
    cluster_link *owner;
    request *origin;
    msgpack_object id;
    int64_t deadline_us;
    bool covered; /* it came before the survey began, so that will show its earlier changes */
    task arrival;
    loop_timer timer;
    TAILQ_ENTRY(asker) link;
} asker;

struct cluster_link {
    shoal *client;
    health_monitor *monitor;
    loop *events;
    loop_thread thread;

    announce_item announcement;
    task first_announcement;
    loop_timer next_announcement;
    bool unheard; /* the latest one failed; belongs to libshoal's thread */

    TAILQ_HEAD(, asker) askers;
    bool surveying; /* `survey` belongs to libshoal's thread until `surveyed` runs */
    buffer survey;  /* the members of the reply */
    int64_t survey_began_us;
    loop_timer next_survey;
    task surveyed;
};

/* ---- Announcing ------------------------------------------------------------------------------ */

static void on_announced(void *context, const void *result, const shoal_error *error)
{
    (void)result;
    cluster_link *self = context;
    if (error && error->status == SHOAL_CANCELLED)
        return;
    if (error && !self->unheard)
        log_warning("the NameNode is not answering, so requests will wait: %s", error->message);
    if (!error && self->unheard)
        log_info("the NameNode is answering");
    self->unheard = error != NULL;
}

static void announce(loop_timer *timer)
{
    cluster_link *self = CONTAINER_OF(timer, cluster_link, next_announcement);
    direct_request call = {.op = &op_announce,
                           .item = &self->announcement,
                           .timeout_ms = ANNOUNCE_EVERY_MS,
                           .wait_for_host = true,
                           .callback = on_announced,
                           .context = self};
    client_send(self->client, &call, NULL); /* if it is refused, the next one will do */
    loop_timer_start(self->events, timer, loop_now_us(self->events) + ANNOUNCE_EVERY_MS * US_PER_MS,
                     announce);
}

static void begin_announcing(task *work)
{
    announce(&CONTAINER_OF(work, cluster_link, first_announcement)->next_announcement);
}

health_monitor *cluster_link_monitor(const cluster_link *self)
{
    return self->monitor;
}

void cluster_link_announce(cluster_link *self)
{
    loop_post(self->events, &self->first_announcement, begin_announcing);
}

static void say_goodbye(cluster_link *self)
{
    loop_timer_stop(self->events, &self->next_announcement);
    self->announcement.leaving = true;
    direct_request call = {
        .op = &op_announce, .item = &self->announcement, .timeout_ms = GOODBYE_WAIT_MS};
    client_send(self->client, &call, NULL);
}

/* ---- Status ---------------------------------------------------------------------------------- */

/* With the survey, unless there is a `failure`. */
static void answer(asker *self, const shoal_error *failure)
{
    static const shoal_error no_room = {SHOAL_BUSY, "earlier replies have not been read"};
    cluster_link *owner = self->owner;
    TAILQ_REMOVE(&owner->askers, self, link);
    loop_timer_stop(owner->events, &self->timer);
    if (!failure && !request_reserve(self->origin, owner->survey.size))
        failure = &no_room;
    if (failure) {
        reply_refuse(self->origin, &self->id, failure);
        return;
    }
    buffer header = {0};
    reply_begin(&header, &self->id, health_report_schema.field_count);
    buffer_append(&header, buffer_bytes(&owner->survey));
    request_reply(self->origin, &header, 0, NULL);
}

static void answer_all(cluster_link *self, const shoal_error *failure)
{
    while (!TAILQ_EMPTY(&self->askers))
        answer(TAILQ_FIRST(&self->askers), failure);
}

static void begin_survey(loop_timer *timer);

static void plan_survey(cluster_link *self)
{
    if (!self->surveying && !TAILQ_EMPTY(&self->askers))
        loop_timer_start(self->events, &self->next_survey,
                         self->survey_began_us + SURVEY_EVERY_MS * US_PER_MS, begin_survey);
}

static void on_surveyed(task *work)
{
    cluster_link *self = CONTAINER_OF(work, cluster_link, surveyed);
    self->surveying = false;
    if (loop_now_us(self->events) - self->survey_began_us > SLOW_SURVEY_MS * US_PER_MS)
        answer_all(self, NULL);
    while (!TAILQ_EMPTY(&self->askers) && TAILQ_FIRST(&self->askers)->covered)
        answer(TAILQ_FIRST(&self->askers), NULL);
    plan_survey(self);
}

static void on_report(void *context, const health_report *report)
{
    cluster_link *self = context;
    self->survey.size = 0;
    wire_put_members(&self->survey, NULL, &health_report_schema, report);
    loop_post(self->events, &self->surveyed, on_surveyed);
}

static void begin_survey(loop_timer *timer)
{
    cluster_link *self = CONTAINER_OF(timer, cluster_link, next_survey);
    asker *each;
    TAILQ_FOREACH (each, &self->askers, link)
        each->covered = true;
    self->survey_began_us = loop_now_us(self->events);
    shoal_error error;
    self->surveying = health_poll(self->monitor, on_report, self, &error) == SHOAL_OK;
    if (!self->surveying)
        answer_all(self, &error);
}

static void on_deadline(loop_timer *timer)
{
    static const shoal_error late = {SHOAL_TIMEOUT, "timed out waiting for the nodes to answer"};
    answer(CONTAINER_OF(timer, asker, timer), &late);
}

static void on_arrival(task *work)
{
    asker *entry = CONTAINER_OF(work, asker, arrival);
    cluster_link *self = entry->owner;
    TAILQ_INSERT_TAIL(&self->askers, entry, link);
    loop_timer_start(self->events, &entry->timer, entry->deadline_us, on_deadline);
    plan_survey(self);
}

void cluster_link_report(cluster_link *self, request *incoming, const msgpack_object *id,
                         int64_t deadline_us)
{
    asker *entry = arena_new(&incoming->memory, sizeof *entry);
    *entry = (asker){.owner = self, .origin = incoming, .id = *id, .deadline_us = deadline_us};
    loop_post(self->events, &entry->arrival, on_arrival);
}

/* ---- Life ------------------------------------------------------------------------------------ */

shoal_status cluster_link_start(shoal *client, const char *name, const char *address,
                                cluster_link **out, shoal_error *error)
{
    cluster_link *self = memory_new(sizeof *self);
    self->client = client;
    self->announcement = (announce_item){.name = bytes_of(name), .address = bytes_of(address)};
    TAILQ_INIT(&self->askers);
    shoal_status status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = loop_thread_start(&self->thread, "cluster-link", self->events, error);
    if (status != SHOAL_OK) {
        loop_destroy(&self->events);
        shoal_close(&client, 0, NULL);
        free(self);
        return status;
    }
    self->monitor = health_monitor_new(client);
    *out = self;
    return SHOAL_OK;
}

void cluster_link_destroy(cluster_link **self)
{
    static const shoal_error stopping = {SHOAL_UNAVAILABLE, "the broker is stopping"};
    cluster_link *ending = *self;
    if (!ending)
        return;
    loop_thread_stop(&ending->thread);
    answer_all(ending, &stopping);
    loop_timer_stop(ending->events, &ending->next_survey);
    if (loop_timer_running(&ending->next_announcement))
        say_goodbye(ending);
    shoal_close(&ending->client, GOODBYE_WAIT_MS, NULL);
    health_monitor_destroy(&ending->monitor);
    loop_drain(ending->events);
    loop_destroy(&ending->events);
    buffer_free(&ending->survey);
    free(ending);
    *self = NULL;
}
