#include "client/lib/direct.h"

#include "client/lib/caller.h"
#include "client/lib/client.h"

typedef struct {
    job job;
    rpc_call call;
    peer to;
    direct_callback *callback;
    void *context;
    void *answer;
} direct_job;

static void on_reply(rpc_call *call, const void *result, const shoal_error *error)
{
    direct_job *self = CONTAINER_OF(call, direct_job, call);
    if (result) {
        self->answer = arena_new(&self->job.memory, MAX(call->op->result->size, 1));
        wire_copy(call->op->result, result, &self->job.memory, self->answer);
    }
    job_finish(&self->job, error);
}

static void send_call(job *base)
{
    direct_job *self = CONTAINER_OF(base, direct_job, job);
    /* The call's own deadline ends the job, since rpc can say what went wrong. */
    loop_timer_stop(base->client->events, &base->timer);
    self->call.deadline_us = base->deadline_us;
    shoal *client = base->client;
    rpc_send(self->to.address.data ? rpc_host_at(client->calls, self->to) : client->namenode,
             &self->call);
}

static void stop(job *base)
{
    rpc_cancel(&CONTAINER_OF(base, direct_job, job)->call);
}

static const job_kind direct_kind = {.size = sizeof(direct_job), .run = send_call, .stop = stop};

static void report(void *context, const shoal_result *result)
{
    direct_job *self = context;
    if (!self->callback)
        return;
    if (result->status == SHOAL_OK) {
        self->callback(self->context, self->answer, NULL);
        return;
    }
    shoal_error error;
    error_format(&error, result->status, "%s", result->message);
    self->callback(self->context, NULL, &error);
}

static direct_job *direct_new(shoal *client, job_role role, const direct_request *request)
{
    job *base = job_new_of_kind(client, role, &(request_args){.timeout_ms = request->timeout_ms},
                                &direct_kind);
    direct_job *self = CONTAINER_OF(base, direct_job, job);
    wire_copy(&peer_schema, &request->to, &base->memory, &self->to);
    void *item = arena_new(&base->memory, MAX(request->op->item->size, 1));
    if (request->item)
        wire_copy(request->op->item, request->item, &base->memory, item);
    self->call = (rpc_call){
        .op = request->op,
        .item = item,
        .done = on_reply,
        .wait_for_host = request->wait_for_host,
    };
    self->callback = request->callback;
    self->context = request->context;
    base->callback = report;
    base->context = self;
    return self;
}

void direct_spawn(shoal *client, const direct_request *request)
{
    direct_job *self = direct_new(client, JOB_INNER, request);
    job_spawn(&self->job, report, self);
}

shoal_status client_send(shoal *client, const direct_request *request, shoal_error *error)
{
    shoal_status status = caller_may_use(client, error);
    if (status != SHOAL_OK)
        return status;
    return client_start(&direct_new(client, JOB_CALLBACK, request)->job, NULL, error);
}

shoal_status client_ask(shoal *client, const direct_request *request, arena *memory, void *result,
                        shoal_error *error)
{
    shoal_status status = caller_may_wait(client, error);
    if (status != SHOAL_OK)
        return status;
    direct_job *self = direct_new(client, JOB_BLOCKING, request);
    status = client_run(&self->job, error);
    if (status != SHOAL_OK)
        return status;
    if (result)
        wire_copy(request->op->result, self->answer, memory, result);
    job_free(&self->job);
    return SHOAL_OK;
}
