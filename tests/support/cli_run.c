#include "tests/support/cli_run.h"

#include <stdlib.h>

static void check_ending(const char *file, int line, const subprocess_result *result, int status,
                         const char *words)
{
    if (result->status != status || !strstr(result->err, words))
        test_fail_at(file, line, "expected status %d and \"%s\", but got %d:\n%.2000s%.2000s",
                     status, words, result->status, result->err, result->out);
}

void expect_at(const char *file, int line, subprocess_result result, int status, const char *words)
{
    check_ending(file, line, &result, status, words);
    subprocess_result_free(&result);
}

static void free_result(void *result)
{
    subprocess_result_free(result);
    free(result);
}

const subprocess_result *cli_finish(testbed *bed, int status, subprocess *process)
{
    subprocess_result *result = memory_new(sizeof *result);
    *result = subprocess_finish(process);
    testbed_defer(bed, free_result, result);
    check_ending(__FILE__, __LINE__, result, status, "");
    return result;
}

const subprocess_result *cli_expect(testbed *bed, int status, const char *const *arguments)
{
    subprocess process = testbed_shoal_start(bed, &(subprocess_plan){.arguments = arguments});
    return cli_finish(bed, status, &process);
}

int cli_status(testbed *bed, const char *const *arguments)
{
    subprocess_result result = testbed_shoal(bed, arguments);
    int status = result.status;
    subprocess_result_free(&result);
    return status;
}

static void free_json(void *value)
{
    json_decref(value);
}

json_t *cli_json(testbed *bed, const char *text)
{
    json_error_t error;
    json_t *value = json_loads(text, 0, &error);
    if (!value)
        FAIL("not JSON (%s): %s", error.text, text);
    testbed_defer(bed, free_json, value);
    return value;
}

static const json_t *member(const json_t *object, const char *key, json_type type)
{
    const json_t *value = json_object_get(object, key);
    if (!value || json_typeof(value) != type)
        FAIL("no '%s' of the right type in %s", key, json_dumps(object, JSON_ENCODE_ANY));
    return value;
}

const char *cli_text(const json_t *object, const char *key)
{
    return json_string_value(member(object, key, JSON_STRING));
}

json_int_t cli_number(const json_t *object, const char *key)
{
    return json_integer_value(member(object, key, JSON_INTEGER));
}
