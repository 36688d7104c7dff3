#include "client/cli/status/poller.h"

#include "client/lib/health/monitor.h"
#include "src/base/clock.h"

#include <czmq.h>

#define POLL_EVERY_US US_PER_S

enum { ARENA_BLOCK_BYTES = 16384 };

struct poller {
    zactor_t *actor;
    arena received; /* the caller's thread owns these two, and the actor the rest */

    shoal *client;
    health_monitor *monitor;
    bool polling;
    buffer report; /* waiting to be sent */
};

static void poll_finished(void *context, const health_report *report)
{
    poller *self = context;
    wire_put_named(&self->report, NULL, &health_report_schema, report);
    self->polling = false;
}

static void run_actor(zsock_t *pipe, void *argument)
{
    poller *self = argument;
    zsock_signal(pipe, 0);
    zmq_pollitem_t events[] = {
        {.socket = zsock_resolve(pipe), .events = ZMQ_POLLIN},
        {.fd = shoal_descriptor(self->client), .events = ZMQ_POLLIN},
    };
    /* All that ever comes down the pipe is zactor_destroy()'s word to end. */
    for (int64_t due_us = 0; !(events[0].revents & ZMQ_POLLIN);) {
        int64_t now_us = clock_now_us();
        if (!self->polling && now_us >= due_us) {
            due_us = now_us + POLL_EVERY_US;
            self->polling = health_poll(self->monitor, poll_finished, self, NULL) == SHOAL_OK;
        }
        zmq_poll(events, COUNT_OF(events),
                 self->polling ? -1 : howmany(due_us - now_us, US_PER_MS));
        shoal_run_callbacks(self->client);
        if (self->report.size > 0)
            zsock_send(pipe, "b", self->report.data, self->report.size);
        self->report.size = 0;
    }
}

poller *poller_start(shoal **client)
{
    poller *self = memory_new(sizeof *self);
    self->client = *client;
    *client = NULL;
    self->monitor = health_monitor_new(self->client);
    arena_init(&self->received, ARENA_BLOCK_BYTES);
    zsys_handler_set(NULL); /* or czmq would take over SIGINT and SIGTERM */
    self->actor = memory_require(zactor_new(run_actor, self));
    return self;
}

void poller_stop(poller **self)
{
    poller *ending = *self;
    zactor_destroy(&ending->actor);
    shoal_close(&ending->client, 0, NULL);
    health_monitor_destroy(&ending->monitor);
    buffer_free(&ending->report);
    arena_free(&ending->received);
    free(ending);
    *self = NULL;
}

void *poller_socket(const poller *self)
{
    return zsock_resolve(self->actor);
}

shoal_status poller_receive(poller *self, poller_news *news, shoal_error *error)
{
    zframe_t *frame;
    while (!(frame = zframe_recv(self->actor)))
        if (errno != EINTR)
            return error_system(error, errno, "receive a report");
    arena_clear(&self->received);
    bytes packed = arena_copy(&self->received, bytes_at(zframe_data(frame), zframe_size(frame)));
    zframe_destroy(&frame);

    shoal_status status = wire_parse(packed, &self->received, &news->map, error);
    if (status == SHOAL_OK)
        status = wire_get_named(&news->map, NULL, &health_report_schema, &self->received,
                                &news->report, NULL, error);
    return status;
}
