/* Running the shoal command and reading what it says. What these give lasts until the test ends. */
#pragma once

#include "tests/support/testbed.h"

#include <jansson.h>

/* `shoal WORD...` must succeed. */
#define SHOAL_SUCCEEDS(bed, ...) SHOAL_ENDS(bed, 0, "", __VA_ARGS__)

/* It must end with `status`, having said `words` on standard error. */
#define SHOAL_ENDS(bed, status, words, ...) \
    expect_at(__FILE__, __LINE__, testbed_shoal(bed, WORDS(__VA_ARGS__)), status, words)

/* The same of a result, which this frees. */
#define EXPECT_RESULT(result, status, words) expect_at(__FILE__, __LINE__, result, status, words)
void expect_at(const char *file, int line, subprocess_result result, int status, const char *words);

/* CLI(bed, 0, "ls", "/") runs it, fails the test unless that is its exit status, and gives what it
 * said. */
#define CLI(bed, status, ...) cli_expect(bed, status, WORDS(__VA_ARGS__))
const subprocess_result *cli_expect(testbed *bed, int status, const char *const *arguments);

/* The same for one from testbed_shoal_start(). */
const subprocess_result *cli_finish(testbed *bed, int status, subprocess *process);

/* Runs it, and gives only the exit status. */
int cli_status(testbed *bed, const char *const *arguments);

/* Fails the test unless `text` is one JSON value. */
json_t *cli_json(testbed *bed, const char *text);

/* A member that must be there, with that type. */
const char *cli_text(const json_t *object, const char *key);
json_int_t cli_number(const json_t *object, const char *key);
