/* DeleteObject. Deleting what is not there succeeds, whatever the conditions. */
#include "broker/s3/conditions.h"
#include "broker/s3/metadata.h"
#include "broker/s3/objects/objects.h"

shoal_request s3_removal(const s3_name *name)
{
    return (shoal_request){name->is_folder ? SHOAL_REMOVE_MARKER : SHOAL_REMOVE, name->path,
                           .as_object = true};
}

bool s3_is_removed(shoal_status status)
{
    return status == SHOAL_OK || s3_means_absent(status);
}

static void confirm(s3_request *request, const shoal_result *result)
{
    (void)result;
    s3_reply_empty(request, 204);
}

static void on_removed(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_OK)
        confirm(request, result);
    else if (s3_is_removed(result->status))
        s3_find_bucket(request, confirm);
    else
        s3_fail_call(request, result);
}

static void remove_if_it_matches(s3_request *request, const shoal_result *result)
{
    shoal_request call = s3_removal(&request->name);
    call.if_version = result->info.version;
    if (result->status != SHOAL_OK || !s3_is_object(&request->name, &result->info))
        on_removed(request, result);
    else if (s3_judge_conditions(request, "", &result->info) != CONDITIONS_MET)
        s3_fail_precondition(request);
    else
        s3_call(request, &call, on_removed);
}

void s3_delete_object(s3_request *request)
{
    shoal_request call = s3_removal(&request->name);
    if (s3_has_condition(request->http))
        s3_call(request, &(shoal_request){SHOAL_STAT, request->name.path}, remove_if_it_matches);
    else
        s3_call(request, &call, on_removed);
}
