#include "client/cli/command.h"

#include "client/cli/help.h"
#include "client/cli/options.h"
#include "client/cli/output.h"
#include "client/cli/spelling.h"
#include "client/lib/internal.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

static const char *usual_advice(shoal_status status)
{
    switch (status) {
    case SHOAL_UNAVAILABLE:
    case SHOAL_TIMEOUT:
        return "Run 'shoal status' to see what is down. --config or --namenode chooses the "
               "cluster, and 'shoal up' starts one on this machine.";
    case SHOAL_UNKNOWN_OUTCOME:
        return "The change may have been made: look with 'shoal stat' before trying again.";
    case SHOAL_CORRUPT:
        return "Run 'shoal check' to repair what can be repaired and list the rest.";
    case SHOAL_NO_SPACE:
        return "Free some space and try again. 'shoal status' shows how full the cluster is.";
    case SHOAL_CHANGED:
    case SHOAL_BUSY:
        return "Run the command again.";
    case SHOAL_DENIED:
        return "For a local file, check its permissions. For the cluster, check the key that the "
               "config names, and its role in the NameNode's keys file.";
    default:
        return NULL;
    }
}

int command_fail(const invocation *call, const shoal_error *error, const char *advice)
{
    if (!advice)
        advice = usual_advice(error->status);
    else if (!*advice)
        advice = NULL;
    if (call->json && !call->output_is_data) {
        json_t *failure = json_pack("{ss}", "error", shoal_status_name(error->status));
        json_set_text(failure, "message", bytes_of(error->message));
        if (advice)
            json_set_text(failure, "advice", bytes_of(advice));
        output_json(failure);
    }
    output_flush(); /* so that the two streams stay in order when they go to one place */
    fprintf(stderr, "shoal: %s\n%s%s", error->message, advice ? advice : "", advice ? "\n" : "");
    return EXIT_FAILURE;
}

int command_misused(const invocation *call, const char *format, ...)
{
    shoal_error error = {.status = SHOAL_INVALID};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);

    char *advice = call->command ? memory_format("See 'shoal %s --help'.", call->command->name)
                                 : memory_format("See 'shoal --help'.");
    command_fail(call, &error, advice);
    free(advice);
    return EXIT_USAGE;
}

shoal_status command_connect(invocation *call, const shoal_settings *settings, shoal_error *error)
{
    shoal_settings chosen = settings ? *settings : (shoal_settings){0};
    if (call->config)
        chosen.config = call->config;
    if (call->namenode)
        chosen.namenode = call->namenode;
    return shoal_open(&call->client, &chosen, error);
}

static void explain_wait(void *context, const void *result, const shoal_error *error)
{
    (void)result;
    const shoal *client = context;
    if (!error || error->status != SHOAL_UNAVAILABLE)
        return;
    fprintf(stderr, "shoal: waiting up to %s for the NameNode at %s, which is not there\n",
            text_duration(client_timeout_ms(client)).text,
            text_quote(client_namenode(client).address).text);
}

/* Requests wait for a NameNode that is down, which to a person would look like a hang. */
static void warn_if_namenode_is_down(shoal *client)
{
    direct_request ping = {.op = &op_ping, .callback = explain_wait, .context = client};
    if (isatty(STDERR_FILENO))
        client_send(client, &ping, NULL);
}

static const command *find(const command *const *list, const char *name)
{
    while (*list && strcmp((*list)->name, name) != 0)
        list++;
    return *list;
}

const command *command_named(const char *name)
{
    const command *found = find(commands, name);
    return found ? found : find(unlisted_commands, name);
}

static int refuse_unknown_command(const invocation *call, const char *name)
{
    /* What other tools call the same things. */
    static const char *const synonyms[][2] = {
        {"list", "ls"},     {"remove", "rm"},     {"delete", "rm"},      {"rmdir", "rm"},
        {"move", "mv"},     {"rename", "mv"},     {"upload", "put"},     {"download", "get"},
        {"start", "up"},    {"stop", "down"},     {"fsck", "check"},     {"df", "status"},
        {"drain", "node"},  {"health", "status"}, {"copy", "cp"},        {"rsync", "sync"},
        {"mirror", "sync"}, {"restore", "trash"}, {"undelete", "trash"},
    };
    spelling guess = {.typed = bytes_of(name)};
    for (const command *const *each = commands; *each; each++)
        spelling_consider(&guess, (*each)->name);
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(name, synonyms[i][0]) == 0)
            guess.best = synonyms[i][1];
    return command_misused(call, "%s", spelling_complaint(&guess, "command", "").message);
}

static int print_version(const invocation *call)
{
    if (call->json)
        output_json(json_pack("{ss}", "version", SHOAL_VERSION));
    else
        puts("shoal " SHOAL_VERSION);
    return EXIT_SUCCESS;
}

static int parse_and_run(invocation *call, void *settings)
{
    const command *chosen = call->command;
    shoal_error error;
    shoal_status status = options_parse_command(call, settings, &error);
    if (call->help) {
        help_print_command(stdout, chosen);
        return EXIT_SUCCESS;
    }
    if (status != SHOAL_OK)
        return command_misused(call, "%s", error.message);
    if (call->version)
        return print_version(call);
    if (call->operand_count < chosen->min_operands)
        return command_misused(call, "%s needs %s", chosen->name, chosen->operands);
    if (call->operand_count > chosen->max_operands)
        return command_misused(call, "%s does not expect %s", chosen->name,
                               text_quote(bytes_of(call->operands[chosen->max_operands])).text);
    for (size_t i = 0; i < call->operand_count; i++)
        if (!call->operands[i][0]) /* an unset shell variable must not come to mean the root */
            return command_misused(call, "operand %zu is empty", i + 1);
    if (chosen->connects && command_connect(call, NULL, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);
    if (chosen->connects)
        warn_if_namenode_is_down(call->client);
    call->settings = settings;
    return chosen->run(call);
}

static int run_without_command(const invocation *call)
{
    if (call->version)
        return print_version(call);
    help_print_overview(call->help ? stdout : stderr);
    return call->help ? EXIT_SUCCESS : EXIT_USAGE;
}

int command_main(int argc, char **argv)
{
    invocation call = {0};
    shoal_error error;
    if (options_parse_leading(&call, argc, argv, &error) != SHOAL_OK)
        return command_misused(&call, "%s", error.message);
    if (call.operand_count > 0 && strcmp(call.operands[0], "help") == 0) {
        call.help = true;
        call.operands++;
        call.operand_count--;
    }
    if (call.operand_count == 0)
        return run_without_command(&call);

    const char *name = call.operands[0];
    call.command = command_named(name);
    if (!call.command) {
        for (size_t i = 1; i < call.operand_count; i++)
            call.json |= strcmp(call.operands[i], "--json") == 0;
        return refuse_unknown_command(&call, name);
    }
    void *settings = memory_new(MAX(call.command->settings_size, 1));
    int exit_status = parse_and_run(&call, settings);
    shoal_close(&call.client, 0, NULL);
    free(settings);
    return exit_status;
}
