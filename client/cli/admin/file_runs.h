/* Where the files at or below a path keep their bytes. */
#pragma once

#include "src/protocol/names.h"

/* False stops the walk. */
typedef bool runs_visitor(void *context, const char *path, run_list runs);

/* Visits each file that has bytes. One that is removed or replaced meanwhile may be skipped. */
shoal_status file_runs_walk(shoal *client, const char *path, runs_visitor *visit, void *context,
                            shoal_error *error);

/* The same for the items in the trash that were at or below `path`, by the paths that they had. */
shoal_status file_runs_walk_trash(shoal *client, const char *path, runs_visitor *visit,
                                  void *context, shoal_error *error);
