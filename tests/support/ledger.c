#include "tests/support/ledger.h"

#include "src/base/clock.h"
#include "src/base/thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FOLDERS = 8 };

typedef struct {
    bool present;
    content content;
} file_state;

/* A change that may have been applied, or may yet be. */
typedef struct doubt {
    file_state state;
    const shoal *client;
    struct doubt *next;
} doubt;

typedef struct {
    ledger *owner;
    file_state known;
    doubt *doubts;

    /* The request in flight, if `id` is not 0. */
    shoal_id id;
    shoal_op op;
    file_state wanted;
    const shoal *client;
    int64_t started_us;
} account;

struct ledger {
    testbed *bed;
    pthread_mutex_t mutex;
    pthread_cond_t completed;
    prng random;
    size_t in_flight;
    bool verifying;
    ledger_tally tally;
    shoal_error broken; /* the first promise that was broken */
    size_t size;
    account accounts[];
};

/* ---- Judging --------------------------------------------------------------------------------- */

static ledger_name path_of(const account *file)
{
    return ledger_path((size_t)(file - file->owner->accounts));
}

static void note_broken(account *file, const char *promise)
{
    if (file->owner->broken.status == SHOAL_OK)
        error_format(&file->owner->broken, SHOAL_IO,
                     "%s: %s (the ledger has it %s, with %zu bytes)", path_of(file).text, promise,
                     file->known.present ? "present" : "absent", file->known.content.size);
}

/* A client's change is ordered after its own earlier ones, but not after another client's. NULL
 * drops them all. */
static void drop_doubts(account *file, const shoal *client)
{
    for (doubt **link = &file->doubts; *link;) {
        doubt *current = *link;
        if (client && current->client != client) {
            link = &current->next;
        } else {
            *link = current->next;
            free(current);
        }
    }
}

static bool state_fits(const file_state *state, const shoal_result *result)
{
    if (result->status == SHOAL_NOT_FOUND)
        return !state->present;
    return state->present && content_matches(state->content, bytes_at(result->data, result->size));
}

static const file_state *find_state(const account *file, const shoal_result *result)
{
    if (state_fits(&file->known, result))
        return &file->known;
    for (const doubt *each = file->doubts; each; each = each->next) {
        if (state_fits(&each->state, result))
            return &each->state;
    }
    return NULL;
}

static void judge_read(account *file, const shoal_result *result)
{
    file->owner->tally.reads++;
    const file_state *found = find_state(file, result);
    if (!found) {
        note_broken(file, result->status == SHOAL_OK
                              ? "a read gave bytes that are not those of the current version"
                              : "an acknowledged file is not found");
    } else if (file->owner->verifying) {
        file->known = *found;
        drop_doubts(file, NULL);
    }
}

static void judge_change(account *file, const shoal_result *result)
{
    file->owner->tally.changes++;
    if (result->status == SHOAL_NOT_FOUND && !find_state(file, result))
        note_broken(file, "a remove did not find an acknowledged file");
    if (result->status == SHOAL_OK && !file->wanted.present && !file->known.present &&
        !file->doubts)
        note_broken(file, "a remove found a file that was gone");
    file->known = file->wanted;
    drop_doubts(file, file->client);
}

static void judge_failure(account *file, const shoal_result *result)
{
    ledger_tally *tally = &file->owner->tally;
    if (result->status > SHOAL_IO) {
        note_broken(file, "a request ended with a code that is not public");
        return;
    }
    if (tally->failures++ == 0)
        error_format(&tally->first_failure, result->status, "%s: %s", path_of(file).text,
                     result->message);
    tally->by_status[result->status]++;
    if (result->status == SHOAL_UNKNOWN_OUTCOME && file->op != SHOAL_GET) {
        doubt *fresh = memory_new(sizeof *fresh);
        *fresh = (doubt){file->wanted, file->client, file->doubts};
        file->doubts = fresh;
    }
}

static void judge(account *file, const shoal_result *result)
{
    ledger_tally *tally = &file->owner->tally;
    int64_t took_us = clock_now_us() - file->started_us;
    tally->slowest_us = MAX(tally->slowest_us, took_us);
    bool answered =
        result->status == SHOAL_OK || (result->status == SHOAL_NOT_FOUND && file->op != SHOAL_PUT);
    if (!answered)
        judge_failure(file, result);
    else if (file->op == SHOAL_GET)
        judge_read(file, result);
    else
        judge_change(file, result);
}

static void on_result(void *context, const shoal_result *result)
{
    account *file = context;
    ledger *self = file->owner;
    pthread_mutex_lock(&self->mutex);
    if (result->id == file->id) {
        judge(file, result);
        file->id = 0;
        self->in_flight--;
        pthread_cond_broadcast(&self->completed);
    } else {
        note_broken(file, "a callback ran for a request that was not in flight");
    }
    pthread_mutex_unlock(&self->mutex);
}

/* ---- Submitting ------------------------------------------------------------------------------ */

/* With the mutex held, so that the callback cannot run before `id` is set. */
static shoal_status try_submit(account *file, shoal *client, const shoal_request *request,
                               file_state wanted)
{
    shoal_error error;
    shoal_status status = shoal_submit(client, request, &file->id, &error);
    if (status == SHOAL_OK) {
        file->op = request->op;
        file->wanted = wanted;
        file->client = client;
        file->started_us = clock_now_us();
        file->owner->in_flight++;
    } else if (status != SHOAL_BUSY) {
        note_broken(file, error.message);
    }
    return status;
}

