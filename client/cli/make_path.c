#include "client/cli/make_path.h"

#include "src/base/memory.h"
#include "src/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

shoal_status make_path(const char *path, mode_t mode, shoal_error *error)
{
    shoal_status status = SHOAL_OK;
    for (const char *end = path; status == SHOAL_OK && *end;) {
        end = strchrnul(end + 1, '/');
        char *part = memory_text(bytes_at(path, (size_t)(end - path)));
        if (mkdir(part, mode) != 0) {
            int cause = errno == EEXIST ? ENOTDIR : errno;
            struct stat found;
            if (stat(part, &found) != 0 || !S_ISDIR(found.st_mode))
                status = error_system(error, cause, "make %s", text_quote(bytes_of(part)).text);
        }
        free(part);
    }
    return status;
}
