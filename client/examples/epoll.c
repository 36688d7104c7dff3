/* Stores a file and fetches it from the program's own event loop, which runs the callbacks.
 *
 *     cc epoll.c -lshoal
 */
#include <shoal.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

typedef struct {
    int waiting;
    bool failed;
} progress;

static void on_result(void *context, const shoal_result *result)
{
    progress *state = context;
    state->waiting--;
    state->failed |= result->status != SHOAL_OK;
    if (result->status != SHOAL_OK)
        fprintf(stderr, "%s\n", result->message);
    else if (result->data)
        printf("%.*s\n", (int)result->size, (const char *)result->data);
}

static void submit(shoal *client, shoal_request request, progress *state)
{
    request.path = "/examples/epoll.txt";
    request.callback = on_result;
    request.context = state;
    state->waiting++;
    shoal_error error;
    if (shoal_submit(client, &request, NULL, &error) != SHOAL_OK)
        on_result(state, &(shoal_result){.status = error.status, .message = error.message});
}

static bool run_loop(shoal *client, const progress *state)
{
    int loop = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};
    bool ok = epoll_ctl(loop, EPOLL_CTL_ADD, shoal_descriptor(client), &event) == 0;
    while (ok && state->waiting > 0) {
        ok = epoll_wait(loop, &event, 1, -1) >= 0 || errno == EINTR;
        shoal_run_callbacks(client);
    }
    if (!ok)
        perror("epoll");
    close(loop);
    return ok;
}

int main(void)
{
    shoal *client = NULL;
    shoal_error error;
    if (shoal_open(&client, &(shoal_settings){.caller_runs_callbacks = true}, &error) != SHOAL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    /* Requests on one path keep their order, so the get need not wait for the put. */
    const char *text = "Hello from an event loop";
    progress state = {0};
    submit(client,
           (shoal_request){.op = SHOAL_PUT, .data = text, .size = strlen(text), .overwrite = true},
           &state);
    submit(client, (shoal_request){.op = SHOAL_GET}, &state);
    bool ok = run_loop(client, &state);
    shoal_close(&client, 0, NULL);
    return ok && !state.failed ? 0 : 1;
}
