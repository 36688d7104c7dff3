/* Temporary folders, and the files in them. Whatever goes wrong here fails the test. */
#pragma once

#include "src/base/buffer.h"

#include <limits.h>

/* Returned by value, so that it can be an argument: open(scratch_at(folder, "a").text, ...). */
typedef struct {
    char text[PATH_MAX];
} scratch_path;

/* Makes an empty folder under $TMPDIR, and gives its absolute path. */
char *scratch_new(void);

/* Removes the folder and all that it holds, and clears the pointer. Accepts a pointer to NULL. */
void scratch_destroy(char **folder);

scratch_path scratch_at(const char *folder, const char *name);

/* Makes or replaces a file, and its missing parents. */
void scratch_write(const char *path, bytes content);

/* The file's bytes, with a terminator after them. The caller ends it with buffer_free(). */
buffer scratch_read(const char *path);

/* Removes a file or a tree, if it is there. */
void scratch_remove(const char *path);

/* Calls `visit` for each regular file below `folder`, in name order. A server may be changing them:
 * those that vanish are passed over. */
typedef void scratch_visitor(void *context, const char *path, uint64_t size, uint64_t disk_bytes);
void scratch_each_file(const char *folder, scratch_visitor *visit, void *context);

/* The space that the files below `folder` take on their disk. */
uint64_t scratch_disk_bytes(const char *folder);
