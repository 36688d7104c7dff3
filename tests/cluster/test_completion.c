/* The bash completion script, with this build's shoal behind it. */
#include "tests/support/script.h"

#include <stdlib.h>

/* `tab LINE` prints the line as Tab would leave it, and then any choices; `gives` checks that. */
static const char tools[] =
    "source \"$script\"; compopt() { asked=$2; }\n"
    "tab() { asked= COMP_TYPE=9 COMP_LINE=$1 COMP_POINT=${#1}; _shoal shoal ''\n"
    "    case ${#COMPREPLY[@]}$asked in 1) echo \"$1${COMPREPLY[0]} \";;\n"
    "    1nospace) echo \"$1${COMPREPLY[0]}\";; *) echo \"$1|$asked\" \"${COMPREPLY[@]}\";; esac; "
    "}\n"
    "gives() { diff <(tab \"shoal $1\") <(echo \"shoal $1$2\"); }\n";

static void check(testbed *bed, const char *script)
{
    char *path = realpath("configs/install/completion.bash", NULL);
    assert_non_null(path);
    char *whole = memory_format("script='%s'\n%s%s", path, tools, script);
    subprocess_result result = script_run(bed, whole);
    free(whole);
    free(path);
    EXPECT_RESULT(result, 0, "");
}

static void commands_options_and_actions_come_from_the_tables(void **state)
{
    check(*state, "gives sy 'nc '; gives '--json help tr' 'ash '; gives 'sync --de' 'lete '\n"
                  "gives 'node un' 'drain '; gives 'keygen --role wr' 'iter '\n"
                  "gives 'ls --config ' '|default'; gives 'status ' '|'");
}

static void each_operand_is_completed_on_its_own_side(void **state)
{
    check(*state, "mkdir -p sides/photos; touch sides/{plan,plan.b,removed}; shoal put -r sides /\n"
                  "shoal rm /sides/removed; gives 'ls /si' des/; gives 'ls /sides/ph' otos/\n"
                  "gives 'ls /sides/pl' an; gives 'ls /sides/plan' '| plan.b plan '\n"
                  "gives 'put /si' '|default'; gives 'put -r a /si' des/\n"
                  "gives 'get /si' des/; gives 'get /sides/plan ' '|default'\n"
                  "gives 'sync /si' '|default'; gives 'sync a shoal:/si' des/\n"
                  "gives 'trash restore /sides/' 'removed '; gives 'cat /absent/' '|'\n"
                  "SHOAL_CONFIG=absent gives '--config client.conf ls /si' des/");
}

static void odd_names_reach_the_command_exactly_and_run_nothing(void **state)
{
    check(*state,
          "n=0; for name in 'a b' \"it's\" '$(touch ran)`touch ran`' $'new\\nline\\xff' \\\n"
          "        '\\\"*!;' $'\\e[2J\\'' $'caf\\xc3\\xa9'; do\n"
          "    n=$((n + 1)); echo $n | shoal put - \"/odd/$n/$name/$name\"\n"
          "    line=$(tab \"$(tab \"shoal cat /odd/$n/\")\")\n"
          "    [[ $line != *$'\\e'* ]]; test $(eval \"$line\") = $n\n"
          "done; test ! -e ran; gives \"ls '/odd/1/a \" b/\n"
          "gives 'ls \"/odd/2/' \"it's/\"; gives \"ls '/odd/2/\" \"'it\\\\'s/''\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_options_and_actions_come_from_the_tables),
        cmocka_unit_test(each_operand_is_completed_on_its_own_side),
        cmocka_unit_test(odd_names_reach_the_command_exactly_and_run_nothing),
    };
    return cmocka_run_group_tests(tests, testbed_setup_one_datanode, testbed_teardown);
}
