/*
 * All that is under /_shoal/: the page, what it asks for, and the metrics. Only an admin's key
 * pair opens any of it, and none of it changes the cluster.
 */
#pragma once

#include "broker/http/exchange.h"
#include "broker/s3/keys.h"
#include "client/lib/health/monitor.h"

/* Both must outlast the exchanges. */
typedef struct {
    health_monitor *monitor;
    s3_keys *keys;
} dashboard;

/* Its context is a dashboard. Several threads may run it at once. */
http_handler dashboard_handle;
