/* Stores a file and fetches it, one call at a time.
 *
 *     cc blocking.c -lshoal
 */
#include <shoal.h>

#include <stdio.h>
#include <string.h>

int main(void)
{
    const char *text = "Hello from C";
    shoal_request put = {.op = SHOAL_PUT,
                         .path = "/examples/blocking.txt",
                         .data = text,
                         .size = strlen(text),
                         .overwrite = true};
    shoal *client = NULL;
    shoal_result *file = NULL;
    shoal_error error;
    bool ok = shoal_open(&client, NULL, &error) == SHOAL_OK &&
              shoal_call(client, &put, NULL, &error) == SHOAL_OK &&
              shoal_get(client, put.path, &file, &error) == SHOAL_OK;
    if (ok)
        printf("%.*s\n", (int)file->size, (const char *)file->data);
    else
        fprintf(stderr, "%s\n", error.message);
    shoal_result_free(&file);
    shoal_close(&client, 0, NULL);
    return ok ? 0 : 1;
}
