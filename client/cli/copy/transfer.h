/*
 * One run of a copying command: its requests in flight, its tally, and how it ends.
 *
 * A file that fails is listed at the end, and the rest go on. A signal, or a failure that every
 * other file would share, stops the transfer, which then prints the command that resumes it.
 * It belongs to the main thread.
 */
#pragma once

#include "client/cli/command.h"
#include "client/cli/copy/draft.h"
#include "client/cli/copy/progress.h"
#include "client/cli/copy/window.h"
#include "src/base/buffer.h"
#include "src/base/table.h"

typedef struct {
    bool recursive;
    bool force;
    bool resume;  /* skip a file that is there already with the same size and time */
    bool mirrors; /* for sync: directories take the stored mode, and removals are counted */
} copy_settings;

extern const command_option copy_options[];

typedef struct {
    uint64_t files; /* and links */
    uint64_t bytes;
    uint64_t skipped;
    uint64_t removed;
    uint64_t failed;
} transfer_tally;

typedef struct {
    const invocation *call;
    const copy_settings *settings;
    window checks; /* of what is there already. A job may add to the windows after its own */
    window reads;
    window copies;
    draft draft; /* the local file being written, which is removed if the process must end */
    transfer_tally tally;
    bool prints_tally; /* at the end, as JSON */
    progress bar;
    const char *closing_advice; /* optional: follows the list of failures, if there are any */

    /* Private. */
    table names;     /* of the operands that are not directories */
    buffer failures; /* the shoal_errors not yet shown */
    shoal_error stop_cause;
    const char *stop_advice;
    buffer resume_advice;
} transfer;

/* Starts catching signals, and showing progress. */
void transfer_begin(transfer *self, const invocation *call, const copy_settings *settings);

/* Makes the command resumable. With `as_contents` its one source is written as SRC/., because the
 * destination that it is about to make would otherwise be taken for a folder to copy into. */
void transfer_offer_resume(transfer *self, bool as_contents);

/* False once the transfer has been stopped or interrupted. */
bool transfer_active(transfer *self);

void transfer_count_file(transfer *self, uint64_t size_bytes);
void transfer_count_skipped(transfer *self, uint64_t size_bytes); /* a file that is there already */
void transfer_count_removed(transfer *self, uint64_t files);

/* Warns of a local socket, named pipe or device, which `mode` describes. */
void transfer_skip_special(transfer *self, const char *operand, const char *below, mode_t mode);

/* False, with a failure noted, for a directory in a transfer that is not recursive, and for
 * a file whose name an earlier operand has taken. */
bool transfer_accepts(transfer *self, const char *operand, bool is_directory);

/* These do nothing once the transfer is no longer active. A local failure gets no advice about the
 * cluster. */
void transfer_fail(transfer *self, const shoal_error *error); /* of one file */
void transfer_stop(transfer *self, const shoal_error *cause);
void transfer_stop_locally(transfer *self, const shoal_error *cause);

/* Puts `remote` before an error from the cluster, unless it is there already. */
void transfer_name_path(shoal_error *error, const char *remote);

/* Finishes every job in flight, and gives the number of failures so far. */
uint64_t transfer_drain(transfer *self);

/* Drains, reports, frees, and gives the exit status. After a signal it ends the process. */
int transfer_end(transfer *self);
