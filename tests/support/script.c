#include "tests/support/script.h"

#include "tests/support/ports.h"

#include <stdio.h>
#include <stdlib.h>

subprocess_result script_run(testbed *bed, const char *script)
{
    char *programs = test_build_path("bin");
    char *path = memory_format("PATH=%s:%s", programs, getenv("PATH"));
    char *config = memory_format("SHOAL_CONFIG=%s", bed->client_config.text);
    char *traced = memory_format("trap 'echo \"failed: $BASH_COMMAND\" >&2' ERR\n%s", script);
    subprocess_result result = subprocess_run(
        &(subprocess_plan){.arguments = WORDS("bash", "-e", "-o", "pipefail", "-c", traced),
                           .environment = WORDS(path, config, "LC_ALL=C"),
                           .folder = bed->folder});
    free(traced);
    free(config);
    free(path);
    free(programs);
    return result;
}

subprocess_result trees_compare(testbed *bed, const char *a, const char *b)
{
    char *script =
        memory_format("describe() { find \"$1\" -printf '%%P %%y %%m %%T@ %%l\\n' | sort; }\n"
                      "diff -r --no-dereference '%s' '%s'\n"
                      "diff -a <(describe '%s') <(describe '%s')",
                      a, b, a, b);
    subprocess_result result = script_run(bed, script);
    free(script);
    return result;
}

static void take_down(void *context)
{
    subprocess_result result = testbed_shoal(context, WORDS("down", "c"));
    subprocess_result_free(&result);
}

uint16_t script_reserve_cluster(testbed *bed)
{
    testbed_defer(bed, take_down, bed);
    uint16_t first = ports_reserve_block();
    char text[8];
    (void)snprintf(text, sizeof text, "%u", first);
    setenv("PORT", text, 1);
    return first;
}
