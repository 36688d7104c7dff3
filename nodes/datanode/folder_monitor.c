#include "nodes/datanode/folder_monitor.h"

#include "nodes/datanode/inventory.h"
#include "nodes/datanode/reporter.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/random.h"
#include "src/base/text.h"
#include "src/base/thread.h"

#include <stdlib.h>

#define ROUND_US US_PER_S

enum { CHORE_WAKE = 1, CHORE_TEST = 2, CHORE_ADOPT = 4, CHORE_STOP = 8, CHORE_ADVISE = 16 };

struct folder_monitor {
    datanode *node;
    folder *home;
    short_text path;
    pthread_t thread;
    bool running;

    pthread_mutex_t chores_lock;
    pthread_cond_t chores_added;
    unsigned chores;

    pthread_mutex_t lock; /* held across disk calls */
    identity_files files;
    identity stored;
    bool advised; /* the log has said how to take it back, since it was last in service */
};

/* ---- Under `lock` ---------------------------------------------------------------------------- */

/* Only for the log: `shoal status` gives its own advice, with the node's name. */
static void advise(folder_monitor *self)
{
    if (!self->advised)
        log_warning("the data folder %s waits for its disk; to use it as a new one, run "
                    "`shoal node replace-disk` with this node's name",
                    self->path.text);
    self->advised = true;
}

static void take_out(folder_monitor *self, folder_state state, const shoal_error *problem)
{
    bool was_serving = self->home->state == FOLDER_SERVING;
    if (was_serving || (state != FOLDER_BLANK && state != self->home->state))
        log_error("the data folder %s is out of service: %s", self->path.text, problem->message);
    if (state == FOLDER_LOST)
        advise(self);
    identity_close(&self->files);
    folder_set_state(self->home, state, state == FOLDER_FAILED ? self->stored.disk : 0, problem);
    if (was_serving)
        catalog_retire_folder(self->node->catalog, self->home);
}

static standing standing_to_store(folder_monitor *self)
{
    if (folder_mark_is_pending(self->home))
        return self->stored.standing;
    return membership_standing(&self->node->membership);
}

static shoal_status write_identity(folder_monitor *self, uint64_t disk_id, shoal_error *error)
{
    identity value = {disk_id, standing_to_store(self)};
    shoal_status status = identity_write(&self->files, self->home->disk, &value, error);
    if (status == SHOAL_OK)
        self->stored = value;
    return status;
}

static shoal_status bring_in(folder_monitor *self, shoal_error *error)
{
    shoal_status status = folder_measure(self->home, error);
    if (status != SHOAL_OK)
        return status;
    self->advised = false;
    /* In service only once its replicas are known, or the NameNode would have them made again. */
    folder_set_state(self->home, self->home->state, self->stored.disk, NULL);
    status = inventory_take(self->home, self->node->catalog, error);
    if (status == SHOAL_OK)
        folder_set_state(self->home, FOLDER_SERVING, self->stored.disk, NULL);
    else
        take_out(self, FOLDER_FAILED, error);
    reporter_register(self->node->reporter);
    return status;
}

static shoal_status note_no_identity(folder_monitor *self, shoal_error *error)
{
    bool empty = false;
    shoal_status status = inventory_is_empty(self->home, &empty, error);
    if (status != SHOAL_OK)
        return status;
    shoal_error problem;
    error_format(&problem, SHOAL_NOT_FOUND, "%s",
                 empty ? "it is empty, so it may be wiped or not mounted"
                       : "it has lost its identity");
    take_out(self, empty ? FOLDER_BLANK : FOLDER_LOST, &problem);
    return SHOAL_OK;
}

static shoal_status check_not_a_copy(folder_monitor *self, shoal_error *error)
{
    for (size_t i = 0; i < self->node->folder_count; i++) {
        folder *other = &self->node->folders[i];
        if (other != self->home && folder_id(other) == self->stored.disk)
            return error_set(error, SHOAL_INVALID, "it is a copy of %s",
                             text_quote(bytes_of(other->disk->path)).text);
    }
    return SHOAL_OK;
}

