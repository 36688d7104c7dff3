/* A health report in Prometheus's text format. docs/dashboard.md lists the metrics. */
#pragma once

#include "client/lib/health/report.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A figure that could not be learnt has no sample, rather than a zero. */
void metrics_write(buffer *out, const health_report *report);
