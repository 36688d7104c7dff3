#include "src/server/key_source.h"

#include "src/base/log.h"
#include "src/base/random.h"
#include "src/net/rpc.h"
#include "src/server/keys_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    FILE_INTERVAL_US = 500000,
    NAMENODE_INTERVAL_US = 1000000,
    HURRIED_INTERVAL_US = 50000,
    SETTLE_US = 100000, /* a file that is being saved can be empty or cut short for a moment */
};

/* What tells one saving of a file from another. */
typedef struct {
    ino_t inode;
    off_t size;
    struct timespec changed;
} file_stamp;

struct key_source {
    key_source_options options;
    loop_timer timer;
    int64_t started_us; /* the latest refresh */
    bool hurried;
    shoal_status last_status; /* so that a lasting failure is logged once */

    file_stamp loaded;
    file_stamp seen;
    int64_t seen_us;

    rpc *calls;
    rpc_host *namenode;
    rpc_call call;
    keys_item asked;
};

static void refresh(loop_timer *timer);

static void schedule(key_source *self)
{
    int64_t interval_us = self->hurried            ? HURRIED_INTERVAL_US
                          : self->options.namenode ? NAMENODE_INTERVAL_US
                                                   : FILE_INTERVAL_US;
    loop_timer_start(self->options.events, &self->timer, self->started_us + interval_us, refresh);
}

static void finish(key_source *self, const shoal_error *failure)
{
    if (failure && failure->status != self->last_status)
        log_warning("cannot refresh the keys: %s", failure->message);
    self->last_status = failure ? failure->status : SHOAL_OK;
    schedule(self);
    self->options.refreshed(self->options.context, self->started_us, !failure);
}

static shoal_status stamp_file(const char *path, file_stamp *out, shoal_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_system(error, errno, "%s", path);
    *out = (file_stamp){status.st_ino, status.st_size, status.st_ctim};
    return SHOAL_OK;
}

static bool same_stamp(const file_stamp *a, const file_stamp *b)
{
    return a->inode == b->inode && a->size == b->size && a->changed.tv_sec == b->changed.tv_sec &&
           a->changed.tv_nsec == b->changed.tv_nsec;
}

static shoal_status load_file(key_source *self, shoal_error *error)
{
    buffer read = {0};
    shoal_status status = keys_file_read(self->options.settings->keys, false, &read, error);
    if (status == SHOAL_OK) {
        const keys_file_entry *entries = (const void *)read.data;
        size_t count = read.size / sizeof *entries;
        key_grant *grants = memory_new(count * sizeof *grants);
        for (size_t i = 0; i < count; i++)
            grants[i] = (key_grant){bytes_at(entries[i].key, KEY_SIZE), entries[i].access};
        keyring_replace(self->options.ring, random_id(), (key_grants){grants, count});
        free(grants);
        self->loaded = self->seen;
        log_info("read %zu keys from %s", count, self->options.settings->keys);
    }
    buffer_free(&read);
    return status;
}

static void refresh_from_file(key_source *self)
{
    file_stamp now = {0};
    shoal_error error;
    shoal_status status = stamp_file(self->options.settings->keys, &now, &error);
    if (status == SHOAL_OK && !same_stamp(&now, &self->loaded)) {
        if (!same_stamp(&now, &self->seen))
            self->seen_us = self->started_us;
        self->seen = now;
        if (self->started_us - self->seen_us < SETTLE_US) {
            self->hurried = true;
            schedule(self);
            return;
        }
        status = load_file(self, &error);
    }
    finish(self, status == SHOAL_OK ? NULL : &error);
}

static void on_keys(rpc_call *call, const void *result, const shoal_error *error)
{
    key_source *self = CONTAINER_OF(call, key_source, call);
    const keys_result *keys = result;
    if (keys && keys->edition != self->asked.edition) {
        keyring_replace(self->options.ring, keys->edition, keys->grants);
        self->asked.edition = keys->edition;
    }
    /* The call waits for the NameNode, so starting the next at once catches its return. */
    self->hurried |= error && error->status == SHOAL_UNAVAILABLE;
    finish(self, error);
}

static void refresh(loop_timer *timer)
{
    key_source *self = CONTAINER_OF(timer, key_source, timer);
    self->started_us = loop_now_us(self->options.events);
    self->hurried = false;
    if (!self->options.namenode) {
        refresh_from_file(self);
        return;
    }
    self->call = (rpc_call){
        .op = &op_keys,
        .item = &self->asked,
        .done = on_keys,
        .deadline_us = self->started_us + NAMENODE_INTERVAL_US,
        .wait_for_host = true,
    };
    if (!self->namenode)
        self->namenode = rpc_leader_new(self->calls, namenode_peer(self->options.namenode));
    rpc_send(self->namenode, &self->call);
}

void key_source_hurry(key_source *self)
{
    self->hurried = true;
    if (loop_timer_running(&self->timer))
        schedule(self);
}

shoal_status key_source_new(const key_source_options *options, key_source **out, shoal_error *error)
{
    key_source *self = *out = memory_new(sizeof *self);
    self->options = *options;
    loop_timer_start(options->events, &self->timer, 0, refresh);
    if (options->namenode)
        return rpc_new(options->events, &options->settings->key.pair, &self->calls, error);
    if (!options->settings->keys)
        return error_set(error, SHOAL_INVALID, "a server with a `key` needs a source of keys");
    shoal_status status = stamp_file(options->settings->keys, &self->seen, error);
    return status == SHOAL_OK ? load_file(self, error) : status;
}

void key_source_destroy(key_source **self)
{
    if (!*self)
        return;
    loop_timer_stop((*self)->options.events, &(*self)->timer);
    rpc_destroy(&(*self)->calls);
    free(*self);
    *self = NULL;
}
