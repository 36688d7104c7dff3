#include "broker/http/internal.h"
#include "src/base/clock.h"
#include "src/server/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* Holds a request's head, then its body on the way through, then the reply's head. */
    CONNECTION_BYTES = 32 << 10,
    /* More than any handler has in flight, so that libshoal is never what is full. */
    CALLS_PER_CONNECTION = 1024,
    /* What the kernel may queue beyond the bytes in flight. More only leaves the caches cold. */
    UNSENT_BYTES = 128 << 10,
    GRACE_MS = 1000,
};

struct http_server {
    http_server_options options;
    char *certificate;
    char *key;
    atomic_size_t borrowed_bytes;
    char complaint[200]; /* the first thing that libmicrohttpd said while starting */
    bool running;
    size_t worker_count;
    http_worker workers[];
};

/* ---- A thread -------------------------------------------------------------------------------- */

static void on_timeout(loop_timer *timer)
{
    http_worker *self = CONTAINER_OF(timer, http_worker, timeout);
    loop_watch_again(self->events, &self->sockets);
}

static void on_sockets(loop_watch *watch)
{
    http_worker *self = CONTAINER_OF(watch, http_worker, sockets);
    MHD_run(self->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(self->daemon, &wait_ms) != MHD_YES)
        loop_timer_stop(self->events, &self->timeout);
    else if (wait_ms == 0)
        loop_watch_again(self->events, watch);
    else
        loop_timer_start(self->events, &self->timeout,
                         loop_now_us(self->events) + (int64_t)wait_ms * US_PER_MS, on_timeout);
}

static void on_results(loop_watch *watch)
{
    shoal_run_callbacks(CONTAINER_OF(watch, http_worker, results)->client);
}

static void end_grace(loop_timer *timer)
{
    loop_stop(CONTAINER_OF(timer, http_worker, grace)->events);
}

static void finish_exchanges(http_worker *self)
{
    self->stopping = true;
    loop_timer_start(self->events, &self->grace, clock_now_us() + GRACE_MS * US_PER_MS, end_grace);
    while (!LIST_EMPTY(&self->exchanges) && loop_timer_running(&self->grace))
        loop_run(self->events);
    loop_timer_stop(self->events, &self->grace);
}

static void close_connections(http_worker *self)
{
    /* libmicrohttpd aborts if it is stopped with a connection suspended. */
    live_exchange *each;
    LIST_FOREACH (each, &self->exchanges, link)
        exchange_resume(each);
    loop_watch_stop(self->events, &self->sockets);
    loop_timer_stop(self->events, &self->timeout);
    if (self->daemon)
        MHD_stop_daemon(self->daemon);
}

static void worker_close(void *worker)
{
    http_worker *self = worker;
    finish_exchanges(self);
    close_connections(self);
    /* Abandoned uploads are discarded now, while there is still a client to do it. */
    loop_drain(self->events);
    loop_watch_stop(self->events, &self->results);
    shoal_close(&self->client, GRACE_MS, NULL);
    while (!LIST_EMPTY(&self->exchanges))
        loop_run(self->events);
}

/* ---- Starting -------------------------------------------------------------------------------- */

/* Once it is running, all that it has to say is about what clients do, which would fill the log. */
__attribute__((format(printf, 2, 0))) static void note_complaint(void *server, const char *format,
                                                                 va_list arguments)
{
    http_server *self = server;
    if (self->running || self->complaint[0])
        return;
    vsnprintf(self->complaint, sizeof self->complaint, format, arguments);
    self->complaint[strcspn(self->complaint, "\n")] = 0;
}

/* The daemon takes `socket`, even on failure. */
static shoal_status start_daemon(http_server *self, http_worker *worker, int socket,
                                 shoal_error *error)
{
    const http_settings *settings = self->options.settings;
    setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_BYTES}, sizeof(int));
    struct MHD_OptionItem limits[] = {
        {MHD_OPTION_LISTEN_SOCKET, socket},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)howmany(settings->connections, self->worker_count)},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES},
        {MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)howmany(settings->idle_ms, 1000)},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1},
        {self->certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, self->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, self->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END},
    };
    /* "Turbo" reads a connection before asking epoll about it, which usually saves asking. */
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG | MHD_USE_TURBO |
                     (self->certificate ? MHD_USE_TLS : 0);
    worker->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, connection_on_request, worker, MHD_OPTION_EXTERNAL_LOGGER,
        note_complaint, self, MHD_OPTION_URI_LOG_CALLBACK, connection_on_target, worker,
        MHD_OPTION_NOTIFY_COMPLETED, connection_on_end, worker, MHD_OPTION_NOTIFY_CONNECTION,
        connection_on_change, worker, MHD_OPTION_ARRAY, limits, MHD_OPTION_END);
    if (worker->daemon)
        return SHOAL_OK;
    if (self->certificate)
        return error_set(error, SHOAL_INVALID,
                         "expected a PEM certificate in %s and its key in %s: %s",
                         settings->certificate, settings->key, self->complaint);
    return error_set(error, SHOAL_IO, "serve HTTP on %s: %s", settings->address, self->complaint);
}

