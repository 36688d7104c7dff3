/*
 * Works on a set of numbered files that outlives the program, where `shoal bench` works for a time
 * on files of its own. The cluster is $SHOAL_CONFIG's. Prints its rate as JSON.
 *
 *     put       stores COUNT files, numbered from N
 *     get       reads COUNT random ones of the first N, and compares their bytes
 *     stat      looks up as many
 *     decimate  removes nine in every ten of the COUNT files from N
 */
#include "src/base/clock.h"
#include "src/base/memory.h"
#include "src/base/random.h"
#include "tests/bench/tool.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { NOISE_BYTES = 1 << 22, TIMEOUT_MS = 120000 };

static const struct {
    const char *name;
    shoal_op op;
} actions[] = {
    {"put", SHOAL_PUT}, {"get", SHOAL_GET}, {"stat", SHOAL_STAT}, {"decimate", SHOAL_REMOVE}};

typedef struct {
    shoal *client;
    shoal_op op;
    const char *root;
    uint64_t directories;
    size_t size_bytes;
    uint64_t n;
    uint64_t count;
    uint8_t *noise;
    atomic_uint_fast64_t taken;
    sem_t lane_ended;
} job;

typedef struct {
    job *work;
    prng choice;
    bytes contents;
} lane;

static shoal_callback completed;

static bool choose_file(lane *self, uint64_t *file)
{
    job *work = self->work;
    bool at_random = work->op == SHOAL_GET || work->op == SHOAL_STAT;
    for (uint64_t turn; (turn = work->taken++) < work->count;) {
        *file = at_random ? prng_below(&self->choice, work->n) : work->n + turn;
        if (work->op != SHOAL_REMOVE || *file % 10 != 0)
            return true;
    }
    return false;
}

static void advance(lane *self)
{
    job *work = self->work;
    uint64_t file;
    if (!choose_file(self, &file)) {
        sem_post(&work->lane_ended);
        return;
    }
    /* An odd multiplier scatters the names, and never gives two files the same one. */
    uint32_t scattered = (uint32_t)file * 0x9e3779b1U;
    char path[SHOAL_PATH_MAX];
    snprintf(path, sizeof path, "%s/d%02" PRIu64 "/%08" PRIx32 ".bin", work->root,
             file % work->directories, scattered);
    self->contents = bytes_at(work->noise + scattered % NOISE_BYTES, work->size_bytes);

    shoal_request request = {.op = work->op, .path = path, .callback = completed, .context = self};
    if (work->op == SHOAL_PUT) {
        request.data = self->contents.data;
        request.size = self->contents.size;
        request.lend = true;
    }
    shoal_error error;
    tool_require(shoal_submit(work->client, &request, NULL, &error), &error);
}

static void completed(void *context, const shoal_result *result)
{
    lane *self = context;
    if (result->status != SHOAL_OK)
        errx(EXIT_FAILURE, "%s", result->message);
    if (self->work->op == SHOAL_GET &&
        !bytes_equal(bytes_at(result->data, result->size), self->contents))
        errx(EXIT_FAILURE, "a read gave other bytes than were written");
    advance(self);
}

static double run_lanes(job *work, size_t count)
{
    lane *lanes = memory_new(count * sizeof *lanes);
    sem_init(&work->lane_ended, 0, 0);
    int64_t began_us = clock_now_us();
    for (size_t i = 0; i < count; i++) {
        lanes[i] = (lane){.work = work, .choice.state = random_id()};
        advance(&lanes[i]);
    }
    for (size_t i = 0; i < count; i++)
        TEMP_FAILURE_RETRY(sem_wait(&work->lane_ended));
    free(lanes);
    return (double)(clock_now_us() - began_us) / US_PER_S;
}

static shoal_op op_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(name, actions[i].name) == 0)
            return actions[i].op;
    }
    errx(EXIT_FAILURE, "the action is one of put, get, stat and decimate");
}

int main(int argc, char **argv)
{
    if (argc != 8)
        errx(EXIT_FAILURE, "usage: numbered_load ACTION ROOT DIRECTORIES SIZE IN_FLIGHT N COUNT");
    job work = {.op = op_named(argv[1]),
                .root = argv[2],
                .directories = tool_number(argv[3], 1, UINT32_MAX),
                .size_bytes = tool_number(argv[4], 0, SHOAL_PART_MAX),
                .count = tool_number(argv[7], 1, INT32_MAX)};
    work.n = tool_number(argv[6], work.op == SHOAL_GET || work.op == SHOAL_STAT, INT32_MAX);
    uint32_t in_flight = (uint32_t)tool_number(argv[5], 1, 1 << 16);

    /* The same noise in every run, so that one run can check what another stored. */
    work.noise = memory_new(NOISE_BYTES + work.size_bytes);
    prng_fill(&(prng){.state = 1}, work.noise, NOISE_BYTES + work.size_bytes);

    const shoal_settings settings = {.timeout_ms = TIMEOUT_MS,
                                     .max_requests = in_flight + 1,
                                     .max_bytes = 2 * (in_flight + 1) * MAX(work.size_bytes, 4096)};
    shoal_error error;
    tool_require(shoal_open(&work.client, &settings, &error), &error);
    printf("{\"files_per_s\": %.2f}\n", (double)work.count / run_lanes(&work, in_flight));
    shoal_close(&work.client, 0, NULL);
    free(work.noise);
    return EXIT_SUCCESS;
}
