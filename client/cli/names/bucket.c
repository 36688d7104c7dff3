#include "client/cli/names/bucket.h"

#include "client/cli/spelling.h"
#include "src/base/memory.h"
#include "src/base/text.h"
#include "src/protocol/buckets.h"

#include <stdlib.h>

static shoal_status store_access(shoal *client, const char *path, const shoal_info *bucket,
                                 bool public, shoal_error *error)
{
    shoal_attribute *kept = memory_new((bucket->attribute_count + 1) * sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; i < bucket->attribute_count; i++)
        if (strcmp(bucket->attributes[i].name, S3_PUBLIC_ATTRIBUTE) != 0)
            kept[count++] = bucket->attributes[i];
    if (public)
        kept[count++] = (shoal_attribute){S3_PUBLIC_ATTRIBUTE, "1"};
    shoal_request request = {.op = SHOAL_SET_ATTRIBUTES,
                             .path = path,
                             .attributes = kept,
                             .attribute_count = count,
                             .mtime_ns = &bucket->mtime_ns,
                             .if_version = bucket->version};
    shoal_status status = shoal_call(client, &request, NULL, error);
    free(kept);
    return status;
}

static shoal_status set_access(shoal *client, const char *path, bool public, shoal_error *error)
{
    shoal_result *found;
    shoal_status status = shoal_stat(client, path, &found, error);
    if (status != SHOAL_OK)
        return status;
    if (found->info.type == SHOAL_DIRECTORY)
        status = store_access(client, path, &found->info, public, error);
    else
        status = error_set(error, SHOAL_NOT_A_DIRECTORY, "%s is a file, not a bucket",
                           text_quote(bytes_of(path)).text);
    shoal_result_free(&found);
    return status;
}

static bool is_top_level(const char *path)
{
    const char *name = path + strspn(path, "/");
    const char *rest = name + strcspn(name, "/");
    return *name && rest[strspn(rest, "/")] == '\0';
}

static int run_bucket(invocation *call)
{
    const char *action = call->operands[0];
    const char *path = call->operands[1];
    bool public = strcmp(action, "public") == 0;
    if (!public && strcmp(action, "private") != 0) {
        spelling guess = {.typed = bytes_of(action)};
        spelling_consider(&guess, "public");
        spelling_consider(&guess, "private");
        return command_misused(call, "%s", spelling_complaint(&guess, "action", "").message);
    }
    if (bytes_starts_with(bytes_of(path), bytes_of("s3://")))
        path += strlen("s3:/");
    if (!is_top_level(path))
        return command_misused(call, "a bucket is a top-level directory, which %s is not",
                               text_quote(bytes_of(path)).text);
    shoal_error error;
    if (set_access(call->client, path, public, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);
    return EXIT_SUCCESS;
}

const command bucket_command = {
    .name = "bucket",
    .operands = "public|private NAME",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Let anyone read a bucket's objects over HTTP, or stop that",
    .details = "A bucket is a top-level directory. A public one answers GET and HEAD of its\n"
               "objects without a key, at every broker. Listing and writing still need a key.",
    .example = "shoal bucket public photos",
    .connects = true,
    .run = run_bucket,
};
