/* The steps of a put that goes through an upload: one too large to commit at once, or a stream. */
#pragma once

#include "client/lib/terms.h"

enum { UPLOAD_PART_BYTES = 8 << 20, UPLOAD_WINDOW = 4 };

/* Each takes the terms of the put. All but the first need its `upload` to have been filled in. */
terms upload_begin_terms(const terms *put);
terms upload_part_terms(const terms *put, uint64_t part, bytes data);
terms upload_commit_terms(const terms *put, uint64_t parts);
terms upload_plain_terms(const terms *put, shoal_op op); /* to abort or renew */

/* Whether the upload may be left over once its commit has ended with `status`. */
bool upload_needs_abort(const terms *put, shoal_status status);

/* Until the commit nobody can see the upload, so a doubt about any other step changed nothing. */
shoal_status upload_step_status(shoal_status status);
