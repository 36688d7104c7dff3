/* The calls that turn a caller's request into a job. */
#include "client/lib/caller.h"
#include "client/lib/client.h"

#include <stdlib.h>

shoal_status client_start(job *added, shoal_id *id, shoal_error *error)
{
    added->room_bytes = added->args.data.size;
    shoal_status status = job_queue_accept(&added->client->queue, added, error);
    if (status != SHOAL_OK) {
        job_free(added);
        return status;
    }
    /* The copy is made last, so that being told SHOAL_BUSY is cheap. */
    if (added->owned && added->owned != added->args.data.data) {
        memcpy(added->owned, added->args.data.data, added->args.data.size);
        added->args.data.data = added->owned;
    }
    if (id)
        *id = added->result.id;
    job_post(added);
    return SHOAL_OK;
}

shoal_status client_run(job *added, shoal_error *error)
{
    shoal_status status = client_start(added, NULL, error);
    if (status != SHOAL_OK)
        return status;
    status = job_wait(added, error);
    if (status != SHOAL_OK)
        job_free(added);
    return status;
}

shoal_status shoal_submit(shoal *client, const shoal_request *request, shoal_id *id,
                          shoal_error *error)
{
    request_args_scratch scratch;
    request_args wanted;
    shoal_status status = caller_may_use(client, error);
    if (status == SHOAL_OK)
        status = request_args_parse(request, &scratch, &wanted, error);
    if (status != SHOAL_OK)
        return status;

    void *copy = NULL;
    if (wanted.data.size > 0 && !request->lend) {
        status = file_bytes_new(wanted.data.size, &copy, error);
        if (status != SHOAL_OK)
            return status;
    }
    job *added = job_new(client, JOB_CALLBACK, &wanted);
    added->owned = copy;
    added->callback = request->callback;
    added->context = request->context;
    return client_start(added, id, error);
}

typedef struct {
    task task;
    shoal *client;
    shoal_id id;
} cancellation;

static void cancel(task *work)
{
    cancellation *self = CONTAINER_OF(work, cancellation, task);
    job_set_cancel(&self->client->jobs, self->id);
    free(self);
}

void shoal_cancel(shoal *client, shoal_id id)
{
    if (caller_may_use(client, NULL) != SHOAL_OK)
        return;
    cancellation *added = memory_new(sizeof *added);
    added->client = client;
    added->id = id;
    loop_post(client->events, &added->task, cancel);
}

shoal_status shoal_call(shoal *client, const shoal_request *request, shoal_result **result,
                        shoal_error *error)
{
    request_args_scratch scratch;
    request_args wanted;
    if (result)
        *result = NULL;
    shoal_status status = caller_may_wait(client, error);
    if (status == SHOAL_OK)
        status = request_args_parse(request, &scratch, &wanted, error);
    if (status != SHOAL_OK)
        return status;

    job *added = job_new(client, JOB_BLOCKING, &wanted);
    status = client_run(added, error);
    if (status != SHOAL_OK)
        return status;
    if (result) {
        *result = &added->result;
    } else {
        shoal_file_close(&added->result.file);
        job_free(added);
    }
    return SHOAL_OK;
}

void shoal_result_free(shoal_result **result)
{
    if (!result || !*result)
        return;
    job_free(CONTAINER_OF(*result, job, result));
    *result = NULL;
}

shoal_status shoal_put(shoal *client, const char *path, const void *data, size_t size,
                       shoal_error *error)
{
    shoal_request request = {.op = SHOAL_PUT, .path = path, .data = data, .size = size};
    return shoal_call(client, &request, NULL, error);
}

shoal_status shoal_get(shoal *client, const char *path, shoal_result **result, shoal_error *error)
{
    return shoal_call(client, &(shoal_request){.op = SHOAL_GET, .path = path}, result, error);
}

shoal_status shoal_stat(shoal *client, const char *path, shoal_result **result, shoal_error *error)
{
    return shoal_call(client, &(shoal_request){.op = SHOAL_STAT, .path = path}, result, error);
}

shoal_status shoal_mkdir(shoal *client, const char *path, shoal_error *error)
{
    return shoal_call(client, &(shoal_request){.op = SHOAL_MKDIR, .path = path}, NULL, error);
}

shoal_status shoal_rename(shoal *client, const char *path, const char *to, shoal_error *error)
{
    shoal_request request = {.op = SHOAL_RENAME, .path = path, .to = to};
    return shoal_call(client, &request, NULL, error);
}

shoal_status shoal_remove(shoal *client, const char *path, shoal_error *error)
{
    return shoal_call(client, &(shoal_request){.op = SHOAL_REMOVE, .path = path}, NULL, error);
}
