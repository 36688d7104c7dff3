/*
 * Times every page of a directory's listing, its `du` and its rename, which it then undoes. The
 * cluster is $SHOAL_CONFIG's. Prints JSON.
 */
#include "src/base/clock.h"
#include "src/base/memory.h"
#include "tests/bench/tool.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAGE_ENTRIES = 1000 };

/* Gives milliseconds. `result` may be NULL. */
static double time_call(shoal *client, const shoal_request *request, shoal_result **result)
{
    shoal_error error;
    int64_t began_us = clock_now_us();
    tool_require(shoal_call(client, request, result, &error), &error);
    return (double)(clock_now_us() - began_us) / US_PER_MS;
}

static double time_slowest_page(shoal *client, const char *path, size_t *entries)
{
    double slowest_ms = 0;
    shoal_request request = {.op = SHOAL_LIST, .path = path, .limit = PAGE_ENTRIES};
    shoal_result *previous = NULL;
    do {
        shoal_result *page;
        double took_ms = time_call(client, &request, &page);
        slowest_ms = MAX(slowest_ms, took_ms);
        *entries += page->entry_count;
        request.after = page->next;
        shoal_result_free(&previous);
        previous = page;
    } while (request.after);
    shoal_result_free(&previous);
    return slowest_ms;
}

static double time_rename(shoal *client, const char *path, const char *to)
{
    return time_call(client, &(shoal_request){.op = SHOAL_RENAME, .path = path, .to = to}, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(EXIT_FAILURE, "usage: directory_times PATH");
    const char *path = argv[1];
    char *elsewhere = memory_format("%s.renamed", path);
    shoal *client;
    shoal_error error;
    tool_require(shoal_open(&client, NULL, &error), &error);
    tool_require(shoal_mkdir(client, path, &error), &error); /* so that connecting is not timed */

    size_t entries = 0;
    double page_ms = time_slowest_page(client, path, &entries);
    double du_ms = time_call(client, &(shoal_request){.op = SHOAL_STAT, .path = path}, NULL);
    double rename_ms = time_rename(client, path, elsewhere);
    time_rename(client, elsewhere, path);
    printf("{\"entries\": %zu, \"page_ms\": %.3f, \"du_ms\": %.3f, \"rename_ms\": %.3f}\n", entries,
           page_ms, du_ms, rename_ms);

    shoal_close(&client, 0, NULL);
    free(elsewhere);
    return EXIT_SUCCESS;
}
