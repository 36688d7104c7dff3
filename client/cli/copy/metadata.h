/* What a copy keeps of a file besides its bytes: the modification time and the permission bits. */
#pragma once

#include "src/base/arena.h"
#include "src/base/error.h"

#include <limits.h>
#include <sys/stat.h>

#define NO_MODE ((mode_t)-1) /* a fallback that no stored mode equals */
#define MODE_ATTRIBUTE "mode"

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

/* Gives `local` and, if that is a link, its `target`; or else an errno value. */
int metadata_look(int directory, const char *name, bool follow, struct stat *local,
                  char target[static PATH_MAX + 1]);

/* A copy, without the name, that points only into `memory`. */
shoal_info metadata_copy(const shoal_info *info, arena *memory);

/* Describes a local file, link or directory as the cluster would. It points into `room`, and at
 * `target`, which is that of a link. */
shoal_info metadata_describe(const struct stat *local, const char *target, stored_metadata *room);

/* Whether two files, or two links, may be taken for the same without reading them. */
bool metadata_same_content(const shoal_info *a, const shoal_info *b);

/* The same of a local one, which may be of any type. */
bool metadata_matches(const struct stat *local, const char *target, const shoal_info *stored);
