/* The shoal command, pointed at the testbed. */
#include "tests/support/testbed.h"

#include <stdlib.h>

enum { SHOAL_ARGUMENTS_MAX = 64 };

static void append_words(const char **out, const char *first, const char *const *rest)
{
    size_t count = 0;
    out[count++] = first;
    for (; rest && *rest; rest++) {
        assert_true(count + 1 < SHOAL_ARGUMENTS_MAX);
        out[count++] = *rest;
    }
    out[count] = NULL;
}

subprocess testbed_shoal_start(testbed *self, const subprocess_plan *plan)
{
    char *program = test_build_path("bin/shoal");
    char *config = memory_format("SHOAL_CONFIG=%s", self->client_config.text);
    const char *arguments[SHOAL_ARGUMENTS_MAX];
    const char *environment[SHOAL_ARGUMENTS_MAX];
    append_words(arguments, program, plan->arguments);
    append_words(environment, config, plan->environment);

    subprocess_plan full = *plan;
    full.arguments = arguments;
    full.environment = environment;
    full.folder = plan->folder ? plan->folder : self->folder;
    subprocess process = subprocess_start(&full);
    free(config);
    free(program);
    return process;
}

subprocess_result testbed_shoal_run(testbed *self, const subprocess_plan *plan)
{
    subprocess process = testbed_shoal_start(self, plan);
    subprocess_feed(&process, plan->input);
    return subprocess_finish(&process);
}

subprocess_result testbed_shoal(testbed *self, const char *const *arguments)
{
    return testbed_shoal_run(self, &(subprocess_plan){.arguments = arguments});
}
