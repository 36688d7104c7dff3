#include "client/cli/output.h"
#include "client/cli/setup/commands.h"
#include "client/cli/setup/enrol.h"

#include <stdlib.h>

typedef struct {
    unsigned role; /* counted from ACCESS_READER */
} keygen_settings;

static int run_keygen(invocation *call)
{
    const keygen_settings *settings = call->settings;
    access_level role = ACCESS_READER + settings->role;
    const char *path = call->operands[0];
    key_pair pair;
    shoal_error error;
    if (key_file_create(path, &pair, &error) != SHOAL_OK)
        return command_fail(
            call, &error,
            error.status == SHOAL_EXISTS ? "A key is never replaced: choose another name." : NULL);

    char *line = enrol_line(path, role, &pair.public);
    if (call->json) {
        output_json(json_pack("{ssssss}", "public", key_to_text(pair.public.bytes).text, "role",
                              access_name(role), "line", line));
    } else {
        fprintf(stderr, "To admit this key, add this line to the NameNode's keys file:\n");
        puts(line);
    }
    free(line);
    return EXIT_SUCCESS;
}

static const command_option keygen_options[] = {
    {.name = "role",
     .type = OPTION_CHOICE,
     .offset = offsetof(keygen_settings, role),
     .value = "reader|writer|admin|node",
     .fallback = "reader",
     .help = "what the printed line allows"},
    {0},
};

const command keygen_command = {
    .name = "keygen",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Make a key",
    .details = "Writes a key pair to FILE, which only you can read, and prints the line that\n"
               "admits it. The secret half is never printed.",
    .example = "shoal keygen --role writer alice.key >> keys",
    .options = keygen_options,
    .settings_size = sizeof(keygen_settings),
    .run = run_keygen,
};
