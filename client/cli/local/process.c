#include "client/cli/local/process.h"

#include "client/cli/local/folder.h"
#include "client/cli/text_file.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DYING_WAIT_MS = 5000, /* for the kernel to release a killed server's port and locks */
    STOP_WAIT_MS = 30000, /* after each signal */
    LOG_SHOWN_BYTES = 2000,
};

static const char program[] = "shoald";
static const char etcd[] = "etcd";
static const char etcd_option[] = "--config-file";

/* ---- Finding --------------------------------------------------------------------------------- */

/* Reads /proc/PID/`what` and terminates it. A process that has gone gives nothing. */
static size_t read_proc(pid_t pid, const char *what, char *out, size_t room)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, what);
    size_t size = 0;
    FILE *file = fopen(path, "re");
    if (file) {
        size = fread(out, 1, room - 1, file);
        fclose(file);
    }
    out[size] = '\0';
    return size;
}

static bool is_named(pid_t pid, const char *wanted)
{
    char name[32];
    read_proc(pid, "comm", name, sizeof name);
    name[strcspn(name, "\n")] = '\0';
    return strcmp(name, wanted) == 0;
}

/* Whether the process was given a config in `folder`. If so, names it after that. */
static bool runs_from(process *self, const struct stat *folder)
{
    char line[2 * PATH_MAX];
    size_t size = read_proc(self->pid, "cmdline", line, sizeof line);
    if (size == 0) {
        /* An exiting process gives up its arguments before its port. */
        process_wait_for_exit(self, DYING_WAIT_MS);
        return false;
    }
    size_t first = strlen(line) + 1;
    if (first < size && strcmp(line + first, etcd_option) == 0)
        first += sizeof etcd_option;
    if (first >= size || first + strlen(line + first) + 1 != size)
        return false;

    const char *config = line + first;
    char *path =
        memory_format("/proc/%d/%s/%s", self->pid, *config == '/' ? "root" : "cwd", config);
    struct stat found;
    bool matches = folder_recognize(strrchr(path, '/') + 1, self) &&
                   stat(dirname(path), &found) == 0 && found.st_dev == folder->st_dev &&
                   found.st_ino == folder->st_ino;
    free(path);
    return matches;
}

shoal_status process_find_all(const char *folder, process_list *out, shoal_error *error)
{
    *out = (process_list){0};
    struct stat identity;
    if (stat(folder, &identity) != 0)
        return error_system(error, errno, "%s", text_quote(bytes_of(folder)).text);
    DIR *all = opendir("/proc");
    if (!all)
        return error_system(error, errno, "list processes in /proc");

    for (const struct dirent *entry; (entry = readdir(all));) {
        process found = {.pid = (pid_t)strtol(entry->d_name, NULL, 10)};
        if (found.pid <= 0 || !(is_named(found.pid, program) || is_named(found.pid, etcd)))
            continue;
        /* The handle comes first, so that it cannot be of a later owner of the number. */
        found.handle = pidfd_open(found.pid, 0);
        if (found.handle < 0)
            continue;
        if (!runs_from(&found, &identity)) {
            close(found.handle);
            continue;
        }
        process_list_add(out, &found);
    }
    closedir(all);
    return SHOAL_OK;
}

void process_list_add(process_list *self, const process *added)
{
    self->items = memory_resize(self->items, (self->count + 1) * sizeof *added);
    self->items[self->count++] = *added;
}

void process_list_free(process_list *self)
{
    for (size_t i = 0; i < self->count; i++) {
        if (self->items[i].pid)
            close(self->items[i].handle);
    }
    free(self->items);
    *self = (process_list){0};
}

/* ---- Starting -------------------------------------------------------------------------------- */

/* The shoald beside this program, or else the bare name, which is looked for on PATH. */
static char *find_program(void)
{
    char *own = realpath("/proc/self/exe", NULL);
    char *beside = own ? memory_format("%s/%s", dirname(own), program) : NULL;
    free(own);
    if (beside && access(beside, X_OK) == 0)
        return beside;
    free(beside);
    return memory_text(bytes_of(program));
}

