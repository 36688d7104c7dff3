/* What the HTTP port serves: the dashboard under /_shoal, and S3 everywhere else. */
#pragma once

#include "broker/http/server.h"
#include "broker/s3/service.h"
#include "client/lib/health/monitor.h"

typedef struct web web;

/* Supplies the handler that `options` lacks. `s3` and `monitor` must outlast it. */
shoal_status web_start(const http_server_options *options, const s3_settings *s3,
                       health_monitor *monitor, web **out, shoal_error *error);

void web_destroy(web **self);
