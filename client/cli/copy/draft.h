/*
 * A local file that gets its name only once it is complete.
 *
 * Where the file system allows, it has no name at all until then, so that not even SIGKILL can
 * leave it behind. The calls that can fail give an errno value, or 0.
 */
#pragma once

#include "src/base/bytes.h"

#include <signal.h>
#include <sys/types.h>

/* Zero is a draft that is not in use. */
typedef struct {
    int directory;
    int descriptor;
    char temporary_name[32];
    volatile sig_atomic_t is_open;
    volatile sig_atomic_t has_name;
} draft;

/* `directory` must stay open until the draft is published or discarded. */
int draft_open(draft *self, int directory, mode_t mode);

int draft_write(draft *self, bytes data);

/* Names the file, or fails and discards it. Without `replace`, never takes a name that is in use;
 * with it, replaces a link rather than what that points to. */
int draft_publish(draft *self, const char *name, int64_t mtime_ns, bool replace);

/* The same for a symbolic link. */
int draft_publish_link(draft *self, int directory, const char *name, const char *target,
                       int64_t mtime_ns, bool replace);

/* Safe in a signal handler, and on a draft that is not in use. */
void draft_discard(draft *self);
