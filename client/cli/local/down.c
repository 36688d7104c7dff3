#include "client/cli/local/commands.h"
#include "client/cli/local/folder.h"
#include "client/cli/output.h"
#include "src/base/text.h"

#include <stdlib.h>

static int run_down(invocation *call)
{
    const char *folder = call->operand_count ? call->operands[0] : FOLDER_DEFAULT;
    shoal_error error;
    size_t stopped;
    shoal_status status = folder_stop(folder, &stopped, &error);
    if (status != SHOAL_OK)
        return command_fail(
            call, &error,
            status == SHOAL_NOT_FOUND ? "Name the folder that was given to 'shoal up'." : NULL);

    if (call->json)
        output_json(json_pack("{sI}", "stopped", (json_int_t)stopped));
    else if (stopped == 0)
        printf("Nothing was running from %s.\n", text_quote(bytes_of(folder)).text);
    else
        printf("Stopped %zu server%s.\n", stopped, stopped == 1 ? "" : "s");
    return EXIT_SUCCESS;
}

const command down_command = {
    .name = "down",
    .operands = "[DIR]",
    .max_operands = 1,
    .summary = "Stop a cluster that 'shoal up' started",
    .details = "Stops the servers that run from DIR (default: " FOLDER_DEFAULT ") and waits for\n"
               "them to exit. The data stays, and 'shoal up' brings it back.",
    .example = "shoal down /tmp/cluster",
    .run = run_down,
};
