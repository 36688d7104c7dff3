/* What every test starts from: cmocka, a way to fail with a reason, seeds, and waiting. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "src/base/error.h"
#include "src/base/memory.h"

#ifdef __clang_analyzer__
/* cmocka does not declare that a failed assertion never returns. */
#undef assert_true
#undef assert_non_null
#undef assert_int_equal
#define assert_true(value) ((value) ? (void)0 : __builtin_trap())
#define assert_non_null(pointer) assert_true(pointer)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#endif

/* Like cmocka's assertions, these are for the test's own thread. */
#define FAIL(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)
PRINTF_LIKE(3) _Noreturn void test_fail_at(const char *file, int line, const char *format, ...);

/* Fails, showing `error`'s message, unless `call` gives that status. */
#define ASSERT_STATUS(call, expected, error) \
    test_status_at(__FILE__, __LINE__, call, expected, error)
#define ASSERT_OK(call, error) ASSERT_STATUS(call, SHOAL_OK, error)
void test_status_at(const char *file, int line, shoal_status got, shoal_status expected,
                    const shoal_error *error);

#define ASSERT_CONTAINS(text, part) test_contains_at(__FILE__, __LINE__, text, part)
void test_contains_at(const char *file, int line, const char *text, const char *part);

/* $SEED, or else a fresh one. It is printed, so that a failure can be repeated. */
uint64_t test_seed(void);

/* Whether $FULL is set: run at full size, and hold the product to its speed targets. That needs a
 * quiet machine and a build without sanitizers. */
bool test_at_full_size(void);

/* Skips the test, saying why. */
_Noreturn void test_skip(const char *reason);

/* Only a test that is failing waits this long, so it can be generous to a loaded machine. */
enum { TEST_PATIENCE_MS = 60000 };

/* Evaluates `condition` every few milliseconds until it holds, or fails the test. */
#define WAIT_UNTIL(condition)                    \
    for (test_wait waiting = {0}; !(condition);) \
    test_wait_pause(&waiting, __FILE__, __LINE__, #condition)

typedef struct {
    int64_t started_us;
} test_wait;

void test_wait_pause(test_wait *self, const char *file, int line, const char *condition);

/* A file of the build that this test belongs to, such as "bin/shoal". The caller frees it. */
char *test_build_path(const char *name);
