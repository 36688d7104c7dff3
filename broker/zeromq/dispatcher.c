#include "broker/zeromq/dispatcher.h"

#include "broker/zeromq/file_request.h"
#include "broker/zeromq/reply.h"
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/server/service.h"

/* The status tool asks every server for `ping` and `stats`, in the direct protocol. */
static bool is_direct_probe(const msgpack_object *header)
{
    message direct;
    return header->type == MSGPACK_OBJECT_ARRAY &&
           message_get_request(header, &direct, NULL) == SHOAL_OK &&
           (bytes_equal(direct.operation, bytes_of(op_ping.name)) ||
            bytes_equal(direct.operation, bytes_of(op_stats.name)));
}

static shoal_status find_id(const msgpack_object *header, msgpack_object *id, shoal_error *error)
{
    if (header->type != MSGPACK_OBJECT_MAP)
        return error_set(error, SHOAL_INVALID, "a request's first frame must be a msgpack map");
    const msgpack_object *found = header_member(header, "id");
    if (found && (found->type == MSGPACK_OBJECT_ARRAY || found->type == MSGPACK_OBJECT_MAP))
        return error_set(error, SHOAL_INVALID, "'id' must be a scalar, not an array or a map");
    if (found)
        *id = *found;
    return SHOAL_OK;
}

static shoal_status check_frames(const command *what, const request *incoming, shoal_error *error)
{
    bytes data = incoming->data;
    if (what->takes_data && !data.data)
        return error_set(error, SHOAL_INVALID,
                         "%s needs a second frame with the bytes, even if it is empty", what->name);
    if (incoming->extra_frames > 0 || (!what->takes_data && data.size > 0))
        return error_set(error, SHOAL_INVALID, "%s takes %s, and this message has %zu", what->name,
                         what->takes_data ? "two frames" : "one frame", incoming->extra_frames + 2);
    if (data.size > DATA_MAX)
        return error_set(error, SHOAL_TOO_LARGE,
                         "%zu bytes are more than the %s that one message carries: "
                         "send a large file in parts, from upload_begin",
                         data.size, text_size(DATA_MAX).text);
    return SHOAL_OK;
}

static shoal_status dispatch(const dispatcher *self, request *incoming,
                             const msgpack_object *header, shoal_error *error)
{
    const command *what = NULL;
    arguments given;
    shoal_status status = command_decode(incoming, header, &what, &given, error);
    if (status == SHOAL_OK)
        status = check_frames(what, incoming, error);
    if (status != SHOAL_OK)
        return status;

    uint64_t timeout_ms = given.timeout_ms ? given.timeout_ms : self->timeout_ms;
    int64_t deadline_us = clock_now_us() + (int64_t)MIN(timeout_ms, TIMEOUT_MAX_MS) * US_PER_MS;
    if (what->gives == GIVES_STATUS)
        cluster_link_report(self->cluster_link, incoming, &given.id, deadline_us);
    else
        file_request_start(self->submitter, incoming, what, &given, deadline_us);
    return SHOAL_OK;
}

void dispatcher_handle(void *context, request *incoming)
{
    static const route_table only_built_in[] = {{0}};
    msgpack_object header;
    msgpack_object id = {.type = MSGPACK_OBJECT_NIL};
    shoal_error error;
    if (wire_parse(incoming->header, &incoming->memory, &header, &error) != SHOAL_OK) {
        error_prefix(&error, "a request's first frame must be one msgpack map");
        wire_find(incoming->header, "id", &incoming->memory, &id);
        reply_refuse(incoming, &id, &error);
    } else if (is_direct_probe(&header)) {
        service_handle((void *)only_built_in, incoming);
    } else if (find_id(&header, &id, &error) != SHOAL_OK ||
               dispatch(context, incoming, &header, &error) != SHOAL_OK) {
        reply_refuse(incoming, &id, &error);
    }
}

void dispatcher_refuse(void *context, request *incoming)
{
    (void)context;
    msgpack_object id;
    if (!wire_find(incoming->header, "id", &incoming->memory, &id))
        id.type = MSGPACK_OBJECT_NIL;
    reply_refuse(incoming, &id,
                 &(shoal_error){SHOAL_BUSY, "the broker is being sent more than the cluster can "
                                            "store: wait a moment and send this again"});
}
