#include "tests/support/console.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

enum { WORDS_MAX = 32, READ_BYTES = 65536 };

static void console_destroy(void *context)
{
    console *self = context;
    if (self->pid) {
        kill(self->pid, SIGKILL);
        waitpid(self->pid, NULL, 0);
    }
    close(self->master);
    close(self->slave);
    buffer_free(&self->seen);
    free(self);
}

/* The child of a process with threads, so it makes only system calls. */
static _Noreturn void become(const console *self, const char **words)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    close(self->master);
    if (login_tty(self->slave) == 0)
        execv(words[0], (char **)words);
    _exit(127);
}

console *console_start(testbed *bed, const char *const *arguments, const char *variable)
{
    console *self = memory_new(sizeof *self);
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    assert_int_equal(openpty(&self->master, &self->slave, NULL, NULL, &size), 0);
    fcntl(self->master, F_SETFL, O_NONBLOCK);
    testbed_defer(bed, console_destroy, self);

    char *program = test_build_path("bin/shoal");
    const char *words[WORDS_MAX] = {"/usr/bin/env",
                                    "--unset=NO_COLOR",
                                    "LC_ALL=C.UTF-8",
                                    "TERM=xterm",
                                    variable ? variable : "TERM=xterm",
                                    program,
                                    "--config",
                                    bed->client_config.text};
    size_t count = 0;
    while (words[count])
        count++;
    for (; *arguments && count + 1 < WORDS_MAX; arguments++)
        words[count++] = *arguments;

    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0)
        become(self, words);
    self->pid = pid;
    free(program);
    return self;
}

const char *console_text(console *self)
{
    for (;;) {
        uint8_t *room = buffer_reserve(&self->seen, READ_BYTES);
        ssize_t size = read(self->master, room, READ_BYTES);
        if (size <= 0) {
            *room = 0;
            return (const char *)self->seen.data;
        }
        buffer_append(&self->seen, bytes_at(room, (size_t)size));
    }
}

void console_forget(console *self)
{
    console_text(self);
    self->seen.size = 0;
}

void console_wait_for(console *self, const char *text)
{
    for (test_wait waiting = {0}; !strstr(console_text(self), text);)
        test_wait_pause(&waiting, __FILE__, __LINE__, text);
}

void console_type(console *self, const char *keys)
{
    assert_int_equal(write(self->master, keys, strlen(keys)), strlen(keys));
}

void console_resize(console *self, unsigned short columns, unsigned short rows)
{
    struct winsize size = {.ws_row = rows, .ws_col = columns};
    assert_int_equal(ioctl(self->master, TIOCSWINSZ, &size), 0);
}

bool console_is_cooked(const console *self)
{
    struct termios settings;
    assert_int_equal(tcgetattr(self->master, &settings), 0);
    return (settings.c_lflag & (ECHO | ICANON)) == (ECHO | ICANON);
}

int console_finish(console *self)
{
    int status = 0;
    WAIT_UNTIL(console_text(self) && waitpid(self->pid, &status, WNOHANG) == self->pid);
    self->pid = 0;
    if (!WIFEXITED(status) || subprocess_has_sanitizer_report(console_text(self)))
        FAIL("shoal ended badly (%#x):\n%s", status, console_text(self));
    return WEXITSTATUS(status);
}
