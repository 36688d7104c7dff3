/*
 * The load of `shoal bench`, for any store that takes PUT and GET on a loopback port. It writes
 * under /bench. With `s3` that is a bucket, which must exist, and requests are signed with the keys
 * in the environment. Prints a line of JSON for each phase.
 */
#include "client/cli/bench/http_lanes.h"
#include "src/base/random.h"
#include "tests/bench/tool.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SILENCE_MAX_MS = 60000 };

static void run_phase(http_lanes *lanes, load *work, bool writing, uint64_t duration_ms)
{
    const char *phase = writing ? "write" : "read";
    load_score score;
    shoal_error error;
    load_begin(work, writing, duration_ms);
    tool_require(http_lanes_run(lanes, work, &score, &error), &error);
    if (score.failed || !score.succeeded)
        errx(EXIT_FAILURE, "%" PRIu64 " %ss succeeded and %" PRIu64 " failed: %s", score.succeeded,
             phase, score.failed, score.first_failure.message);
    printf("{\"phase\": \"%s\", \"files\": %" PRIu64 ", \"files_per_s\": %.2f}\n", phase,
           score.succeeded, (double)score.succeeded / score.seconds);
}

static s3_key_pair keys_for(const char *protocol)
{
    if (strcmp(protocol, "http") == 0)
        return (s3_key_pair){0};
    const s3_key_pair keys = {getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY")};
    if (strcmp(protocol, "s3") != 0 || !keys.access_key || !keys.secret)
        errx(EXIT_FAILURE, "the protocol is http, or s3 with a key pair in the environment");
    return keys;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        errx(EXIT_FAILURE, "usage: http_load http|s3 PORT SIZE IN_FLIGHT MILLISECONDS");
    char server[32];
    snprintf(server, sizeof server, "127.0.0.1:%" PRIu64, tool_number(argv[2], 1, UINT16_MAX));
    const http_plan plan = {.server = server,
                            .keys = keys_for(argv[1]),
                            .lane_count = tool_number(argv[4], 1, 1 << 16),
                            .silence_max_ms = SILENCE_MAX_MS};
    uint64_t duration_ms = tool_number(argv[5], 1, UINT32_MAX);

    char root[LOAD_ROOT_SIZE];
    snprintf(root, sizeof root, "/bench/%016" PRIx64, random_id());
    shoal_error error;
    load *work;
    http_lanes *lanes;
    tool_require(load_new(root, tool_number(argv[3], 0, 1 << 30), &work, &error), &error);
    tool_require(http_lanes_open(&plan, &lanes, &error), &error);
    run_phase(lanes, work, true, duration_ms);
    run_phase(lanes, work, false, duration_ms);
    http_lanes_close(&lanes);
    load_destroy(&work);
    return EXIT_SUCCESS;
}
