/* The ways in which the benchmark can reach a cluster. */
#pragma once

#include "client/cli/bench/load.h"

/* Runs the phase that `work` has begun, with `in_flight` requests at a time. */
typedef shoal_status via_function(shoal *client, load *work, size_t in_flight, load_score *score,
                                  shoal_error *error);

via_function via_client;
via_function via_broker; /* uses `client` only to find a broker */