static void submit(account *file, shoal *client, shoal_request request, file_state wanted)
{
    ledger *self = file->owner;
    ledger_name path = path_of(file);
    request.path = path.text;
    request.callback = on_result;
    request.context = file;
    int64_t deadline_us = clock_now_us() + TEST_PATIENCE_MS * US_PER_MS;
    pthread_mutex_lock(&self->mutex);
    while (file->id != 0 || try_submit(file, client, &request, wanted) == SHOAL_BUSY) {
        if (!thread_wait_until(&self->completed, &self->mutex, deadline_us)) {
            note_broken(file, "an earlier request never completed");
            break;
        }
    }
    pthread_mutex_unlock(&self->mutex);
}

void ledger_put(ledger *self, shoal *client, size_t file, size_t size)
{
    pthread_mutex_lock(&self->mutex);
    file_state wanted = {.present = true, .content = {prng_next(&self->random), size}};
    pthread_mutex_unlock(&self->mutex);
    buffer data = content_bytes(wanted.content);
    shoal_request request = {.op = SHOAL_PUT, .data = data.data, .size = size, .overwrite = true};
    submit(&self->accounts[file], client, request, wanted);
    buffer_free(&data);
}

void ledger_remove(ledger *self, shoal *client, size_t file)
{
    submit(&self->accounts[file], client, (shoal_request){.op = SHOAL_REMOVE}, (file_state){0});
}

void ledger_get(ledger *self, shoal *client, size_t file)
{
    submit(&self->accounts[file], client, (shoal_request){.op = SHOAL_GET}, (file_state){0});
}

/* ---- The whole ------------------------------------------------------------------------------- */

static void destroy(void *context)
{
    ledger *self = context;
    for (size_t i = 0; i < self->size; i++)
        drop_doubts(&self->accounts[i], NULL);
    pthread_cond_destroy(&self->completed);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

ledger *ledger_new(testbed *bed, size_t files)
{
    ledger *self = memory_new(sizeof *self + files * sizeof(account));
    self->bed = bed;
    self->size = files;
    self->random.state = prng_next(&bed->random);
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->completed, NULL);
    for (size_t i = 0; i < files; i++)
        self->accounts[i].owner = self;
    testbed_defer(bed, destroy, self);
    return self;
}

size_t ledger_size(const ledger *self)
{
    return self->size;
}

ledger_name ledger_path(size_t file)
{
    ledger_name name;
    (void)snprintf(name.text, sizeof name.text, "/ledger/%zu/%zu", file % FOLDERS, file);
    return name;
}

bool ledger_busy(ledger *self, size_t file)
{
    pthread_mutex_lock(&self->mutex);
    bool busy = self->accounts[file].id != 0;
    pthread_mutex_unlock(&self->mutex);
    return busy;
}

ledger_tally ledger_so_far(ledger *self)
{
    pthread_mutex_lock(&self->mutex);
    ledger_tally tally = self->tally;
    pthread_mutex_unlock(&self->mutex);
    return tally;
}

ledger_tally ledger_settle(ledger *self)
{
    int64_t deadline_us = clock_now_us() + TEST_PATIENCE_MS * US_PER_MS;
    pthread_mutex_lock(&self->mutex);
    while (self->in_flight > 0 && thread_wait_until(&self->completed, &self->mutex, deadline_us))
        continue;
    size_t unfinished = self->in_flight;
    shoal_error broken = self->broken;
    ledger_tally tally = self->tally;
    self->tally = (ledger_tally){0};
    pthread_mutex_unlock(&self->mutex);

    if (broken.status != SHOAL_OK)
        FAIL("%s", broken.message);
    if (unfinished > 0)
        FAIL("%zu requests never completed", unfinished);
    return tally;
}

ledger_tally ledger_settle_without_failures(ledger *self)
{
    ledger_tally tally = ledger_settle(self);
    if (tally.failures > 0)
        FAIL("%" PRIu64 " requests failed, the first with %s: %s", tally.failures,
             shoal_status_name(tally.first_failure.status), tally.first_failure.message);
    return tally;
}

void ledger_fill(ledger *self, size_t first, size_t count, size_t size)
{
    assert_true(first + count <= self->size);
    for (size_t file = first; file < first + count; file++)
        ledger_put(self, self->bed->client, file, size);
    ledger_settle_without_failures(self);
}

void ledger_verify(ledger *self)
{
    ledger_settle(self);
    shoal *client = testbed_open_client(self->bed, NULL);
    self->verifying = true;
    for (size_t file = 0; file < self->size; file++)
        ledger_get(self, client, file);
    shoal_close(&client, TEST_PATIENCE_MS, NULL);
    self->verifying = false;
    assert_int_equal(ledger_settle_without_failures(self).reads, self->size);
}

bool ledger_content(ledger *self, size_t file, content *out)
{
    pthread_mutex_lock(&self->mutex);
    const account *found = &self->accounts[file];
    bool known = found->known.present && !found->doubts;
    if (out)
        *out = found->known.content;
    pthread_mutex_unlock(&self->mutex);
    return known;
}

uint64_t ledger_live_bytes(ledger *self)
{
    uint64_t total = 0;
    for (size_t file = 0; file < self->size; file++) {
        content found;
        if (ledger_content(self, file, &found))
            total += found.size;
    }
    return total;
}