/* SHOAL_NOT_FOUND if the folder has no identity. */
static shoal_status recall(folder_monitor *self, shoal_error *error)
{
    shoal_status status = disk_attach(self->home->disk, error);
    if (status != SHOAL_OK)
        return status == SHOAL_NOT_FOUND ? error_wrap(error, SHOAL_IO, "make it") : status;
    status = identity_read(self->home->disk, &self->stored, error);
    if (status == SHOAL_OK)
        status = membership_recall(&self->node->membership, &self->stored.standing, error);
    if (status == SHOAL_OK)
        status = check_not_a_copy(self, error);
    folder_show_mark(self->home,
                     status == SHOAL_OK ? self->stored.standing.seen : (history_mark){0});
    return status;
}

static shoal_status open_folder(folder_monitor *self, shoal_error *error)
{
    shoal_status status = recall(self, error);
    if (status == SHOAL_NOT_FOUND) {
        status = note_no_identity(self, error);
    } else if (status == SHOAL_OK) {
        /* This mends a damaged copy, and shows that the disk takes writes. */
        status = write_identity(self, self->stored.disk, error);
        if (status == SHOAL_OK || status == SHOAL_NO_SPACE)
            status = bring_in(self, error);
    } else {
        self->stored.disk = 0;
    }
    return status;
}

static shoal_status adopt(folder_monitor *self, shoal_error *error)
{
    shoal_status status = recall(self, error);
    if (status == SHOAL_OK || status == SHOAL_NOT_FOUND)
        status = write_identity(self, random_id(), error);
    if (status == SHOAL_OK)
        status = bring_in(self, error);
    if (status != SHOAL_OK)
        return error_wrap(error, status, "take in the data folder %s", self->path.text);
    log_info("the data folder %s is in service as a new disk", self->path.text);
    return SHOAL_OK;
}

/* Checks that the folder is still there, and writes the standing if it is new or for a `test`. */
static shoal_status refresh(folder_monitor *self, bool test, shoal_error *error)
{
    if (self->home->state != FOLDER_SERVING)
        return error_set(error, SHOAL_IO, "the data folder %s is out of service", self->path.text);
    shoal_error cause;
    shoal_status status = identity_check(&self->files, self->home->disk, &cause);
    if (status == SHOAL_OK &&
        (test || standing_to_store(self).sequence != self->stored.standing.sequence))
        status = write_identity(self, self->stored.disk, &cause);
    if (status == SHOAL_OK)
        return SHOAL_OK;
    if (status == SHOAL_NO_SPACE)
        return error_copy(error, &cause);
    take_out(self, status == SHOAL_NOT_FOUND ? FOLDER_LOST : FOLDER_FAILED, &cause);
    return error_set(error, SHOAL_IO, "%s", cause.message);
}

static void do_round(folder_monitor *self, unsigned chores)
{
    folder *home = self->home;
    shoal_error error;
    if (home->state == FOLDER_SERVING) {
        (void)refresh(self, chores & CHORE_TEST, NULL);
        (void)folder_measure(home, NULL);
    } else if (home->state != FOLDER_FAILED && !home->hanging && !(chores & CHORE_STOP)) {
        /* Its disk may have been mounted since, or have come to life. */
        if (open_folder(self, &error) != SHOAL_OK)
            take_out(self, FOLDER_FAILED, &error);
        if (home->state == FOLDER_BLANK && chores & CHORE_ADOPT && adopt(self, &error) != SHOAL_OK)
            take_out(self, FOLDER_FAILED, &error);
        if (home->state == FOLDER_BLANK && chores & CHORE_ADVISE)
            advise(self);
    }
}

/* ---- The thread ------------------------------------------------------------------------------ */

