#include "client/cli/copy/metadata.h"
#include "src/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
    room->attribute = (shoal_attribute){MODE_ATTRIBUTE, room->mode};
    request->attributes = &room->attribute;
    request->attribute_count = 1;
}

mode_t metadata_mode(const shoal_info *stored, mode_t fallback)
{
    for (size_t i = 0; i < stored->attribute_count; i++) {
        const char *value = stored->attributes[i].value;
        if (strcmp(stored->attributes[i].name, MODE_ATTRIBUTE) == 0 && *value &&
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

int metadata_look(int directory, const char *name, bool follow, struct stat *local,
                  char target[static PATH_MAX + 1])
{
    ssize_t size = 0;
    if (fstatat(directory, name, local, follow ? 0 : AT_SYMLINK_NOFOLLOW) != 0 ||
        (S_ISLNK(local->st_mode) && (size = readlinkat(directory, name, target, PATH_MAX)) < 0))
        return errno;
    target[size] = '\0';
    return 0;
}

static const char *copy_text(const char *text, arena *memory)
{
    return text ? (const char *)arena_copy(memory, bytes_of(text)).data : NULL;
}

shoal_info metadata_copy(const shoal_info *info, arena *memory)
{
    shoal_attribute *attributes = arena_new(memory, info->attribute_count * sizeof *attributes);
    for (size_t i = 0; i < info->attribute_count; i++)
        attributes[i] = (shoal_attribute){copy_text(info->attributes[i].name, memory),
                                          copy_text(info->attributes[i].value, memory)};
    shoal_info copy = *info;
    copy.name = NULL;
    copy.target = copy_text(info->target, memory);
    copy.attributes = attributes;
    return copy;
}

shoal_info metadata_describe(const struct stat *local, const char *target, stored_metadata *room)
{
    shoal_request request = {0};
    metadata_attach(&request, local, room);
    shoal_info info = {.type = SHOAL_FILE,
                       .mtime_ns = room->mtime_ns,
                       .attributes = request.attributes,
                       .attribute_count = request.attribute_count};
    if (S_ISDIR(local->st_mode)) {
        info.type = SHOAL_DIRECTORY;
    } else if (S_ISLNK(local->st_mode)) {
        info.type = SHOAL_LINK;
        info.target = target;
    } else {
        info.size = (uint64_t)local->st_size;
    }
    return info;
}

bool metadata_same_content(const shoal_info *a, const shoal_info *b)
{
    if (a->type != b->type || a->type == SHOAL_DIRECTORY)
        return false;
    if (a->type == SHOAL_LINK)
        return strcmp(a->target, b->target) == 0;
    return a->size == b->size && a->mtime_ns == b->mtime_ns;
}

bool metadata_matches(const struct stat *local, const char *target, const shoal_info *stored)
{
    stored_metadata room;
    shoal_info info = metadata_describe(local, target, &room);
    return (S_ISREG(local->st_mode) || S_ISLNK(local->st_mode)) &&
           metadata_same_content(&info, stored);
}
