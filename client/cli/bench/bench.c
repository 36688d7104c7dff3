#include "client/cli/bench/bench.h"

#include "client/cli/bench/via.h"
#include "client/cli/interrupt.h"
#include "client/cli/output.h"
#include "src/base/random.h"
#include "src/base/text.h"
#include "src/config/value.h"

#include <inttypes.h>
#include <stdlib.h>

enum { VIA_CLIENT, VIA_BROKER, VIA_S3 };
enum { SECONDS_MAX = 86400 };

static via_function *const vias[] = {
    [VIA_CLIENT] = via_client, [VIA_BROKER] = via_broker, [VIA_S3] = via_s3};

static const uint64_t in_flight_max_bytes = UINT64_C(4) << 30;

typedef struct {
    uint64_t size_bytes;
    uint64_t in_flight;
    const char *seconds;
    unsigned via;
    const char *endpoint;
    bool keep;
} bench_settings;

/* Takes "5" and "0.5" as well as "90s" and "2m". */
static bool parse_seconds(const char *text, uint64_t *time_ms)
{
    char with_unit[64];
    snprintf(with_unit, sizeof with_unit, "%ss", text);
    return (value_parse_duration(text, time_ms, NULL) == SHOAL_OK ||
            value_parse_duration(with_unit, time_ms, NULL) == SHOAL_OK) &&
           *time_ms > 0 && *time_ms <= SECONDS_MAX * UINT64_C(1000);
}

static void print_score(const invocation *call, const char *phase, const load_score *score)
{
    const bench_settings *settings = call->settings;
    double files_per_s = (double)score->succeeded / score->seconds;
    double mib_per_s = files_per_s * (double)settings->size_bytes / (1 << 20);
    if (call->json)
        output_json(json_pack("{ss sI sI sI sf sf sf sf sf sI}", "phase", phase, "size",
                              (json_int_t)settings->size_bytes, "in_flight",
                              (json_int_t)settings->in_flight, "files",
                              (json_int_t)score->succeeded, "files_per_s", files_per_s, "MiB_per_s",
                              mib_per_s, "p50_ms", score->p50_ms, "p99_ms", score->p99_ms, "max_ms",
                              score->max_ms, "failed", (json_int_t)score->failed));
    else
        printf("%s size=%" PRIu64 " in_flight=%" PRIu64
               " files_per_s=%.*f MiB_per_s=%.1f p50_ms=%.2f p99_ms=%.2f failed=%" PRIu64 "\n",
               phase, settings->size_bytes, settings->in_flight, files_per_s < 100 ? 1 : 0,
               files_per_s, mib_per_s, score->p50_ms, score->p99_ms, score->failed);
    output_flush();
}

static int run_phases(const invocation *call, load *work, uint64_t duration_ms)
{
    const bench_settings *settings = call->settings;
    const via_plan plan = {.client = call->client,
                           .in_flight = settings->in_flight,
                           .config = call->config,
                           .endpoint = settings->endpoint};
    int exit_status = EXIT_SUCCESS;
    for (int writing = 1; writing >= 0 && !interrupted(); writing--) {
        const char *phase = writing ? "write" : "read";
        shoal_error error;
        load_score score;
        load_begin(work, writing, duration_ms);
        if (vias[settings->via](&plan, work, &score, &error) != SHOAL_OK)
            return command_fail(call, &error, NULL);
        print_score(call, phase, &score);
        if (score.failed) {
            error_prefix(&score.first_failure, "the first %s that failed", phase);
            exit_status = command_fail(call, &score.first_failure, NULL);
        }
        if (score.succeeded == 0)
            return EXIT_FAILURE;
    }
    return exit_status;
}

