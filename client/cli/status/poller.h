/* A czmq actor that polls the cluster's health every second, and passes on each report. */
#pragma once

#include "client/lib/health/report.h"

typedef struct poller poller;

/* A report, both as the map that the broker would send and decoded from that. */
typedef struct {
    msgpack_object map;
    health_report report;
} poller_news;

/* Takes `*client`, which was opened with `caller_runs_callbacks`, and clears the pointer. */
poller *poller_start(shoal **client);

/* Returns at once, even in the middle of a poll. Closes the client and clears the pointer. */
void poller_stop(poller **self);

/* A ZeroMQ socket that is readable when poller_receive() would not wait. */
void *poller_socket(const poller *self);

/* Waits for the next report, which lasts until the one after is received. */
shoal_status poller_receive(poller *self, poller_news *news, shoal_error *error);
