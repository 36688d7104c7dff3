/* Sending one local file, link or directory to the cluster. Failures go to the transfer. */
#pragma once

#include "client/cli/copy/transfer.h"

#include <sys/stat.h>

typedef struct {
    transfer *run;
    const char *operand; /* what the user named */
    const char *below;   /* the path from there; empty for the operand itself */
    const char *remote;

    int directory; /* the file is `name` from here */
    const char *name;
    bool follow; /* a link at `name` */
} upload;

/* These return once the bytes are read; a small file is still in flight then. */
void upload_file(const upload *self);
void upload_link(const upload *self);
void upload_directory(const upload *self, const struct stat *local); /* without its contents */

/* One of the first two, for a file that a walk found a while ago: `name` is its path from the
 * walk's root, and no link on the way is followed. An operand itself is taken as it is. */
void upload_by_path(const upload *self, bool is_link);

/* Sends all that `descriptor` gives. It has no time or mode to keep. */
void upload_stream(const upload *self, int descriptor);

/* Uploads a file or a link later, unless the cluster turns out to have it. `self->directory` and
 * `self->operand` must last until the transfer is drained. */
void upload_unless_stored(const upload *self);

/* For the visitors of a tree. `cause` is an errno value. */
void upload_fail_locally(const upload *self, int cause);

/* Adds a change to the transfer's copies. It takes over `data`, which holds a put's bytes. */
void upload_request(transfer *run, const shoal_request *request, void *data);

/* A large file on its way to the cluster. These report their failures, and then give false. */
typedef struct {
    transfer *run;
    const char *remote;
    shoal_writer *writer;
    uint64_t size_bytes;
} upload_writer;

bool upload_writer_open(upload_writer *self, transfer *run, const shoal_request *request);
bool upload_writer_write(upload_writer *self, bytes block);
void upload_writer_close(upload_writer *self, bool commit);

/* Fails one file, or stops the transfer if the rest would fail too. */
void upload_fail_remotely(transfer *run, const char *remote, const shoal_error *cause);
