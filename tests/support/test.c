#include "tests/support/test.h"

#include "src/base/clock.h"
#include "src/base/random.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PAUSE_MIN_US = 1000, PAUSE_MAX_US = 100000 };

void test_fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    _fail(file, line);
    abort();
}

void test_status_at(const char *file, int line, shoal_status got, shoal_status expected,
                    const shoal_error *error)
{
    if (got != expected)
        test_fail_at(file, line, "expected %s, got %s: %s", shoal_status_name(expected),
                     shoal_status_name(got), error && got != SHOAL_OK ? error->message : "");
}

void test_contains_at(const char *file, int line, const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        test_fail_at(file, line, "expected \"%s\" in: %s", part, text ? text : "(nothing)");
}

uint64_t test_seed(void)
{
    const char *given = getenv("SEED");
    uint64_t seed = given && *given ? strtoull(given, NULL, 10) : random_id();
    print_message("SEED=%" PRIu64 "\n", seed);
    return seed;
}

bool test_at_full_size(void)
{
    const char *full = getenv("FULL");
    return full && *full;
}

void test_skip(const char *reason)
{
    print_message("skipped: %s\n", reason);
    skip();
    abort();
}

void test_wait_pause(test_wait *self, const char *file, int line, const char *condition)
{
    int64_t now_us = clock_now_us();
    if (!self->started_us)
        self->started_us = now_us;
    int64_t waited_us = now_us - self->started_us;
    if (waited_us > TEST_PATIENCE_MS * US_PER_MS)
        test_fail_at(file, line, "gave up waiting until %s", condition);
    /* In proportion, so that a short wait ends promptly and a long one costs little. */
    usleep((useconds_t)MIN(PAUSE_MIN_US + waited_us / 8, PAUSE_MAX_US));
}

__attribute__((constructor)) static void configure_cmocka(void)
{
    /* In step with standard error, and not lost in a crash. */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    cmocka_set_test_filter(getenv("CASE"));
}

char *test_build_path(const char *name)
{
    char *program = realpath("/proc/self/exe", NULL); /* BUILD/tests/FOLDER/PROGRAM */
    assert_non_null(program);
    char *path = memory_format("%s/%s", dirname(dirname(dirname(program))), name);
    free(program);
    return path;
}
