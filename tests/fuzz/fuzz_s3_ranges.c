/* Range headers, against a plain model of the rules; and the other small grammars of HTTP. */
#include "broker/http/syntax.h"
#include "tests/fuzz/support.h"

#include <regex.h>
#include <stdlib.h>

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {"\x64"
                                        "bytes=0-9",
                                        "\x64"
                                        "bytes=-5",
                                        "\x05"
                                        "bytes=7-",
                                        "\xff"
                                        "bytes=1-99999999999999999999",
                                        "\x64"
                                        "bytes=0-1,3-4",
                                        "\1/a%20b/c?x=1&y&z=%2F+",
                                        "\1Sun, 06 Nov 1994 08:49:37 GMT"};
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        fuzz_seed(bytes_of(seeds[i]));
}

static bool is_one_range(const char *header)
{
    static regex_t pattern;
    static bool compiled;
    compiled = compiled ||
               regcomp(&pattern, "^bytes=([0-9]+-[0-9]*|-[0-9]+)$", REG_EXTENDED | REG_NOSUB) == 0;
    REQUIRE(compiled);
    return regexec(&pattern, header, 0, NULL, 0) == 0;
}

/* Asks of each byte of the file whether the header selects it. */
static void check_range(const char *header, uint64_t size)
{
    http_range range;
    http_range_outcome outcome = http_range_parse(header, size, &range);
    const char *dash = strchr(header, '-');
    bool valid = is_one_range(header);
    bool from_end = valid && dash[-1] == '=';
    uint64_t first = valid && !from_end ? strtoull(header + strlen("bytes="), NULL, 10) : 0;
    uint64_t last = valid && dash[1] ? strtoull(dash + 1, NULL, 10) : UINT64_MAX;
    if (!valid || last < first) {
        REQUIRE(outcome == RANGE_IGNORED && range.offset == 0 && range.size_bytes == size);
        return;
    }
    uint64_t count = 0;
    for (uint64_t at = 0; at < size; at++)
        if (from_end ? size - at <= last : at >= first && at <= last)
            REQUIRE(at == range.offset + count++);
    REQUIRE(outcome == (count > 0 ? RANGE_SATISFIED : RANGE_UNSATISFIABLE));
    REQUIRE(count == 0 || count == range.size_bytes);

    http_range_parse(header, INT64_MAX, &range);
    REQUIRE(range.offset <= INT64_MAX && range.size_bytes <= INT64_MAX - range.offset);
}

static void check_escaping(const char *text)
{
    arena memory;
    arena_init(&memory, 256);
    const char *path;
    http_fields query;
    REQUIRE(http_target_parse(text, &memory, &path, &query) == (path != NULL));

    buffer target = {0};
    http_escape(&target, bytes_of(text), true);
    buffer_append(&target, bytes_of("?name="));
    http_escape(&target, bytes_of(text), false);
    buffer_append(&target, bytes_at("", 1));
    REQUIRE(http_target_parse((const char *)target.data, &memory, &path, &query));
    REQUIRE(strcmp(path, text) == 0 && query.count == 1 && strcmp(query.items->value, text) == 0);
    buffer_free(&target);
    arena_free(&memory);
}

void fuzz_one(bytes input)
{
    uint64_t size = fuzz_take_number(&input, 1);
    char *text = memory_text(input);
    check_range(text, size);
    check_escaping(text);
    int64_t time_s;
    int64_t again_s;
    if (http_date_parse(text, &time_s) && time_s >= 0 && time_s <= UINT32_MAX)
        REQUIRE(http_date_parse(http_date_format(time_s).text, &again_s) && again_s == time_s);
    free(text);
}
