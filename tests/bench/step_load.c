/*
 * Takes a list of steps through libshoal, and checks each result. interfaces.py writes the list,
 * and says what a step means. The cluster is $SHOAL_CONFIG's.
 *
 * Once it has connected it prints a line, and waits for the end of its input, so that many can
 * start together. Then it prints when it began and when it ended, in microseconds.
 */
#include "src/base/clock.h"
#include "src/base/memory.h"
#include "tests/bench/tool.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

typedef struct job job;

typedef struct {
    job *work;
    shoal_request request;
    bytes contents;
    size_t size;
    size_t listed;
} step;

struct job {
    shoal *client;
    step *steps;
    size_t count;
    atomic_size_t taken;
    sem_t lane_ended;
};

static const struct {
    const char *name;
    shoal_request request;
} actions[] = {
    {"put", {.op = SHOAL_PUT, .lend = true}},
    {"overwrite", {.op = SHOAL_PUT, .lend = true, .overwrite = true}},
    {"get", {.op = SHOAL_GET}},
    {"range", {.op = SHOAL_GET, .length = 1}},
    {"stat", {.op = SHOAL_STAT}},
    {"list", {.op = SHOAL_LIST, .recursive = true}},
    {"rename", {.op = SHOAL_RENAME}},
    {"remove", {.op = SHOAL_REMOVE}},
};

/* ---- Reading the list ------------------------------------------------------------------------ */

static bytes map_file(const char *path)
{
    struct stat about;
    int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &about) != 0)
        err(EXIT_FAILURE, "%s", path);
    void *data = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    if (data == MAP_FAILED)
        err(EXIT_FAILURE, "%s", path);
    return bytes_at(data, (size_t)about.st_size);
}

static shoal_request request_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(name, actions[i].name) == 0)
            return actions[i].request;
    }
    errx(EXIT_FAILURE, "%s is not an action", name);
}

static char *next_word(char **line)
{
    char *word = strsep(line, " ");
    if (!word)
        errx(EXIT_FAILURE, "a step lacks a field");
    return word;
}

/* ACTION PATH SIZE NOISE_AT OFFSET TO. The step points into `line`. */
static step parse_step(char *line, bytes noise)
{
    step made = {.request = request_named(next_word(&line))};
    shoal_request *request = &made.request;
    request->path = next_word(&line);
    made.size = tool_number(next_word(&line), 0, noise.size);
    size_t noise_at = tool_number(next_word(&line), 0, noise.size - made.size);
    made.contents = bytes_slice(noise, noise_at, made.size);
    request->offset = tool_number(next_word(&line), 0, INT64_MAX);
    request->length *= made.size;
    if (request->op == SHOAL_RENAME)
        request->to = next_word(&line);
    if (request->op == SHOAL_PUT) {
        request->data = made.contents.data;
        request->size = made.size;
    }
    return made;
}

static void parse_steps(job *work, char *text, bytes noise)
{
    size_t lines = 1;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        lines++;
    work->steps = memory_new(lines * sizeof(step));
    for (char *line; (line = strsep(&text, "\n")) && *line; work->count++) {
        work->steps[work->count] = parse_step(line, noise);
        work->steps[work->count].work = work;
    }
}

/* ---- Taking the steps ------------------------------------------------------------------------ */

/* Whether the step is over. If not, its request now asks for the page that `result` points to. */
static bool check(step *self, const shoal_result *result)
{
    shoal_op op = self->request.op;
    if (result->status != SHOAL_OK)
        errx(EXIT_FAILURE, "%s", result->message);
    self->listed += result->entry_count;
    self->request.after = result->next;
    if (result->next)
        return false;
    if ((op == SHOAL_GET && !bytes_equal(bytes_at(result->data, result->size), self->contents)) ||
        (op == SHOAL_STAT && result->info.size != self->size) ||
        (op == SHOAL_LIST && self->listed != self->size))
        errx(EXIT_FAILURE, "%s is not as it was written", self->request.path);
    return true;
}

static void run_blocking(job *work)
{
    shoal_result *previous = NULL;
    for (size_t i = 0; i < work->count; i += check(&work->steps[i], previous)) {
        shoal_result *result;
        shoal_error error;
        tool_require(shoal_call(work->client, &work->steps[i].request, &result, &error), &error);
        shoal_result_free(&previous);
        previous = result;
    }
    shoal_result_free(&previous);
}

static shoal_callback completed;

static void submit(step *self)
{
    shoal_error error;
    self->request.callback = completed;
    self->request.context = self;
    tool_require(shoal_submit(self->work->client, &self->request, NULL, &error), &error);
}

static void advance(job *work)
{
    size_t turn = work->taken++;
    if (turn < work->count)
        submit(&work->steps[turn]);
    else
        sem_post(&work->lane_ended);
}

static void completed(void *context, const shoal_result *result)
{
    step *self = context;
    if (check(self, result))
        advance(self->work);
    else
        submit(self);
}

static void run_asynchronous(job *work, size_t in_flight)
{
    sem_init(&work->lane_ended, 0, 0);
    for (size_t i = 0; i < in_flight; i++)
        advance(work);
    for (size_t i = 0; i < in_flight; i++)
        TEMP_FAILURE_RETRY(sem_wait(&work->lane_ended));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(EXIT_FAILURE, "usage: step_load NOISE STEPS IN_FLIGHT (0 for blocking calls)");
    size_t in_flight = tool_number(argv[3], 0, 1024);
    char *text = memory_text(map_file(argv[2]));
    job work = {0};
    parse_steps(&work, text, map_file(argv[1]));

    shoal_error error;
    /* What is in flight is bounded here, so the library must never say that it is busy. */
    tool_require(shoal_open(&work.client, &(shoal_settings){.max_bytes = 1 << 30}, &error), &error);
    tool_require(shoal_stat(work.client, "/", NULL, &error), &error);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;

    int64_t began_us = clock_now_us();
    if (in_flight)
        run_asynchronous(&work, in_flight);
    else
        run_blocking(&work);
    printf("%" PRId64 " %" PRId64 "\n", began_us, clock_now_us());

    shoal_close(&work.client, 0, NULL);
    free(work.steps);
    free(text);
    return EXIT_SUCCESS;
}
