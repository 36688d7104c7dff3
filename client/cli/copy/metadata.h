/* What a copy keeps of a file besides its bytes: the modification time and the permission bits. */
#pragma once

#include "src/base/error.h"

#include <sys/stat.h>

/* What a request points at. */
typedef struct {
    int64_t mtime_ns;
    char mode[8];
    shoal_attribute attribute;
} stored_metadata;

/* Has `request` store the time and mode of `local`. `room` must last until it is submitted. */
void metadata_attach(shoal_request *request, const struct stat *local, stored_metadata *room);

/* The permission bits to restore, or else `fallback`. Never setuid or setgid: the file will belong
 * to whoever fetches it, and anybody who can write to the cluster could have set them. */
mode_t metadata_mode(const shoal_info *stored, mode_t fallback);

/* Rounds what nanoseconds in 64 bits cannot hold to the nearest time that they can. */
int64_t metadata_mtime_ns(const struct stat *local);

/* For futimens() and utimensat(): sets the modification time alone. */
typedef struct {
    struct timespec both[2];
} file_times;

file_times metadata_times(int64_t mtime_ns);

/* Whether a resumed copy may take the two for the same. `target` is that of a local link. */
bool metadata_matches(const struct stat *local, const char *target, const shoal_info *stored);
