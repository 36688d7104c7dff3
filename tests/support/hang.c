#include "tests/support/hang.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_US = 10000 };

struct hang {
    pid_t victim;
    pthread_t tracer;
    atomic_bool stopped;
    atomic_bool refused;
    atomic_bool ending;
};

static pid_t find_thread(pid_t process, const char *name)
{
    char *folder = memory_format("/proc/%d/task", process);
    char *wanted = memory_format("%s\n", name);
    DIR *threads = opendir(folder);
    assert_non_null(threads);
    pid_t found = 0;
    for (const struct dirent *entry; !found && (entry = readdir(threads));) {
        char *path = memory_format("%s/%s/comm", folder, entry->d_name);
        FILE *file = fopen(path, "re");
        char line[32];
        if (file && fgets(line, sizeof line, file) && strcmp(line, wanted) == 0)
            found = (pid_t)strtol(entry->d_name, NULL, 10);
        if (file)
            (void)fclose(file);
        free(path);
    }
    closedir(threads);
    free(wanted);
    free(folder);
    return found;
}

/* The victim goes on when this thread ends. If it is killed first, only this thread can reap it. */
static void *trace(void *context)
{
    hang *self = context;
    self->stopped = ptrace(PTRACE_SEIZE, self->victim, NULL, NULL) == 0 &&
                    ptrace(PTRACE_INTERRUPT, self->victim, NULL, NULL) == 0 &&
                    waitpid(self->victim, NULL, __WALL) == self->victim;
    self->refused = !self->stopped;
    while (!self->ending && waitpid(self->victim, NULL, __WALL | WNOHANG) == 0)
        usleep(POLL_US);
    return NULL;
}

void hang_end(hang *self)
{
    if (!atomic_exchange(&self->ending, true))
        pthread_join(self->tracer, NULL);
}

static void destroy(void *context)
{
    hang_end(context);
    free(context);
}

hang *hang_begin(testbed_node *node, const char *thread_name)
{
    pid_t victim;
    WAIT_UNTIL((victim = find_thread(node->process.pid, thread_name)));
    hang *self = memory_new(sizeof *self);
    self->victim = victim;
    assert_int_equal(pthread_create(&self->tracer, NULL, trace, self), 0);
    testbed_defer(node->bed, destroy, self);
    WAIT_UNTIL(self->stopped || self->refused);
    if (self->refused)
        test_skip("it needs ptrace");
    return self;
}
