/* `stat` and `du`, which are two views of one lookup. */
#include "client/cli/names/commands.h"
#include "client/cli/names/entry.h"
#include "client/cli/output.h"

#include <inttypes.h>

static void print_text(const char *label, const char *text)
{
    printf("%-10s ", label);
    output_name(bytes_of(text));
    putchar('\n');
}

static void print_stat(const invocation *call, const char *path, const shoal_info *info)
{
    if (call->json) {
        output_json(entry_json("path", path, info));
        return;
    }
    if (path != call->operands[0])
        putchar('\n');
    print_text("path:", path);
    print_text("type:", entry_type_name(info->type));
    if (info->type == SHOAL_LINK)
        print_text("target:", info->target);
    printf("size:      %" PRIu64 " (%s)\n", info->size, text_size(info->size).text);
    if (info->type == SHOAL_DIRECTORY)
        printf("files:     %" PRIu64 "\n", info->files);
    print_text("modified:", entry_time(info->mtime_ns, true).text);
    print_text("version:", info->version);
    if (info->type == SHOAL_FILE)
        printf("crc32c:    %08" PRIx32 "\n", info->crc32c);
    for (size_t i = 0; i < info->attribute_count; i++) {
        fputs("attribute: ", stdout);
        output_name(bytes_of(info->attributes[i].name));
        putchar('=');
        output_name(bytes_of(info->attributes[i].value));
        putchar('\n');
    }
}

static void print_usage(const invocation *call, const char *path, const shoal_info *info)
{
    uint64_t files = info->type == SHOAL_DIRECTORY ? info->files : 1;
    if (call->json) {
        json_t *usage =
            json_pack("{sI sI}", "bytes", (json_int_t)info->size, "files", (json_int_t)files);
        json_set_text(usage, "path", bytes_of(path));
        output_json(usage);
        return;
    }
    printf("%" PRIu64 "\t%s\t%" PRIu64 " %s\t", info->size, text_size(info->size).text, files,
           files == 1 ? "file" : "files");
    output_name(bytes_of(path));
    putchar('\n');
}

static shoal_status show_path(invocation *call, const char *path, const char **advice,
                              shoal_error *error)
{
    (void)advice;
    shoal_result *found = NULL;
    shoal_status status = shoal_stat(call->client, path, &found, error);
    if (status == SHOAL_OK)
        (call->command == &du_command ? print_usage : print_stat)(call, path, &found->info);
    shoal_result_free(&found);
    return status;
}

static int run_show(invocation *call)
{
    return for_each_path(call, show_path);
}

const command stat_command = {
    .name = "stat",
    .operands = "PATH...",
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Show all that is known of a file, directory or link",
    .example = "shoal stat --json /photos/cat.jpg",
    .connects = true,
    .run = run_show,
};

const command du_command = {
    .name = "du",
    .operands = "[PATH...]",
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Show the bytes and the number of files below a directory",
    .details = "PATH defaults to the root. It counts one copy of each file, and takes one lookup\n"
               "however large the tree. The columns are separated by tabs.",
    .example = "shoal du /photos /backups",
    .connects = true,
    .run = run_show,
};
