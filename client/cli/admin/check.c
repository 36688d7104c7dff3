#include "client/cli/admin/commands.h"
#include "client/cli/admin/file_runs.h"
#include "client/cli/admin/losses.h"
#include "client/cli/admin/verify.h"
#include "client/cli/output.h"
#include "src/base/text.h"
#include "src/protocol/path.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    bool missing_only;
} check_settings;

typedef struct {
    const invocation *call;
    bool verifies;
    check_progress verified;
    losses lost;
    uint64_t lost_files;
    uint64_t offline_files;
    uint64_t trashed_files; /* that are either, and are not counted above */
    bool in_trash;          /* the walk is */
    output_list json;
} check;

static const char *plural(uint64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

static bool name_if_unreadable(void *context, const char *path, run_list runs)
{
    check *self = context;
    file_fate fate = losses_fate_of(&self->lost, runs);
    if (fate == FILE_READABLE)
        return true;
    if (self->in_trash)
        self->trashed_files++;
    else if (fate == FILE_LOST)
        self->lost_files++;
    else
        self->offline_files++;
    const char *state = fate == FILE_LOST ? "lost" : "offline";
    if (self->call->json) {
        json_t *file = json_pack("{ss}", "state", state);
        json_set_text(file, "path", bytes_of(path));
        output_list_add(&self->json, file);
    } else {
        /* Its path may name a sound file by now, which no script must take for a lost one. */
        printf("%s\t", self->in_trash ? "trash" : state);
        output_name(bytes_of(path));
        putchar('\n');
    }
    return !output_failed();
}

static bool all_are_readable(const check *self)
{
    return self->lost_files + self->offline_files == 0;
}

static void print_verified(const check_progress *done)
{
    printf("Verified %" PRIu64 " %s of %" PRIu64 " %s (%s), and mended %" PRIu64 " %s.\n",
           done->copies_verified, plural(done->copies_verified, "copy", "copies"), done->volumes,
           plural(done->volumes, "volume", "volumes"), text_size(done->bytes).text,
           done->chunks_mended, plural(done->chunks_mended, "chunk", "chunks"));
    if (done->copies_skipped > 0)
        printf("%" PRIu64 " %s could not be reached or mended; see 'shoal status'.\n",
               done->copies_skipped, plural(done->copies_skipped, "copy", "copies"));
}

static void print_conclusion(const check *self, const char *path)
{
    if (self->verifies)
        print_verified(&self->verified);
    if (self->offline_files > 0)
        printf("%" PRIu64 " %s offline: bring back the nodes or disks that are down.\n",
               self->offline_files, plural(self->offline_files, "file is", "files are"));
    if (self->lost_files > 0)
        printf("%" PRIu64 " %s beyond repair: put %s again from another source.\n",
               self->lost_files, plural(self->lost_files, "file is", "files are"),
               plural(self->lost_files, "it", "them"));
    if (self->trashed_files > 0)
        printf("%" PRIu64 " %s in the trash cannot be read, which 'shoal status' reports until the "
               "trash expires or is emptied.\n",
               self->trashed_files, plural(self->trashed_files, "file", "files"));
    if (!all_are_readable(self) || self->trashed_files > 0)
        return;
    puts(self->verifies ? "Every file is readable." : "No file is known to be unreadable.");
    if (losses_any(&self->lost) && strcmp(path, "/") == 0)
        puts(
            "The unreadable bytes that 'shoal status' reports belong to no file: they were removed "
            "and are yet to be reclaimed, or are part of an unfinished upload.");
}

static void end_json(const check *self, bool complete)
{
    const check_progress *done = &self->verified;
    if (self->verifies)
        printf(", \"volumes\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"copies_verified\": %" PRIu64
               ", \"copies_skipped\": %" PRIu64 ", \"chunks_mended\": %" PRIu64,
               done->volumes, done->bytes, done->copies_verified, done->copies_skipped,
               done->chunks_mended);
    printf(", \"ok\": %s}\n", complete && all_are_readable(self) ? "true" : "false");
}

/* Only volumes know that they have lost chunks, so naming the files takes a walk of the tree. They
 * are printed as they are found, since there may be too many to hold. */
static shoal_status name_files(check *self, const char *path, bool in_trash, shoal_error *error)
{
    self->in_trash = in_trash;
    self->json = (output_list){0};
    if (self->call->json)
        fputs(in_trash ? ", \"unreadable_in_trash\": " : "{\"unreadable\": ", stdout);
    shoal_status status = SHOAL_OK;
    if (losses_any(&self->lost) && !output_failed())
        status = (in_trash ? file_runs_walk_trash : file_runs_walk)(
            self->call->client, path, name_if_unreadable, self, error);
    if (self->call->json)
        output_list_end(&self->json);
    return status;
}

static shoal_status report(check *self, const char *path, shoal_error *error)
{
    shoal_status status = name_files(self, path, false, error);
    if (status == SHOAL_OK)
        status = name_files(self, path, true, error);
    if (self->call->json)
        end_json(self, status == SHOAL_OK);
    else if (status == SHOAL_OK)
        print_conclusion(self, path);
    return status;
}

static int run_check(invocation *call)
{
    const check_settings *settings = call->settings;
    check self = {.call = call, .verifies = !settings->missing_only};
    char path[SHOAL_PATH_MAX + 1];
    bytes tidy;
    arena memory;
    arena_init(&memory, SHOAL_PATH_MAX);

    shoal_error error;
    shoal_status status =
        path_tidy(bytes_of(call->operand_count ? call->operands[0] : "/"), path, &tidy, &error);
    if (status == SHOAL_OK) /* a misspelt path must not pass for a healthy one */
        status = shoal_stat(call->client, path, NULL, &error);
    if (status == SHOAL_OK && self.verifies)
        status = verify_copies(call->client, path, &self.verified, &error);
    if (status == SHOAL_OK)
        status = losses_fetch(&self.lost, call->client, &memory, &error);
    if (status == SHOAL_OK)
        status = report(&self, path, &error);

    losses_free(&self.lost);
    arena_free(&memory);
    if (status != SHOAL_OK)
        return command_fail(call, &error, NULL);
    return all_are_readable(&self) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const command_option check_options[] = {
    {"missing", 0, OPTION_FLAG, offsetof(check_settings, missing_only),
     .help = "read no data: list only what is known to be lost"},
    {0},
};

const command check_command = {
    .name = "check",
    .operands = "[PATH]",
    .max_operands = 1,
    .summary = "Verify every copy now, and repair what can be repaired",
    .details = "PATH defaults to the root. Each file that cannot be read is named as 'lost' (no\n"
               "copy is good) or 'offline' (a node or disk that is down may have one). The exit\n"
               "status is 0 if every file is readable, not counting those named as 'trash'.",
    .example = "shoal check /photos",
    .options = check_options,
    .settings_size = sizeof(check_settings),
    .connects = true,
    .run = run_check,
};
