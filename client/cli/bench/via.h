/* The ways in which the benchmark can reach a cluster. */
#pragma once

#include "client/cli/bench/load.h"
#include "src/net/keys.h"

typedef struct {
    shoal *client;
    size_t in_flight;
    const char *config;   /* the client's file, if the user named it */
    const char *endpoint; /* for S3, if the user named it */
} via_plan;

/* Runs the phase that `work` has begun. */
typedef shoal_status via_function(const via_plan *plan, load *work, load_score *score,
                                  shoal_error *error);

via_function via_client;
via_function via_broker; /* these two use the client only to find a broker */
via_function via_s3;

/* Finds a broker that is up. The caller frees `*where`, which is "host:port". */
shoal_status via_find_broker(shoal *client, char **where, public_key *key, shoal_error *error);
