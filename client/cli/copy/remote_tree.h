/* What the copying commands ask about the cluster's side of a copy. */
#pragma once

#include "client/cli/copy/operands.h"
#include "client/cli/copy/transfer.h"

/* `remote` is the entry's whole path, and `below` its path from the top. Both are tidy. */
typedef void remote_visitor(void *context, const char *remote, const char *below,
                            const shoal_info *info);

/* Visits everything below the tidy path `top`, in the order of SHOAL_LIST, while the transfer is
 * active. False if anything was missed, which it reports. */
bool remote_tree_walk(transfer *run, const char *top, remote_visitor *visit, void *context);

/* Tidies a source into `remote` and looks it up. NULL, with a failure noted, if that fails. */
shoal_result *remote_find_source(transfer *run, const char *operand,
                                 char remote[static SHOAL_PATH_MAX + 1]);

/* Fills `to` from the last operand, which it tidies into `base`. */
shoal_status remote_find_destination(const invocation *call, destination *to,
                                     char base[static SHOAL_PATH_MAX + 1], shoal_error *error);

/* The path of `below`, which may be empty, under the tidy path `top`. The caller frees it. */
char *remote_join(const char *top, bytes below);

/* The reverse, for a tidy `path` that is strictly below `top`. It points into `path`. */
const char *remote_below(const char *top, const char *path);
