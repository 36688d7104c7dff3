#include "client/cli/text_file.h"

#include "src/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

shoal_status text_file_print(const char *path, text_file_mode mode, shoal_error *error,
                             const char *format, ...)
{
    FILE *file = fopen(path, mode == TEXT_FILE_APPEND ? "ae" : "we");
    if (file) {
        va_list values;
        va_start(values, format);
        bool written = vfprintf(file, format, values) >= 0;
        va_end(values);
        if (fclose(file) == 0 && written)
            return SHOAL_OK;
    }
    return error_system(error, errno, "write %s", text_quote(bytes_of(path)).text);
}
