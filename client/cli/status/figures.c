#include "client/cli/status/figures.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const char *name; /* NULL ends a list */
    double size;      /* in the unit before */
} unit;

static short_text in_units(optional_int value, const unit *units)
{
    short_text out = {"-"};
    if (!value.present)
        return out;
    double amount = (double)value.value;
    const unit *chosen = units;
    while (chosen[1].name && amount >= MIN(chosen[1].size, 1000) - 0.5)
        amount /= (++chosen)->size;
    bool tenths = chosen != units && amount < 9.95 && strlen(chosen->name) < 3;
    snprintf(out.text, sizeof out.text, "%.*f%s", tenths, amount, chosen->name);
    return out;
}

short_text figure_count(optional_int count)
{
    static const unit units[] = {{"", 1}, {"k", 1000}, {"M", 1000}, {"G", 1000}, {0}};
    return in_units(count, units);
}

short_text figure_size(optional_int size_bytes)
{
    static const unit units[] = {{"B", 1},    {"K", 1024}, {"M", 1024}, {"G", 1024},
                                 {"T", 1024}, {"P", 1024}, {"E", 1024}, {0}};
    return in_units(size_bytes, units);
}

short_text figure_time(optional_int time_us)
{
    static const unit units[] = {{"us", 1}, {"ms", 1000}, {"s", 1000}, {"min", 60},
                                 {"h", 60}, {"d", 24},    {0}};
    return in_units(time_us, units);
}

short_text figure_exact(uint64_t count)
{
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    short_text out = {""};
    char *end = out.text;
    for (int i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return out;
}

short_text figure_milliseconds(optional_int time_ms)
{
    return figure_time(
        (optional_int){time_ms.present, MIN(time_ms.value, INT64_MAX / 1000) * 1000});
}
