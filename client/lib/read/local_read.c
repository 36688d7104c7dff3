#include "client/lib/read/local_read.h"

#include "src/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Or a DataNode could have any of our files served as a chunk. */
static bool is_named_for(const char *path, uint64_t volume)
{
    char start[sizeof "/0123456789abcdef-"];
    (void)snprintf(start, sizeof start, "/%016" PRIx64 "-", volume);
    const char *name = strrchr(path, '/');
    return path[0] == '/' && strncmp(name, start, strlen(start)) == 0;
}

/* Gives a descriptor, or -1. It fails if finding the file would need the disk. */
static int open_at_once(uint64_t volume, bytes path)
{
    char *text = memory_text(path);
    struct open_how how = {.flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOATIME,
                           .resolve = RESOLVE_CACHED};
    int file = -1;
    if (is_named_for(text, volume))
        file = (int)syscall(SYS_openat2, AT_FDCWD, text, &how, sizeof how);
    free(text);
    return file;
}

local_read_outcome local_read(uint64_t volume, const chunk_file_result *where, void *into)
{
    /* A DataNode here would have the file open, so finding it would need no disk. */
    int file = open_at_once(volume, where->path);
    if (file < 0)
        return LOCAL_READ_ELSEWHERE;
    ssize_t size =
        preadv2(file, &(struct iovec){into, where->length}, 1, (off_t)where->offset, RWF_NOWAIT);
    bool never = size < 0 && errno == EOPNOTSUPP;
    close(file);
    if (size == (ssize_t)where->length)
        return LOCAL_READ_DONE;
    return never ? LOCAL_READ_ELSEWHERE : LOCAL_READ_NOT_NOW;
}
