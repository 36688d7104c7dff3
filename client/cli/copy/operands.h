/* cp's rules for where each source lands, which are the same in both directions. */
#pragma once

#include "src/base/error.h"
#include "src/base/text.h"

typedef struct {
    const char *operand;
    bool exists;
    bool is_directory;
    size_t sources;
} destination;

/* The name that `source` takes inside the destination, which may have to be made. It is empty if
 * the source becomes the destination itself or, as with SRC/., is merged into it. */
bytes destination_name_for(const destination *self, const char *source, bool source_is_directory);

/* Whether a source that is a directory would become the destination, rather than go into it. */
bool destination_is_made_by_directory(const destination *self);

/* Whether the destination can only be a directory. */
bool destination_must_be_directory(const destination *self);

/* The last name in an operand, pointing into it. Empty if that is "." or "..", or there is none. */
bytes operand_name(const char *operand);

/* A local operand that is read or written in place: "-", /dev/stdin, a named pipe, a device. */
bool operand_is_stream(const char *local);

/* path_tidy(), which also takes the final "." of SRC/. off. */
shoal_status operand_tidy_remote(const char *remote, char out[static SHOAL_PATH_MAX + 1],
                                 shoal_error *error);

/* For a message: the path of what is `below` an operand. That is empty for the operand itself. */
short_text operand_quote_below(const char *operand, const char *below);
