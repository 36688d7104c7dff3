/* Runs tests/cluster/package.sh, which needs ports that no other test will use. */
#include "tests/support/cli_run.h"
#include "tests/support/ports.h"

#include <stdlib.h>

static void package_works_outside_the_checkout_for_an_ordinary_user(void **state)
{
    (void)state;
    enum { SKIPPED = 77, SLOW_TOOLS_MS = 4 * TEST_PATIENCE_MS };
    char *build = test_build_path(".");
    char *port = memory_format("%u", ports_reserve_block());
    subprocess_result result = subprocess_run(&(subprocess_plan){
        .arguments = WORDS("tests/cluster/package.sh", build, port), .timeout_ms = SLOW_TOOLS_MS});
    free(port);
    free(build);
    if (result.status == SKIPPED) {
        subprocess_result_free(&result);
        test_skip("this is not a Debian system");
    }
    EXPECT_RESULT(result, 0, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(package_works_outside_the_checkout_for_an_ordinary_user),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
