#include "tests/bench/tool.h"

#include "src/config/value.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

void tool_require(shoal_status status, const shoal_error *error)
{
    if (status != SHOAL_OK)
        errx(EXIT_FAILURE, "%s", error->message);
}

uint64_t tool_number(const char *text, uint64_t min, uint64_t max)
{
    shoal_error error;
    uint64_t number;
    tool_require(value_parse_number(text, &number, &error), &error);
    if (number < min || number > max)
        errx(EXIT_FAILURE, "%" PRIu64 " is not from %" PRIu64 " to %" PRIu64, number, min, max);
    return number;
}