/* Gives an errno value. The child keeps none of our descriptors, or a script that reads our output
 * would wait for the whole cluster to exit. */
static int spawn(pid_t *pid, const char *const *arguments, const char *folder, int log)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, log, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    if (folder)
        posix_spawn_file_actions_addchdir_np(&files, folder);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    int code =
        posix_spawnp(pid, arguments[0], &files, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return code;
}

/* etcd looks for the files that its config names in the folder in which it runs. */
static shoal_status spawn_server(const process *self, const char *folder, int log, pid_t *pid,
                                 shoal_error *error)
{
    folder_path config = folder_config(folder, self->name);
    if (self->kind == SERVER_ETCD) {
        int code = spawn(pid, (const char *[]){etcd, etcd_option, config.text, NULL}, folder, log);
        return code ? error_system(error, code, "run etcd (Debian's etcd-server), from PATH")
                    : SHOAL_OK;
    }
    char *shoald = find_program();
    int code = spawn(pid, (const char *[]){shoald, config.text, NULL}, NULL, log);
    free(shoald);
    return code ? error_system(error, code, "run shoald, from beside this program or from PATH")
                : SHOAL_OK;
}

static shoal_status start_with_log(process *self, const char *folder, int log, shoal_error *error)
{
    pid_t pid;
    shoal_status status = spawn_server(self, folder, log, &pid, error);
    if (status != SHOAL_OK)
        return status;
    self->handle = pidfd_open(pid, 0);
    if (self->handle < 0) {
        int code = errno;
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return error_system(error, code, "watch %s", self->name);
    }
    self->pid = pid;
    self->is_child = true;
    return SHOAL_OK;
}

shoal_status process_start(process *self, const char *folder, shoal_error *error)
{
    folder_path path = folder_file(folder, self->name, ".log");
    int log = open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (log < 0)
        return error_system(error, errno, "open %s", text_quote(bytes_of(path.text)).text);
    self->log_start = lseek(log, 0, SEEK_END);
    shoal_status status = start_with_log(self, folder, log, error);
    close(log);
    return status;
}

shoal_status process_run_tool(const char *const *arguments, shoal_error *error)
{
    int log = memfd_create("output", MFD_CLOEXEC);
    pid_t pid = 0;
    int code = log < 0 ? errno : spawn(&pid, arguments, NULL, log);
    int ending = 0;
    if (code == 0 && TEMP_FAILURE_RETRY(waitpid(pid, &ending, 0)) < 0)
        code = errno;
    char said[SHOAL_MESSAGE_SIZE];
    ssize_t size = pread(log, said, sizeof said, 0);
    if (log >= 0)
        close(log);
    if (code != 0)
        return error_system(error, code, "run %s, from PATH", arguments[0]);
    if (ending != 0)
        return error_set(error, SHOAL_IO, "%s failed: %s", arguments[0],
                         text_quote(bytes_at(said, (size_t)MAX(size, 0))).text);
    return SHOAL_OK;
}

shoal_status process_write_pid(const process *self, const char *folder, shoal_error *error)
{
    return text_file_print(folder_file(folder, self->name, ".pid").text, TEXT_FILE_REPLACE, error,
                           "%d\n", self->pid);
}

/* ---- Watching -------------------------------------------------------------------------------- */

static bool holds_socket(pid_t pid, const char *inode)
{
    char path[32];
    char wanted[48];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    snprintf(wanted, sizeof wanted, "socket:[%s]", inode);
    DIR *descriptors = opendir(path);
    if (!descriptors)
        return false;
    bool holds = false;
    for (const struct dirent *entry; !holds && (entry = readdir(descriptors));) {
        char target[sizeof wanted] = "";
        holds = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
                strcmp(target, wanted) == 0;
    }
    closedir(descriptors);
    return holds;
}

