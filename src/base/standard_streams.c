#include "src/base/standard_streams.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void standard_streams_reserve(void)
{
    /* Each is opened the wrong way round. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 &&
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            abort();
}
