#include "client/lib/write/upload.h"

#include "src/base/crc32c.h"

request_args upload_plain_args(const request_args *put, shoal_op op)
{
    request_args step = {.op = op, .scope = put->scope, .timeout_ms = put->timeout_ms};
    memcpy(step.upload, put->upload, ID_SIZE);
    return step;
}

request_args upload_begin_args(const request_args *put)
{
    request_args step = upload_plain_args(put, SHOAL_UPLOAD_BEGIN);
    step.name.path = put->name.path;
    step.name.as_object = put->name.as_object;
    step.name.id = put->name.id;
    step.name.part = put->name.part;
    /* With a token, the file that is in the way may be this very put's. Only the commit can tell.
     */
    step.name.overwrite = put->name.overwrite || put->token.data;
    if (!put->token.data)
        step.name.if_version = put->name.if_version;
    return step;
}

request_args upload_part_args(const request_args *put, upload_parts *parts, bytes data)
{
    request_args step = upload_plain_args(put, SHOAL_UPLOAD_PART);
    step.part = ++parts->count;
    step.data = data;
    if (put->token.data)
        parts->crc32c = crc32c_extend(parts->crc32c, data);
    return step;
}

request_args upload_commit_args(const request_args *put, const upload_parts *parts)
{
    request_args step = *put;
    step.op = SHOAL_UPLOAD_COMMIT;
    step.parts = parts->count;
    /* A repeat has another upload, so the checksum is how the NameNode knows it for the same. */
    if (put->token.data && !put->crc32c.present)
        step.crc32c = (optional_int){true, parts->crc32c};
    step.data = bytes_at(NULL, 0);
    return step;
}

bool upload_needs_abort(const request_args *put, shoal_status status)
{
    /* A success under a token may be an earlier put's, which left this upload unused. */
    return status != SHOAL_OK || put->token.data;
}

void upload_step_failed(shoal_error *failure)
{
    if (failure->status != SHOAL_UNKNOWN_OUTCOME)
        return;
    failure->status = SHOAL_UNAVAILABLE;
    error_prefix(failure, "the file was not stored, because a step of its upload is in doubt");
}
