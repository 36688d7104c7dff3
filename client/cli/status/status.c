#include "client/cli/status/commands.h"
#include "client/cli/status/print.h"
#include "client/cli/status/watch.h"

typedef struct {
    bool watch;
} status_settings;

static shoal_status report_once(shoal **client, bool json, health_level *level, shoal_error *error)
{
    poller *source = poller_start(client);
    poller_news news;
    shoal_status status = poller_receive(source, &news, error);
    if (status == SHOAL_OK) {
        status_print(&news, json);
        *level = health_level_of(&news.report);
    }
    poller_stop(&source);
    return status;
}

static int run_status(invocation *call)
{
    static const int exit_statuses[] = {
        [HEALTH_OK] = 0, [HEALTH_DEGRADED] = 1, [HEALTH_CRITICAL] = 2, [HEALTH_UNREACHABLE] = 2};
    const status_settings *settings = call->settings;
    health_level level = HEALTH_UNREACHABLE;
    shoal_error error;
    shoal_status status =
        command_connect(call, &(shoal_settings){.caller_runs_callbacks = true}, &error);
    if (status == SHOAL_OK)
        status = settings->watch ? status_watch(&call->client, call->json, &level, &error)
                                 : report_once(&call->client, call->json, &level, &error);
    if (status == SHOAL_OK)
        return exit_statuses[level];
    command_fail(call, &error, NULL);
    return exit_statuses[HEALTH_UNREACHABLE]; /* 1 would claim that the data is safe */
}

static const command_option status_options[] = {
    {"watch", 'w', OPTION_FLAG, offsetof(status_settings, watch),
     .help = "update every second, with graphs, until q is pressed"},
    {0},
};

const command status_command = {
    .name = "status",
    .summary = "Say whether the data is safe, and show every node",
    .details = "The exit status is 0 if the cluster is healthy, 1 if it is degraded, and 2 if it\n"
               "is critical or cannot be reached.",
    .example = "shoal status --watch",
    .options = status_options,
    .settings_size = sizeof(status_settings),
    .run = run_status,
};