static bool listens_in(pid_t pid, const char *socket_table)
{
    FILE *sockets = fopen(socket_table, "re");
    if (!sockets)
        return false;
    bool listens = false;
    for (char line[256]; !listens && fgets(line, sizeof line, sockets);) {
        char inode[24];
        /* The fourth column is the state, in which 0A is LISTEN, and the tenth is the inode. */
        listens = sscanf(line, "%*s %*s %*s 0A %*s %*s %*s %*s %*s %23s", inode) == 1 &&
                  holds_socket(pid, inode);
    }
    fclose(sockets);
    return listens;
}

bool process_is_listening(const process *self)
{
    return listens_in(self->pid, "/proc/net/tcp") || listens_in(self->pid, "/proc/net/tcp6");
}

bool process_wait_for_exit(const process *self, int wait_ms)
{
    struct pollfd exited = {.fd = self->handle, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&exited, 1, wait_ms)) > 0;
}

const char *process_reap(process *self, char words[static 64])
{
    int status = 0;
    if (!self->is_child || waitpid(self->pid, &status, 0) < 0 || status == 0)
        snprintf(words, 64, "has stopped");
    else if (WIFSIGNALED(status))
        snprintf(words, 64, "was killed by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        snprintf(words, 64, "exited with status %d", WEXITSTATUS(status));
    close(self->handle);
    self->pid = 0;
    return words;
}

void process_show_log(const process *self, const char *folder)
{
    FILE *log = fopen(folder_file(folder, self->name, ".log").text, "re");
    if (!log)
        return;
    fseeko(log, 0, SEEK_END);
    off_t start = MAX(self->log_start, ftello(log) - LOG_SHOWN_BYTES);
    fseeko(log, start, SEEK_SET);
    char line[LOG_SHOWN_BYTES + 1];
    for (bool whole = start == self->log_start; fgets(line, sizeof line, log); whole = true) {
        if (whole)
            fprintf(stderr, "  %.*s\n", (int)strcspn(line, "\n"), line);
    }
    fclose(log);
}

/* ---- Stopping -------------------------------------------------------------------------------- */

static bool in_round(const process *self, server_kind kind)
{
    return self->pid && self->kind == kind;
}

static shoal_status await_stop(process *self, shoal_error *error)
{
    /* Killing a server loses nothing that it has acknowledged. */
    if (!process_wait_for_exit(self, STOP_WAIT_MS) &&
        (pidfd_send_signal(self->handle, SIGKILL, NULL, 0) != 0 ||
         !process_wait_for_exit(self, STOP_WAIT_MS)))
        return error_set(error, SHOAL_TIMEOUT, "%s (pid %d) did not stop",
                         text_quote(bytes_of(self->name)).text, self->pid);
    char words[64];
    process_reap(self, words);
    return SHOAL_OK;
}

static shoal_status stop_round(process *processes, size_t count, server_kind kind,
                               shoal_error *error)
{
    /* Asked politely, the last members of etcd wait for many seconds for one to take over. */
    int signal_number = kind == SERVER_ETCD ? SIGKILL : SIGTERM;
    for (process *each = processes; each < processes + count; each++) {
        if (!in_round(each, kind))
            continue;
        if (pidfd_send_signal(each->handle, signal_number, NULL, 0) != 0 && errno != ESRCH)
            return error_system(error, errno, "stop pid %d", each->pid);
        pidfd_send_signal(each->handle, SIGCONT, NULL, 0); /* or a frozen one would never hear */
    }
    shoal_status status = SHOAL_OK;
    for (process *each = processes; each < processes + count; each++) {
        if (in_round(each, kind) && await_stop(each, error) != SHOAL_OK)
            status = SHOAL_TIMEOUT;
    }
    return status;
}

shoal_status process_stop_all(process *processes, size_t count, shoal_error *error)
{
    shoal_status worst = SHOAL_OK;
    for (server_kind kind = SERVER_KINDS; kind-- > 0;) {
        shoal_status status = stop_round(processes, count, kind, error);
        worst = status != SHOAL_OK ? status : worst;
    }
    return worst;
}
