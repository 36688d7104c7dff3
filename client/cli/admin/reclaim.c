#include "client/cli/admin/commands.h"
#include "client/cli/admin/follow.h"
#include "client/cli/output.h"
#include "client/cli/spelling.h"
#include "src/protocol/admin.h"

#include <stdlib.h>

static int run_reclaim(invocation *call)
{
    if (strcmp(call->operands[0], "resume") != 0) {
        spelling guess = {.typed = bytes_of(call->operands[0])};
        spelling_consider(&guess, "resume");
        return command_misused(call, "%s", spelling_complaint(&guess, "action", "").message);
    }
    arena memory;
    arena_init(&memory, SHOAL_MESSAGE_SIZE);
    resume_result result = {0};
    shoal_error error;
    shoal_status status =
        admin_ask(call->client, &op_resume_reclaim, &result, &memory, &result, &error);
    arena_free(&memory);
    if (status != SHOAL_OK)
        return command_fail(call, &error, NULL);
    if (call->json)
        output_json(json_pack("{sb}", "was_paused", result.was_paused));
    else
        puts(result.was_paused ? "Reclaiming has resumed." : "Reclaiming was not paused.");
    return EXIT_SUCCESS;
}

const command reclaim_command = {
    .name = "reclaim",
    .operands = "resume",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Let space be reclaimed again after a recovery",
    .details = "After 'shoald --recover', the DataNodes may hold chunks of files whose names\n"
               "were lost, so nothing is deleted and removing files frees no space. Run this\n"
               "once you are content with what was recovered: those chunks then go for good.",
    .example = "shoal reclaim resume",
    .connects = true,
    .run = run_reclaim,
};
