/* shoald: runs, in the foreground, the server that a config file's section names. */
#include "broker/broker.h"
#include "nodes/namenode/mirror/recover.h"
#include "nodes/roles.h"
#include "src/base/log.h"
#include "src/base/standard_streams.h"
#include "src/server/descriptors.h"

#include <signal.h>
#include <sodium/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EXIT_OK, EXIT_FAILED, EXIT_USAGE };

static const char usage[] =
    "Usage: shoald FILE           run the NameNode, DataNode or broker that FILE describes\n"
    "       shoald --check FILE   check FILE, and print the settings that it gives\n"
    "       shoald --recover FILE [--accept-stale]\n"
    "                             rebuild that NameNode's lost metadata from the DataNodes; with\n"
    "                             --accept-stale, even if a much newer copy may be out of reach\n"
    "       shoald --version\n"
    "\n"
    "The log goes to standard error. SIGTERM or Ctrl-C stops the server cleanly.\n";

static const config_section *const sections[] = {
    &namenode_role.section,
    &datanode_role.section,
    &broker_role.section,
};

/* libzmq asks for the process's ID at each look at a mailbox, to notice a fork: a third of the
 * system calls of a lone request. shoald never forks, so it stands in for the C library's call. */
__attribute__((visibility("default"))) pid_t getpid(void)
{
    static _Atomic pid_t known;
    if (!known)
        known = (pid_t)syscall(SYS_getpid);
    return known;
}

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

static int recover(const config *file, bool accept_stale)
{
    if (config_section_of(file) != &namenode_role.section) {
        fputs("shoald: --recover needs a NameNode's config file\n", stderr);
        return EXIT_USAGE;
    }
    if (namenode_has_failover(config_settings(file))) {
        fputs("shoald: --recover would lose the latest changes, which are in etcd: start this "
              "NameNode with an empty data_dir instead. If etcd's data is lost too, and that of "
              "every NameNode, remove the etcd setting first (see docs/failover.md)\n",
              stderr);
        return EXIT_FAILED;
    }
    prepare_process();
    recover_options options = {config_settings(file), namenode_data_dir(config_settings(file)),
                               accept_stale, stdout};
    shoal_error error;
    if (recover_metadata(&options, &error) == SHOAL_OK)
        return EXIT_OK;
    fprintf(stderr, "shoald: cannot recover the metadata: %s\n", error.message);
    return EXIT_FAILED;
}

static bool is_option(const char *argument, const char *option)
{
    return strcmp(argument, option) == 0;
}

typedef struct {
    const char *path;
    bool check;
    bool recover;
    bool accept_stale;
} command_line;

static bool parse(int count, char **arguments, command_line *out)
{
    for (int i = 1; i < count; i++) {
        if (is_option(arguments[i], "--check"))
            out->check = true;
        else if (is_option(arguments[i], "--recover"))
            out->recover = true;
        else if (is_option(arguments[i], "--accept-stale"))
            out->accept_stale = true;
        else if (arguments[i][0] != '-' && !out->path)
            out->path = arguments[i];
        else
            return false;
    }
    return out->path && (out->recover ? !out->check : !out->accept_stale);
}

int main(int count, char **arguments)
{
    standard_streams_reserve();
    if (count == 2 && (is_option(arguments[1], "--help") || is_option(arguments[1], "-h")))
        return fputs(usage, stdout) < 0;
    if (count == 2 && is_option(arguments[1], "--version"))
        return puts("shoald " SHOAL_VERSION) < 0;
    command_line asked = {0};
    if (!parse(count, arguments, &asked)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    config *file;
    shoal_error error = {.message = "libsodium cannot start"};
    if (sodium_init() < 0 ||
        config_load(asked.path, sections, COUNT_OF(sections), &file, &error) != SHOAL_OK) {
        fprintf(stderr, "shoald: %s\n", error.message);
        return EXIT_FAILED;
    }
    int result = EXIT_OK;
    if (asked.check)
        config_print(file, stdout);
    else if (asked.recover)
        result = recover(file, asked.accept_stale);
    else
        result = serve(file);
    config_destroy(&file);
    return fflush(stdout) == 0 ? result : EXIT_FAILED;
}
