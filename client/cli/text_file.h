/* Small files that the command writes, such as configs. */
#pragma once

#include "src/base/error.h"

typedef enum { TEXT_FILE_REPLACE, TEXT_FILE_APPEND } text_file_mode;

PRINTF_LIKE(4)
shoal_status text_file_print(const char *path, text_file_mode mode, shoal_error *error,
                             const char *format, ...);
