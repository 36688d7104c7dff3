#include "client/cli/copy/cat.h"

#include "client/cli/copy/commands.h"
#include "client/cli/output.h"
#include "src/config/value.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };

typedef struct {
    uint64_t offset;
    const char *length;
} cat_settings;

/* A write that fails is left to output_end(). */
static shoal_status cat_file(shoal *client, const shoal_request *request, shoal_error *error)
{
    shoal_reader *reader;
    shoal_status status = shoal_reader_open(client, request, &reader, error);
    if (status != SHOAL_OK)
        return status;
    /* A larger pipe means fewer switches between us and its reader. Other files refuse this. */
    if (shoal_reader_info(reader)->size > PIPE_BYTES)
        fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_BYTES);
    const void *data;
    size_t size;
    do
        status = shoal_reader_next(reader, &data, &size, error);
    while (status == SHOAL_OK && size > 0 && output_write(bytes_at(data, size)));
    shoal_reader_close(&reader);
    return status;
}

int cat_files(const invocation *call, size_t count, shoal_request range)
{
    int exit_status = EXIT_SUCCESS;
    for (size_t i = 0; i < count && !output_failed(); i++) {
        shoal_error error;
        range.path = call->operands[i];
        shoal_status status = cat_file(call->client, &range, &error);
        if (status != SHOAL_OK)
            exit_status = command_fail(call, &error, NULL);
        if (status == SHOAL_UNAVAILABLE || status == SHOAL_TIMEOUT)
            break;
    }
    return exit_status;
}

/* To the library a length of 0 means all, so ask for a range past the end of any file. */
static shoal_status choose_range(const cat_settings *settings, shoal_request *request,
                                 shoal_error *error)
{
    request->offset = settings->offset;
    if (!settings->length)
        return SHOAL_OK;
    shoal_status status = value_parse_size(settings->length, &request->length, error);
    if (status == SHOAL_OK && request->length == 0)
        request->offset = INT64_MAX;
    return status;
}

static int run_cat(invocation *call)
{
    call->output_is_data = true;
    shoal_request request = {0};
    shoal_error error;
    if (choose_range(call->settings, &request, &error) != SHOAL_OK)
        return command_misused(call, "--length: %s", error.message);
    return cat_files(call, call->operand_count, request);
}

static const command_option cat_options[] = {
    {.name = "offset",
     .type = OPTION_SIZE,
     .offset = offsetof(cat_settings, offset),
     .value = "N",
     .help = "start this many bytes in"},
    {.name = "length",
     .type = OPTION_TEXT,
     .offset = offsetof(cat_settings, length),
     .value = "N",
     .help = "write at most this many bytes"},
    {0},
};

const command cat_command = {
    .name = "cat",
    .operands = "PATH...",
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Write files to standard output",
    .example = "shoal cat --offset 1M --length 4K /logs/today",
    .options = cat_options,
    .settings_size = sizeof(cat_settings),
    .connects = true,
    .run = run_cat,
};
