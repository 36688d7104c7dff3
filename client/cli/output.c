#include "client/cli/output.h"

#include "src/base/memory.h"
#include "src/base/standard_streams.h"
#include "src/base/text.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* stdio remembers that a write failed, but not why. There is one of these because there is one
 * standard output. */
static atomic_int failure_code;

void output_begin(void)
{
    signal(SIGPIPE, SIG_IGN);
    standard_streams_reserve();
}

int output_end(int exit_status)
{
    if (output_flush())
        return exit_status;
    if (failure_code == EPIPE) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    } else {
        fprintf(stderr, "shoal: write to standard output: %s\n", strerror(failure_code));
    }
    return exit_status == EXIT_SUCCESS ? EXIT_FAILURE : exit_status;
}

bool output_failed(void)
{
    if (!failure_code && ferror(stdout))
        failure_code = errno ? errno : EIO;
    return failure_code != 0;
}

bool output_write(bytes data)
{
    if (data.size > 0 && !output_failed())
        fwrite(data.data, 1, data.size, stdout);
    return !output_failed();
}

bool output_flush(void)
{
    fflush(stdout);
    return !output_failed();
}

void output_name(bytes name)
{
    buffer escaped = {0};
    text_escape(&escaped, name);
    output_write(buffer_bytes(&escaped));
    buffer_free(&escaped);
}

static void write_json(json_t *value, const char *ending)
{
    /* Only ASCII, since JSON lets through the control characters above 0x7f that terminals obey. */
    char *text = memory_require(json_dumps(value, JSON_ENSURE_ASCII | JSON_ENCODE_ANY));
    printf("%s%s", text, ending);
    output_failed();
    free(text);
    json_decref(value);
}

void output_json(json_t *value)
{
    write_json(value, "\n");
}

void output_list_add(output_list *self, json_t *element)
{
    fputs(self->count++ == 0 ? "[\n" : ",\n", stdout);
    write_json(element, "");
}

void output_list_end(const output_list *self)
{
    fputs(self->count == 0 ? "[]" : "\n]", stdout);
}
