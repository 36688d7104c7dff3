#include "src/config/value.h"

#include "src/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

typedef struct {
    uint64_t scale;
    const char *names[6]; /* the first is the one that we write */
} unit;

static const unit no_units[] = {{1, {""}}};

static const unit size_units[] = {
    {1, {"", "B", "byte", "bytes"}},
    {UINT64_C(1) << 10, {"K", "KB", "KiB", "Ki"}},
    {UINT64_C(1) << 20, {"M", "MB", "MiB", "Mi"}},
    {UINT64_C(1) << 30, {"G", "GB", "GiB", "Gi"}},
    {UINT64_C(1) << 40, {"T", "TB", "TiB", "Ti"}},
};

static const unit duration_units[] = {
    {1, {"ms", "msec", "millisecond", "milliseconds"}},
    {1000, {"s", "sec", "secs", "second", "seconds"}},
    {60000, {"m", "min", "mins", "minute", "minutes"}},
    {3600000, {"h", "hr", "hrs", "hour", "hours"}},
    {86400000, {"d", "day", "days"}},
};

static uint64_t scale_named(const char *name, const unit *units, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (const char *const *each = units[i].names; *each; each++)
            if (strcasecmp(name, *each) == 0)
                return units[i].scale;
    return 0;
}

/* Digits with perhaps a point, then a unit. It is worked in integers, since strtod() follows the
 * locale. A fraction of the smallest unit is refused, which also catches "1.000" for a thousand. */
static bool parse(const char *text, const unit *units, size_t count, uint64_t *out)
{
    enum { DIGITS_MAX = 20 };
    unsigned __int128 amount = 0;
    unsigned __int128 divisor = 1;
    unsigned digits = 0;
    bool after_point = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
        } else {
            amount = 10 * amount + (unsigned)(*text - '0');
            divisor *= after_point ? 10 : 1;
            if (++digits > DIGITS_MAX)
                return false;
        }
    }
    text += strspn(text, " \t");
    uint64_t scale = amount == 0 && *text == 0 ? 1 : scale_named(text, units, count);
    if (digits == 0 || scale == 0 || (after_point && scale == 1))
        return false;
    amount = amount * scale / divisor;
    *out = (uint64_t)amount;
    return amount <= UINT64_MAX;
}

static shoal_status reject(const char *text, const char *expected, shoal_error *error)
{
    return error_set(error, SHOAL_INVALID, "expected %s, but found %s", expected,
                     text_quote(bytes_of(text)).text);
}

shoal_status value_parse_number(const char *text, uint64_t *out, shoal_error *error)
{
    if (!parse(text, no_units, COUNT_OF(no_units), out))
        return reject(text, "a whole number", error);
    return SHOAL_OK;
}

shoal_status value_parse_size(const char *text, uint64_t *size_bytes, shoal_error *error)
{
    if (!parse(text, size_units, COUNT_OF(size_units), size_bytes))
        return reject(text, "a size such as 4096, 64K, 10M or 1.5G", error);
    return SHOAL_OK;
}

shoal_status value_parse_duration(const char *text, uint64_t *time_ms, shoal_error *error)
{
    if (!parse(text, duration_units, COUNT_OF(duration_units), time_ms))
        return reject(text, "a duration with a unit, such as 250ms, 30s, 10m, 2h or 14d", error);
    return SHOAL_OK;
}

static short_text format(uint64_t amount, const unit *units, size_t count)
{
    size_t chosen = amount ? count - 1 : 0;
    while (amount % units[chosen].scale != 0)
        chosen--;
    short_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", amount / units[chosen].scale,
             units[chosen].names[0]);
    return out;
}

short_text value_format_size(uint64_t size_bytes)
{
    return format(size_bytes, size_units, COUNT_OF(size_units));
}

short_text value_format_duration(uint64_t time_ms)
{
    return format(time_ms, duration_units, COUNT_OF(duration_units));
}
