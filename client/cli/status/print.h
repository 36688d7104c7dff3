/* A report on standard output, as text or as JSON. */
#pragma once

#include "client/cli/status/poller.h"

void status_print(const poller_news *news, bool json);
