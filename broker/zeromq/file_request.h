/*
 * One message about files, from its decoded header to its reply.
 *
 * It is a job for each file, and a plain request is a batch of one. A read takes two rounds: its
 * files are opened, which fixes their versions, sizes and place in the connection's order; then,
 * once there is room for the reply, their bytes are read straight into it.
 */
#pragma once

#include "broker/zeromq/commands.h"
#include "broker/zeromq/submitter.h"

/* Called on a processor. Answers `incoming`, at once or later from another thread. */
void file_request_start(submitter *way_in, request *incoming, const command *what,
                        const arguments *given, int64_t deadline_us);
