#include "client/cli/names/entry.h"

#include "client/cli/output.h"
#include "src/base/clock.h"
#include "src/base/memory.h"

#include <stdlib.h>
#include <time.h>

const char *entry_type_name(shoal_type type)
{
    return type == SHOAL_DIRECTORY ? "dir" : type == SHOAL_LINK ? "link" : "file";
}

short_text entry_time(int64_t time_ns, bool exact)
{
    int64_t fraction_ns = time_ns % NS_PER_S;
    time_t seconds = time_ns / NS_PER_S - (fraction_ns < 0);
    struct tm local;
    localtime_r(&seconds, &local);

    short_text out;
    size_t size = strftime(out.text, sizeof out.text, "%F %R", &local);
    if (exact) {
        size += (size_t)snprintf(out.text + size, sizeof out.text - size, ":%02d.%09d",
                                 local.tm_sec, (int)((fraction_ns + NS_PER_S) % NS_PER_S));
        strftime(out.text + size, sizeof out.text - size, " %z", &local);
    }
    return out;
}

/* A JSON key must be UTF-8, so a name that is not is escaped as it would be for a terminal. */
static json_t *attributes_json(const shoal_info *info)
{
    json_t *object = json_object();
    for (size_t i = 0; i < info->attribute_count; i++) {
        char *key = json_safe_text(bytes_of(info->attributes[i].name));
        json_set_text(object, key, bytes_of(info->attributes[i].value));
        free(key);
    }
    return object;
}

json_t *entry_json(const char *key, const char *name, const shoal_info *info)
{
    json_t *object = json_object();
    json_set_text(object, key, bytes_of(name));
    json_object_update_new(
        object, json_pack("{ss sI sI ss sI so}", "type", entry_type_name(info->type), "size",
                          (json_int_t)info->size, "mtime_ns", (json_int_t)info->mtime_ns, "version",
                          info->version, "crc32c", (json_int_t)info->crc32c, "attributes",
                          attributes_json(info)));
    if (info->type == SHOAL_DIRECTORY)
        json_object_set_new(object, "files", json_integer((json_int_t)info->files));
    if (info->type == SHOAL_LINK)
        json_set_text(object, "target", bytes_of(info->target));
    return object;
}

bool is_outage(shoal_status status)
{
    return status == SHOAL_UNAVAILABLE || status == SHOAL_TIMEOUT ||
           status == SHOAL_UNKNOWN_OUTCOME;
}

int for_each_path(invocation *call, path_action *act)
{
    int exit_status = EXIT_SUCCESS;
    for (size_t i = 0; i < MAX(call->operand_count, 1) && !output_failed(); i++) {
        const char *advice = NULL;
        shoal_error error;
        shoal_status status =
            act(call, call->operand_count ? call->operands[i] : "/", &advice, &error);
        if (status == SHOAL_NOT_FOUND && !advice)
            advice = "'shoal ls' shows what there is, and 'shoal trash ls' what was removed.";
        if (status != SHOAL_OK)
            exit_status = command_fail(call, &error, advice);
        if (is_outage(status))
            break;
    }
    return exit_status;
}