static unsigned await_chores(folder_monitor *self)
{
    int64_t deadline_us = clock_now_us() + ROUND_US;
    pthread_mutex_lock(&self->chores_lock);
    while (!self->chores && thread_wait_until(&self->chores_added, &self->chores_lock, deadline_us))
        continue;
    unsigned chores = self->chores;
    self->chores = 0;
    pthread_mutex_unlock(&self->chores_lock);
    return chores;
}

static void add_chore(folder_monitor *self, unsigned chore)
{
    pthread_mutex_lock(&self->chores_lock);
    self->chores |= chore;
    pthread_cond_signal(&self->chores_added);
    pthread_mutex_unlock(&self->chores_lock);
}

static void *run(void *argument)
{
    folder_monitor *self = argument;
    for (unsigned chores = 0; !(chores & CHORE_STOP);) {
        chores = await_chores(self);
        catalog_tidy(self->node->catalog, self->home);
        pthread_mutex_lock(&self->lock);
        do_round(self, chores);
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

shoal_status folder_monitor_start(datanode *node, folder *home, folder_monitor **out,
                                  shoal_error *error)
{
    folder_monitor *self = *out = memory_new(sizeof *self);
    self->node = node;
    self->home = home;
    self->path = text_quote(bytes_of(home->disk->path));
    pthread_mutex_init(&self->chores_lock, NULL);
    pthread_cond_init(&self->chores_added, NULL);
    pthread_mutex_init(&self->lock, NULL);

    shoal_error cause;
    shoal_status status = open_folder(self, &cause);
    if (status == SHOAL_INVALID)
        error_prefix(&cause, "the data folder %s", self->path.text);
    if (status == SHOAL_BUSY || status == SHOAL_INVALID)
        return error_copy(error, &cause);
    if (status != SHOAL_OK)
        take_out(self, FOLDER_FAILED, &cause);
    status = thread_start(&self->thread, "folder-monitor", run, self, error);
    self->running = status == SHOAL_OK;
    return status;
}

void folder_monitor_destroy(folder_monitor **self)
{
    folder_monitor *ending = *self;
    if (!ending)
        return;
    add_chore(ending, CHORE_STOP);
    if (ending->running)
        pthread_join(ending->thread, NULL);
    identity_close(&ending->files);
    pthread_mutex_destroy(&ending->chores_lock);
    pthread_cond_destroy(&ending->chores_added);
    pthread_mutex_destroy(&ending->lock);
    free(ending);
    *self = NULL;
}

void folder_monitor_wake(folder_monitor *self)
{
    add_chore(self, CHORE_WAKE);
}

void folder_monitor_suspect(folder_monitor *self, shoal_status outcome)
{
    if (outcome == SHOAL_IO || outcome == SHOAL_DENIED || outcome == SHOAL_NOT_FOUND)
        add_chore(self, CHORE_TEST);
}

void folder_monitor_settle_blank(folder_monitor *self, bool is_new)
{
    add_chore(self, is_new ? CHORE_ADOPT : CHORE_ADVISE);
}

shoal_status folder_monitor_remember(folder_monitor *self, shoal_error *error)
{
    pthread_mutex_lock(&self->lock);
    shoal_status status =
        folder_mark_is_pending(self->home)
            ? error_set(error, SHOAL_UNAVAILABLE,
                        "the NameNode has yet to hear from the data folder %s", self->path.text)
            : refresh(self, false, error);
    pthread_mutex_unlock(&self->lock);
    return status;
}

shoal_status folder_monitor_adopt(folder_monitor *self, shoal_error *error)
{
    if (self->home->hanging)
        return error_set(error, SHOAL_IO, "the disk of %s does not answer", self->path.text);
    shoal_error cause;
    pthread_mutex_lock(&self->lock);
    shoal_status status = self->home->state == FOLDER_SERVING ? SHOAL_OK : adopt(self, &cause);
    pthread_mutex_unlock(&self->lock);
    return status == SHOAL_OK ? SHOAL_OK : error_copy(error, &cause);
}
