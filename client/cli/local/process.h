/*
 * The processes of a local cluster.
 *
 * One belongs to the cluster if it is a shoald or an etcd that was given a config in its folder.
 * That is read from /proc and never from a pid file, so a number that has been reused is never
 * signalled, and a server that was restarted by hand still counts.
 */
#pragma once

#include "src/base/error.h"

#include <limits.h>
#include <sys/types.h>

/* Each kind needs those before it. */
typedef enum {
    SERVER_ETCD,
    SERVER_NAMENODE,
    SERVER_DATANODE,
    SERVER_BROKER,
    SERVER_KINDS
} server_kind;

typedef struct {
    char name[NAME_MAX + 1]; /* of its config, without the suffix */
    server_kind kind;
    pid_t pid;  /* 0 if it is not running */
    int handle; /* a pidfd, which is readable once it has exited */
    bool is_child;
    off_t log_start; /* where a child's lines begin in NAME.log */
} process;

typedef struct {
    process *items;
    size_t count;
} process_list;

/* Finds the processes that run from `folder`, giving any that are dying the time to finish. */
shoal_status process_find_all(const char *folder, process_list *out, shoal_error *error);
void process_list_add(process_list *self, const process *added);
void process_list_free(process_list *self);

/* Runs it on its config, in a session of its own and logging to NAME.log. */
shoal_status process_start(process *self, const char *folder, shoal_error *error);

/* Runs a program from PATH to its end. If it fails, `error` has what it said. */
shoal_status process_run_tool(const char *const *arguments, shoal_error *error);

shoal_status process_write_pid(const process *self, const char *folder, shoal_error *error);

/* Whether this very process, and not merely something on its port, accepts connections. */
bool process_is_listening(const process *self);

bool process_wait_for_exit(const process *self, int wait_ms);

/* Lets go of a process that has exited, and says how it ended: "was killed by SIGKILL". */
const char *process_reap(process *self, char words[static 64]);

/* Copies the last of what a child has logged to standard error. */
void process_show_log(const process *self, const char *folder);

/* Stops those of `count` that are running and waits for them. They go kind by kind, last to
 * first, so that each can take its leave of those that it needs. */
shoal_status process_stop_all(process *processes, size_t count, shoal_error *error);