static shoal_status worker_open(http_server *self, http_worker *worker, int socket,
                                shoal_error *error)
{
    /* The bytes in flight are bounded here, by http_borrow_memory(). */
    shoal_settings limits = {.max_requests = (uint32_t)self->options.settings->connections *
                                             CALLS_PER_CONNECTION,
                             .max_bytes = SIZE_MAX / 4,
                             .caller_runs_callbacks = true};
    *worker = (http_worker){.options = &self->options, .borrowed_bytes = &self->borrowed_bytes};
    shoal_status status = loop_new(&worker->events, error);
    if (status == SHOAL_OK)
        status = start_daemon(self, worker, socket, error);
    else
        close(socket);
    if (status != SHOAL_OK)
        return status;
    int epoll = MHD_get_daemon_info(worker->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    status = client_open(&worker->client, &self->options.cluster, &limits, error);
    if (status == SHOAL_OK)
        status = loop_watch_descriptor(worker->events, &worker->sockets, epoll, on_sockets, error);
    if (status == SHOAL_OK)
        status = loop_watch_descriptor(worker->events, &worker->results,
                                       shoal_descriptor(worker->client), on_results, error);
    return status;
}

static shoal_status open_workers(http_server *self, shoal_error *error)
{
    listener *sockets = memory_new(self->worker_count * sizeof *sockets);
    shoal_status status =
        listener_open_tcp(self->options.settings->address, sockets, self->worker_count, error);
    size_t opened = status == SHOAL_OK ? self->worker_count : 0;
    for (size_t i = 0; i < opened; i++)
        if (status == SHOAL_OK)
            status = worker_open(self, &self->workers[i], sockets[i].descriptor, error);
        else
            close(sockets[i].descriptor);
    free(sockets);
    return status;
}

static shoal_status read_pem(const char *path, char **out, shoal_error *error)
{
    if (!path)
        return SHOAL_OK;
    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(error, errno, "read %s", path);
    bool has_text = getdelim(out, &(size_t){0}, 0, file) > 0;
    fclose(file);
    return has_text ? SHOAL_OK : error_set(error, SHOAL_INVALID, "%s has no PEM text", path);
}

shoal_status http_server_start(const http_server_options *options, http_server **out,
                               shoal_error *error)
{
    http_server *self = memory_new(sizeof *self + options->threads * sizeof *self->workers);
    self->options = *options;
    self->worker_count = options->threads;
    shoal_status status = read_pem(options->settings->certificate, &self->certificate, error);
    if (status == SHOAL_OK)
        status = read_pem(options->settings->key, &self->key, error);
    if (status == SHOAL_OK)
        status = open_workers(self, error);
    self->running = true;
    for (size_t i = 0; i < self->worker_count && status == SHOAL_OK; i++) {
        http_worker *worker = &self->workers[i];
        worker->thread = (loop_thread){.end = worker_close, .context = worker};
        status = loop_thread_start(&worker->thread, "shoal-http", worker->events, error);
    }
    if (status != SHOAL_OK)
        http_server_destroy(&self);
    *out = self;
    return status;
}

void http_server_destroy(http_server **self)
{
    if (!*self)
        return;
    http_worker *workers = (*self)->workers;
    for (size_t i = 0; i < (*self)->worker_count; i++)
        if (workers[i].thread.started)
            loop_stop(workers[i].events);
    for (size_t i = 0; i < (*self)->worker_count; i++) {
        if (workers[i].thread.started)
            loop_thread_join(&workers[i].thread);
        else if (workers[i].events)
            worker_close(&workers[i]);
        loop_destroy(&workers[i].events);
    }
    free((*self)->certificate);
    free((*self)->key);
    free(*self);
    *self = NULL;
}