static int run_in(const invocation *call, const char *root, load *work, uint64_t duration_ms)
{
    const bench_settings *settings = call->settings;
    shoal_error error;
    if (shoal_mkdir(call->client, root, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);

    interrupt_catch();
    int exit_status = run_phases(call, work, duration_ms);
    const shoal_request removal = {.op = SHOAL_REMOVE, .path = root, .recursive = true};
    if (settings->keep) {
        fprintf(stderr, "The files are in %s\n", root);
    } else if (shoal_call(call->client, &removal, NULL, &error) != SHOAL_OK) {
        error_prefix(&error, "%s is left behind", root);
        exit_status = command_fail(call, &error, NULL);
    }
    interrupt_pass_on();
    return exit_status;
}

static int run_bench(invocation *call)
{
    const bench_settings *settings = call->settings;
    uint64_t duration_ms;
    uint64_t in_flight_bytes = settings->size_bytes * settings->in_flight;
    if (!parse_seconds(settings->seconds, &duration_ms))
        return command_misused(call, "--seconds: expected a time of up to a day, but found %s",
                               text_quote(bytes_of(settings->seconds)).text);
    if (in_flight_bytes > in_flight_max_bytes)
        return command_misused(call, "--size times --in-flight is %s, but may be at most %s",
                               text_size(in_flight_bytes).text,
                               text_size(in_flight_max_bytes).text);
    if (settings->via == VIA_BROKER && settings->size_bytes > SHOAL_PART_MAX)
        return command_misused(call, "a message to a broker carries at most %s",
                               text_size(SHOAL_PART_MAX).text);
    if (settings->endpoint && settings->via != VIA_S3)
        return command_misused(call, "--endpoint is for --via s3");

    /* We bound what is in flight ourselves, so the library must never say that it is busy. */
    const shoal_settings limits = {.max_requests = (uint32_t)settings->in_flight + 1,
                                   .max_bytes = 2 * in_flight_max_bytes};
    char root[LOAD_ROOT_SIZE];
    snprintf(root, sizeof root, "/bench-%016" PRIx64, random_id());
    shoal_error error;
    load *work;
    if (command_connect(call, &limits, &error) != SHOAL_OK ||
        load_new(root, settings->size_bytes, &work, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);
    int exit_status = run_in(call, root, work, duration_ms);
    load_destroy(&work);
    return exit_status;
}

static const command_option bench_options[] = {
    {.name = "size",
     .type = OPTION_SIZE,
     .offset = offsetof(bench_settings, size_bytes),
     .value = "S",
     .fallback = "4K",
     .max = 1 << 30,
     .help = "the size of each file"},
    {.name = "in-flight",
     .type = OPTION_NUMBER,
     .offset = offsetof(bench_settings, in_flight),
     .value = "N",
     .fallback = "64",
     .min = 1,
     .max = 1 << 16,
     .help = "how many requests at a time"},
    {.name = "seconds",
     .type = OPTION_TEXT,
     .offset = offsetof(bench_settings, seconds),
     .value = "T",
     .fallback = "5",
     .help = "how long each phase lasts"},
    {.name = "via",
     .type = OPTION_CHOICE,
     .offset = offsetof(bench_settings, via),
     .value = "client|broker|s3",
     .fallback = "client",
     .help = "libshoal, a broker's plain protocol, or its S3"},
    {.name = "endpoint",
     .type = OPTION_TEXT,
     .offset = offsetof(bench_settings, endpoint),
     .value = "URL",
     .help = "for S3 (default: the port after a broker's)"},
    {.name = "keep",
     .type = OPTION_FLAG,
     .offset = offsetof(bench_settings, keep),
     .help = "leave the files in the cluster"},
    {0},
};

const command bench_command = {
    .name = "bench",
    .operands = "",
    .summary = "Measure how fast the cluster writes and reads",
    .details = "Writes distinct files of random bytes under scattered names in 100 directories,\n"
               "reads random ones back by path, compares every byte, and removes them.\n"
               "S3 is spoken in plain HTTP, with the keys in $AWS_ACCESS_KEY_ID and\n"
               "$AWS_SECRET_ACCESS_KEY, or else in the s3.env beside the client's config.",
    .example = "shoal bench --size 100K --in-flight 16",
    .options = bench_options,
    .settings_size = sizeof(bench_settings),
    .run = run_bench,
};
