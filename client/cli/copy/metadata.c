#include "client/cli/copy/metadata.h"

#include <stdio.h>
#include <stdlib.h>

#define NS_PER_S INT64_C(1000000000)

static const char mode_attribute[] = "mode";

int64_t metadata_mtime_ns(const struct stat *local)
{
    if (local->st_mtim.tv_sec >= INT64_MAX / NS_PER_S)
        return INT64_MAX;
    if (local->st_mtim.tv_sec <= INT64_MIN / NS_PER_S)
        return INT64_MIN;
    return local->st_mtim.tv_sec * NS_PER_S + local->st_mtim.tv_nsec;
}

void metadata_attach(shoal_request *request, const struct stat *local, stored_metadata *room)
{
    room->mtime_ns = metadata_mtime_ns(local);
    request->mtime_ns = &room->mtime_ns;
    if (S_ISLNK(local->st_mode))
        return;
    snprintf(room->mode, sizeof room->mode, "%04o", local->st_mode & ALLPERMS);
    room->attribute = (shoal_attribute){mode_attribute, room->mode};
    request->attributes = &room->attribute;
    request->attribute_count = 1;
}

mode_t metadata_mode(const shoal_info *stored, mode_t fallback)
{
    for (size_t i = 0; i < stored->attribute_count; i++) {
        const char *value = stored->attributes[i].value;
        if (strcmp(stored->attributes[i].name, mode_attribute) == 0 && *value &&
            value[strspn(value, "01234567")] == '\0' && strlen(value) <= 7)
            return (mode_t)strtoul(value, NULL, 8) & (ACCESSPERMS | S_ISVTX);
    }
    return fallback;
}

file_times metadata_times(int64_t mtime_ns)
{
    struct timespec mtime = {.tv_sec = mtime_ns / NS_PER_S, .tv_nsec = mtime_ns % NS_PER_S};
    if (mtime.tv_nsec < 0) {
        mtime.tv_sec--;
        mtime.tv_nsec += NS_PER_S;
    }
    return (file_times){{{.tv_nsec = UTIME_OMIT}, mtime}};
}

bool metadata_matches(const struct stat *local, const char *target, const shoal_info *stored)
{
    if (S_ISLNK(local->st_mode))
        return stored->type == SHOAL_LINK && strcmp(stored->target, target) == 0;
    return S_ISREG(local->st_mode) && stored->type == SHOAL_FILE &&
           stored->size == (uint64_t)local->st_size && stored->mtime_ns == metadata_mtime_ns(local);
}
