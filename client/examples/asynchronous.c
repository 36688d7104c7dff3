/* Stores a thousand files with many in flight, which is how to go fast.
 *
 *     cc asynchronous.c -lshoal
 */
#include <shoal.h>

#include <stdatomic.h>
#include <stdio.h>

enum { FILES = 1000 };

/* Runs on the library's thread. */
static void on_stored(void *stored, const shoal_result *result)
{
    if (result->status == SHOAL_OK)
        atomic_fetch_add((atomic_int *)stored, 1);
    else
        fprintf(stderr, "%s\n", result->message);
}

static shoal_status store(shoal *client, int number, atomic_int *stored, shoal_error *error)
{
    char path[64];
    snprintf(path, sizeof path, "/examples/numbers/%d", number);
    shoal_request put = {.op = SHOAL_PUT,
                         .path = path,
                         .data = &number,
                         .size = sizeof number,
                         .overwrite = true,
                         .callback = on_stored,
                         .context = stored};
    shoal_status status = shoal_wait_for_room(client, put.size, 60000, error);
    return status == SHOAL_OK ? shoal_submit(client, &put, NULL, error) : status;
}

int main(void)
{
    shoal *client = NULL;
    shoal_error error;
    atomic_int stored = 0;
    shoal_status status = shoal_open(&client, NULL, &error);
    for (int number = 0; status == SHOAL_OK && number < FILES; number++)
        status = store(client, number, &stored, &error);
    if (status == SHOAL_OK)
        status = shoal_flush(client, &error);
    if (status != SHOAL_OK)
        fprintf(stderr, "%s\n", error.message);
    shoal_close(&client, 0, NULL);
    printf("stored %d files\n", atomic_load(&stored));
    return atomic_load(&stored) == FILES ? 0 : 1;
}
