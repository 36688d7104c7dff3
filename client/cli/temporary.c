#include "client/cli/temporary.h"

#include "src/base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

/* Not tmpfile(), which ignores $TMPDIR. */
FILE *temporary_file(void)
{
    char *path = memory_format("%s/shoal-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    free(path);
    return descriptor < 0 ? NULL : memory_require(fdopen(descriptor, "w+"));
}
