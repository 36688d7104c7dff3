/* shoald: runs, in the foreground, the server that a config file's section names. */
#include "broker/broker.h"
#include "nodes/roles.h"
#include "src/base/log.h"
#include "src/base/standard_streams.h"
#include "src/server/descriptors.h"

#include <signal.h>
#include <sodium/core.h>
#include <sys/stat.h>

enum { EXIT_OK, EXIT_FAILED, EXIT_USAGE };

static const char usage[] =
    "Usage: shoald FILE           run the NameNode, DataNode or broker that FILE describes\n"
    "       shoald --check FILE   check FILE, and print the settings that it gives\n"
    "       shoald --version\n"
    "\n"
    "The log goes to standard error. SIGTERM or Ctrl-C stops the server cleanly.\n";

static const config_section *const sections[] = {
    &namenode_role.section,
    &datanode_role.section,
    &broker_role.section,
};

static void prepare_process(void)
{
    umask(077);
    memory_keep_large_blocks();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    descriptors_raise_limit();
}

static int serve(const config *file)
{
    /* Blocked before any thread starts, so that only sigwait() sees them. */
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    prepare_process();

    const server_role *role = CONTAINER_OF(config_section_of(file), server_role, section);
    const server_settings *settings = config_settings(file);
    if (role != &broker_role)
        descriptors_explain_refusals(settings->key.path != NULL);
    void *server;
    shoal_error error;
    if (role->start(settings, &server, &error) != SHOAL_OK) {
        log_error("the %s cannot start: %s", role->section.name, error.message);
        return EXIT_FAILED;
    }
    log_info("%s %s is listening on %s", role->section.name, SHOAL_VERSION, settings->listen);

    int received;
    sigwait(&stop_signals, &received);
    role->stop(server);
    log_info("stopped");
    return EXIT_OK;
}

static bool is_option(const char *argument, const char *option)
{
    return strcmp(argument, option) == 0;
}

int main(int count, char **arguments)
{
    standard_streams_reserve();
    if (count == 2 && (is_option(arguments[1], "--help") || is_option(arguments[1], "-h")))
        return fputs(usage, stdout) < 0;
    if (count == 2 && is_option(arguments[1], "--version"))
        return puts("shoald " SHOAL_VERSION) < 0;
    bool check = count == 3 && is_option(arguments[1], "--check");
    if (!check && (count != 2 || arguments[1][0] == '-')) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    config *file;
    shoal_error error = {.message = "libsodium cannot start"};
    if (sodium_init() < 0 || config_load(arguments[count - 1], sections, COUNT_OF(sections), &file,
                                         &error) != SHOAL_OK) {
        fprintf(stderr, "shoald: %s\n", error.message);
        return EXIT_FAILED;
    }
    int result = EXIT_OK;
    if (check)
        config_print(file, stdout);
    else
        result = serve(file);
    config_destroy(&file);
    return fflush(stdout) == 0 ? result : EXIT_FAILED;
}
