/* Replies that take a poll of the whole cluster. Their context is a dashboard. */
#pragma once

#include "broker/http/exchange.h"

http_handler survey_send_status; /* what `shoal status --json` prints */
http_handler survey_send_metrics;
