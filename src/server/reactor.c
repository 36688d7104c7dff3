#include "src/server/reactor_internal.h"

#include "src/base/clock.h"

#include <stdlib.h>
#include <unistd.h>

static void resume_processors(void *context)
{
    reactor *self = context;
    for (size_t i = 0; i < self->processor_count; i++)
        processor_resume(self->processors[i]);
}

static shoal_status add_processors(reactor *self, shoal_error *error)
{
    size_t count = self->options.settings->processors;
    self->processors = memory_new((count + 1) * sizeof *self->processors);
    listener *sockets = memory_new(count * sizeof *sockets);
    shoal_status status = listener_open_tcp(self->options.settings->listen, sockets, count, error);
    for (size_t i = 0, opened = status == SHOAL_OK ? count : 0; i < opened; i++) {
        if (status == SHOAL_OK)
            status = processor_new(self, i, sockets[i], &self->processors[self->processor_count++],
                                   error);
        else
            close(sockets[i].descriptor);
    }
    free(sockets);
    return status;
}

static shoal_status add_local_processor(reactor *self, shoal_error *error)
{
    const server_settings *settings = self->options.settings;
    listener socket;
    shoal_status status = listener_open_ipc(settings->ipc, settings->ipc_group, &socket, error);
    if (status != SHOAL_OK)
        return status;
    self->ipc_path = settings->ipc;
    return processor_new(self, 0, socket, &self->processors[self->processor_count++], error);
}

shoal_status reactor_start(const reactor_options *options, reactor **out, shoal_error *error)
{
    reactor *self = *out = memory_new(sizeof *self);
    self->options = *options;
    self->started_us = clock_now_us();
    pthread_mutex_init(&self->meter_lock, NULL);
    budget_init(&self->funds, options->settings->queue_bytes, resume_processors, self);

    shoal_status status = socket_context_new(options->settings->processors, &self->context, error);
    /* CURVE admits everybody unless the gate is there, so it comes first and goes last. */
    if (status == SHOAL_OK && options->settings->key.path)
        status =
            key_gate_start(self->context, options->settings, options->namenode, &self->gate, error);
    if (status == SHOAL_OK)
        status = add_processors(self, error);
    if (status == SHOAL_OK && options->settings->ipc)
        status = add_local_processor(self, error);
    if (status != SHOAL_OK) {
        reactor_destroy(out);
        return status;
    }
    self->workers = work_pool_new("worker", options->settings->workers);
    for (size_t i = 0; i < self->processor_count; i++)
        processor_start(self->processors[i]);
    return SHOAL_OK;
}

void reactor_stop(reactor *self)
{
    if (!self || !self->workers)
        return;
    for (size_t i = 0; i < self->processor_count; i++)
        processor_stop_reading(self->processors[i]);
    work_pool_stop(self->workers);
}

void reactor_destroy(reactor **pointer)
{
    reactor *self = *pointer;
    if (!self)
        return;
    reactor_stop(self);
    for (size_t i = 0; i < self->processor_count; i++)
        processor_stop(self->processors[i]);
    if (self->ipc_path)
        unlink(self->ipc_path);
    key_gate_destroy(&self->gate);
    /* Replies that libzmq still holds call back into the budget, and that into the processors. */
    socket_context_destroy(&self->context);
    for (size_t i = 0; i < self->processor_count; i++)
        processor_destroy(&self->processors[i]);
    work_pool_destroy(&self->workers);
    budget_free(&self->funds);
    pthread_mutex_destroy(&self->meter_lock);
    free(self->processors);
    free(self);
    *pointer = NULL;
}

void reactor_defer(reactor *self, task *work, task_function *run)
{
    work_pool_push(self->workers, work, run);
}

server_stats reactor_stats(reactor *self)
{
    int64_t now_us = clock_now_us();
    server_stats stats = {
        .role = bytes_of(self->options.role),
        .version = bytes_of(SHOAL_VERSION),
        .uptime_ms = (uint64_t)((now_us - self->started_us) / US_PER_MS),
        .queue_depth = atomic_load(&self->unanswered),
        .queue_bytes = budget_request_bytes(&self->funds),
    };
    pthread_mutex_lock(&self->meter_lock);
    meter_read(&self->recent, now_us, &stats);
    pthread_mutex_unlock(&self->meter_lock);
    return stats;
}

access_level reactor_access_of(reactor *self, const public_key *key)
{
    return self->gate ? key_gate_access(self->gate, key) : ACCESS_NONE;
}

shoal_status reactor_keys(reactor *self, const keys_item *asked, arena *memory, keys_result *out,
                          shoal_error *error)
{
    if (!self->options.settings->keys)
        return error_set(error, SHOAL_INVALID, "this %s has no keys file", self->options.role);
    *out = key_gate_keys(self->gate, asked->edition, memory);
    return SHOAL_OK;
}
