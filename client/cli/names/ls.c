#include "client/cli/names/commands.h"
#include "client/cli/names/entry.h"
#include "client/cli/names/pages.h"
#include "client/cli/output.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    bool details;
    bool human;
    bool recursive;
    bool zero;
} ls_settings;

typedef struct {
    const invocation *call;
    const ls_settings *settings;
    bool marks_directories;
    output_list json;
} listing;

static void print_details(const ls_settings *settings, const shoal_info *info)
{
    short_text size = text_size(info->size);
    if (!settings->human)
        snprintf(size.text, sizeof size.text, "%" PRIu64, info->size);
    printf("%-4s %*s  %s  ", entry_type_name(info->type), settings->human ? 10 : 13, size.text,
           entry_time(info->mtime_ns, false).text);
}

static void print_entry(listing *self, const char *name, const shoal_info *info)
{
    if (self->call->json) {
        output_list_add(&self->json, entry_json("name", name, info));
        return;
    }
    if (self->settings->details)
        print_details(self->settings, info);
    if (self->settings->zero) {
        output_write(bytes_at(name, strlen(name) + 1));
        return;
    }
    output_name(bytes_of(name));
    if (info->type == SHOAL_DIRECTORY && self->marks_directories)
        putchar('/');
    if (info->type == SHOAL_LINK && self->settings->details) {
        fputs(" -> ", stdout);
        output_name(bytes_of(info->target));
    }
    putchar('\n');
}

static void print_heading(const listing *self, const char *path)
{
    const invocation *call = self->call;
    if (call->operand_count < 2 || call->json || self->settings->zero)
        return;
    if (path != call->operands[0])
        putchar('\n');
    output_name(bytes_of(path));
    puts(":");
}

static shoal_status list_directory(listing *self, const char *path, shoal_error *error)
{
    pages all = {
        .client = self->call->client, .path = path, .recursive = self->settings->recursive};
    for (bool first = true; !output_failed() && pages_next(&all, error); first = false) {
        if (first)
            print_heading(self, path);
        for (size_t i = 0; i < all.page->entry_count; i++)
            print_entry(self, all.page->entries[i].name, &all.page->entries[i]);
    }
    pages_close(&all);
    return all.status;
}

static shoal_status list_file(listing *self, const char *path, shoal_error *error)
{
    shoal_result *found = NULL;
    shoal_status status = shoal_stat(self->call->client, path, &found, error);
    if (status == SHOAL_OK)
        print_entry(self, path, &found->info);
    shoal_result_free(&found);
    return status;
}

static shoal_status list_path(invocation *call, const char *path, const char **advice,
                              shoal_error *error)
{
    (void)advice;
    listing self = {
        .call = call, .settings = call->settings, .marks_directories = isatty(STDOUT_FILENO)};
    shoal_status status = list_directory(&self, path, error);
    if (status == SHOAL_NOT_A_DIRECTORY)
        status = list_file(&self, path, error);
    if (call->json && (status == SHOAL_OK || self.json.count > 0)) {
        output_list_end(&self.json);
        putchar('\n');
    }
    return status;
}

static int run_ls(invocation *call)
{
    return for_each_path(call, list_path);
}

static const command_option ls_options[] = {
    {"long", 'l', OPTION_FLAG, offsetof(ls_settings, details),
     .help = "show type, size and modification time"},
    {"human-readable", 'h', OPTION_FLAG, offsetof(ls_settings, human),
     .help = "with -l, show sizes as KiB, MiB and so on"},
    {"recursive", 'R', OPTION_FLAG, offsetof(ls_settings, recursive),
     .help = "list everything below, as paths from PATH"},
    {"zero", '0', OPTION_FLAG, offsetof(ls_settings, zero),
     .help = "print names unescaped, each ending in NUL"},
    {0},
};

const command ls_command = {
    .name = "ls",
    .operands = "[PATH...]",
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "List a directory",
    .details = "PATH defaults to the root. A directory's size is that of all the files below it.\n"
               "Control characters and bytes that are not UTF-8 are shown escaped.",
    .example = "shoal ls -l /photos",
    .options = ls_options,
    .settings_size = sizeof(ls_settings),
    .connects = true,
    .run = run_ls,
};
