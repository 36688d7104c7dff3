#include "src/base/log.h"

#include "src/base/clock.h"
#include "src/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

__attribute__((format(printf, 2, 0))) static void write_line(const char *level, const char *format,
                                                             va_list arguments)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    buffer line = {0};
    text_sanitize(&line, bytes_of(text));

    int64_t now_ms = clock_wall_ms();
    time_t seconds = now_ms / 1000;
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&seconds, &parts));
    fprintf(stderr, "%s.%03dZ %s: %.*s\n", stamp, (int)(now_ms % 1000), level, (int)line.size,
            line.data ? (const char *)line.data : "");
    buffer_free(&line);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("info", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("warning", format, arguments);
    va_end(arguments);
}

void log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("error", format, arguments);
    va_end(arguments);
}
