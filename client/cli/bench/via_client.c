/* Through libshoal. Each callback submits the next request, so no other thread is woken. */
#include "client/cli/bench/via.h"

#include "src/base/memory.h"
#include "src/protocol/chunks.h"

#include <stdlib.h>

typedef struct {
    shoal *client;
    load *work;
    load_request request;
    buffer room; /* for large files, as each HTTP connection to a peer has */
} lane;

static shoal_callback completed;

static void submit(lane *self)
{
    shoal_error error;
    do {
        shoal_request request = {
            .op = SHOAL_GET, .path = self->request.path, .callback = completed, .context = self};
        if (self->request.is_write) {
            request.op = SHOAL_PUT;
            request.data = self->request.contents.data;
            request.size = self->request.contents.size;
            request.lend = true;
        } else if (self->request.contents.size > CHUNK_MAX) {
            request.length = self->request.contents.size + 1; /* so that a longer file shows */
            request.buffer = buffer_reserve(&self->room, request.length);
        }
        if (shoal_submit(self->client, &request, NULL, &error) == SHOAL_OK)
            return;
    } while (load_fail(self->work, &self->request, error.status, bytes_of(error.message)));
}

static void completed(void *context, const shoal_result *result)
{
    lane *self = context;
    bool more =
        result->status == SHOAL_OK
            ? load_succeed(self->work, &self->request, bytes_at(result->data, result->size))
            : load_fail(self->work, &self->request, result->status, bytes_of(result->message));
    if (more)
        submit(self);
}

shoal_status via_client(const via_plan *plan, load *work, load_score *score, shoal_error *error)
{
    (void)error;
    lane *lanes = memory_new(plan->in_flight * sizeof *lanes);
    for (lane *each = lanes; each < lanes + plan->in_flight; each++) {
        *each = (lane){.client = plan->client, .work = work};
        if (load_next(work, &each->request))
            submit(each);
    }
    *score = load_end(work);
    for (lane *each = lanes; each < lanes + plan->in_flight; each++)
        buffer_free(&each->room);
    free(lanes);
    return SHOAL_OK;
}
