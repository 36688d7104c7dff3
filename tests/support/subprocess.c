#include "tests/support/subprocess.h"

#include "src/base/clock.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_NOT_STARTED = 127, EXIT_SIGNALLED = 128, POLL_US = 2000 };

static size_t count_words(const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static bool sets_same_name(const char *const *words, const char *assignment)
{
    size_t name_size = strcspn(assignment, "=") + 1;
    for (; *words; words++) {
        if (strncmp(*words, assignment, name_size) == 0)
            return true;
    }
    return false;
}

static const char **merge_environment(const char *const *extra)
{
    const char *const *inherited = (const char *const *)environ;
    size_t count = count_words(extra);
    const char **merged = memory_new((count + count_words(inherited) + 1) * sizeof *merged);
    for (size_t i = 0; i < count; i++)
        merged[i] = extra[i];
    for (; *inherited; inherited++) {
        if (!sets_same_name(merged, *inherited))
            merged[count++] = *inherited;
    }
    return merged;
}

static int open_output(const char *log)
{
    int output = log ? open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)
                     : memfd_create("output", MFD_CLOEXEC);
    if (output < 0)
        FAIL("open a program's output: %m");
    return output;
}

/* After fork() in a process with threads, so it must not allocate. */
_Noreturn static void become(const subprocess_plan *plan, const subprocess *self, int input,
                             const char **environment, pid_t parent)
{
    /* A change of group would clear the death signal, so it comes first. */
    bool ready = (!plan->group || setgid(plan->group) == 0) &&
                 prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
                 setpgid(0, 0) == 0 && dup2(input, STDIN_FILENO) >= 0 &&
                 dup2(self->out, STDOUT_FILENO) >= 0 && dup2(self->err, STDERR_FILENO) >= 0 &&
                 (!plan->folder || chdir(plan->folder) == 0);
    /* Ignored signals are inherited: we ignore SIGPIPE, and a shell's background jobs SIGINT. */
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGINT, SIG_DFL);
    if (ready)
        execvpe(plan->arguments[0], (char *const *)plan->arguments, (char *const *)environment);
    perror(plan->arguments[0]);
    _exit(EXIT_NOT_STARTED);
}

subprocess subprocess_start(const subprocess_plan *plan)
{
    int input[2];
    if (pipe2(input, O_CLOEXEC) != 0 || fcntl(input[1], F_SETFL, O_NONBLOCK) != 0)
        FAIL("make a pipe: %m");
    (void)signal(SIGPIPE, SIG_IGN);
    subprocess self = {.input = input[1],
                       .out = open_output(plan->log),
                       .err = open_output(plan->log),
                       .timeout_ms = plan->timeout_ms ? plan->timeout_ms : TEST_PATIENCE_MS};
    const char **environment = merge_environment(plan->environment);
    pid_t parent = getpid();
    self.pid = fork();
    if (self.pid == 0)
        become(plan, &self, input[0], environment, parent);
    free(environment);
    close(input[0]);
    if (self.pid < 0)
        FAIL("start %s: %m", plan->arguments[0]);
    return self;
}

void subprocess_feed(subprocess *self, bytes input)
{
    while (input.size > 0) {
        struct pollfd room = {.fd = self->input, .events = POLLOUT};
        if (poll(&room, 1, (int)self->timeout_ms) == 0) {
            subprocess_kill(self);
            FAIL("the program stopped reading its input");
        }
        ssize_t sent = write(self->input, input.data, input.size);
        if (sent < 0 && errno == EPIPE)
            return;
        if (sent > 0)
            input = bytes_slice(input, (size_t)sent, input.size - (size_t)sent);
    }
}

static buffer read_output(int output)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", output);
    return scratch_read(path);
}

char *subprocess_output(const subprocess *self)
{
    return (char *)read_output(self->out).data;
}

uint64_t subprocess_figure(const subprocess *self, const char *file, const char *label)
{
    char *path = memory_format("/proc/%d/%s", self->pid, file);
    buffer report = scratch_read(path);
    const char *line = strstr((const char *)report.data, label);
    assert_non_null(line);
    uint64_t figure = strtoull(line + strlen(label), NULL, 10);
    buffer_free(&report);
    free(path);
    return figure;
}

bool subprocess_running(const subprocess *self)
{
    siginfo_t ended = {0};
    return self->pid > 0 &&
           waitid(P_PID, (id_t)self->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0;
}

void subprocess_signal(const subprocess *self, int signal_number)
{
    assert_true(self->pid > 0);
    assert_int_equal(kill(self->pid, signal_number), 0);
}

/* Until the process is reaped, its ID cannot name another's process or group. */
static int kill_and_reap(subprocess *self)
{
    kill(-self->pid, SIGKILL);
    kill(self->pid, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(self->pid, &status, 0));
    if (self->input >= 0)
        close(self->input);
    close(self->out);
    close(self->err);
    *self = (subprocess){0};
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}

void subprocess_kill(subprocess *self)
{
    if (self->pid > 0)
        kill_and_reap(self);
}

bool subprocess_has_sanitizer_report(const char *output)
{
    return strstr(output, "Sanitizer: ") || strstr(output, ": runtime error: ");
}

subprocess_result subprocess_finish(subprocess *self)
{
    assert_true(self->pid > 0);
    close(self->input);
    self->input = -1;
    int64_t deadline_us = clock_now_us() + self->timeout_ms * US_PER_MS;
    while (subprocess_running(self) && clock_now_us() < deadline_us)
        usleep(POLL_US);
    bool late = subprocess_running(self);

    buffer out = read_output(self->out);
    subprocess_result result = {
        .out = (char *)out.data, .out_size = out.size, .err = (char *)read_output(self->err).data};
    result.status = kill_and_reap(self);
    if (late || subprocess_has_sanitizer_report(result.err))
        FAIL("%s\nthe program %s", result.err, late ? "ran out of time" : "upset a sanitizer");
    return result;
}

subprocess_result subprocess_run(const subprocess_plan *plan)
{
    subprocess self = subprocess_start(plan);
    subprocess_feed(&self, plan->input);
    return subprocess_finish(&self);
}

void subprocess_result_free(subprocess_result *self)
{
    free(self->out);
    free(self->err);
    *self = (subprocess_result){0};
}

void subprocess_require(const char *const *arguments)
{
    subprocess_result result = subprocess_run(&(subprocess_plan){.arguments = arguments});
    if (result.status != 0)
        FAIL("%s%s%s ended with status %d", result.out, result.err, arguments[0], result.status);
    subprocess_result_free(&result);
}
