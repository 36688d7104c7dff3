#include "src/server/service.h"

#include "src/base/text.h"

#include <assert.h>

const void *call_item(const call *self, size_t index)
{
    assert(index < self->count);
    return self->items + index * self->op->item->size;
}

const void *call_next(const call *self)
{
    return self->answered < self->count ? call_item(self, self->answered) : NULL;
}

void call_answer(call *self, const void *result)
{
    assert(self->answered < self->count);
    wire_put(&self->header, &self->data, self->op->result, result);
    self->answered++;
}

void call_fail(call *self, const shoal_error *error)
{
    assert(self->answered < self->count);
    message_put_failure(&self->header, error);
    self->answered++;
}

uint8_t *call_data_room(call *self, size_t size_bytes)
{
    return buffer_reserve(&self->data, size_bytes);
}

static void on_worker(task *work)
{
    call *self = CONTAINER_OF(work, call, task);
    /* One that has begun may hold things that only its handler can release. */
    if (!self->state && request_is_abandoned(self->request))
        call_abort(self, &(shoal_error){SHOAL_CANCELLED, "the sender has gone"});
    else
        self->deferred(self->context, self);
}

void call_defer(call *self, call_handler *handle)
{
    self->deferred = handle;
    reactor_defer(request_reactor(self->request), &self->task, on_worker);
}

void call_finish(call *self)
{
    assert(self->answered == self->count);
    size_t offset = message_finish_reply(&self->header, self->id, self->count);
    if (self->data.size == 0)
        buffer_free(&self->data);
    request_reply(self->request, &self->header, offset, self->data.size ? &self->data : NULL);
}

void call_abort(call *self, const shoal_error *error)
{
    size_t offset = message_finish_failure(&self->header, self->id, error);
    buffer_free(&self->data);
    request_reply(self->request, &self->header, offset, NULL);
}

static void handle_ping(void *context, call *self)
{
    (void)context;
    call_answer(self, NULL);
    call_finish(self);
}

static void handle_stats(void *context, call *self)
{
    (void)context;
    server_stats stats = reactor_stats(request_reactor(self->request));
    stats.queue_depth--; /* this request */
    call_answer(self, &stats);
    call_finish(self);
}

static void handle_keys(void *context, call *self)
{
    (void)context;
    keys_result result;
    shoal_error error;
    if (reactor_keys(request_reactor(self->request), call_next(self), &self->request->memory,
                     &result, &error) == SHOAL_OK)
        call_answer(self, &result);
    else
        call_fail(self, &error);
    call_finish(self);
}

const route built_in_routes[] = {
    {&op_ping, handle_ping, ACCESS_NONE, .on_processor = true, .unmetered = true},
    {&op_stats, handle_stats, ACCESS_READER, .on_processor = true, .unmetered = true},
    {&op_keys, handle_keys, ACCESS_NODE, .unmetered = true},
    {0},
};

static const route *find_in(const route *routes, bytes name)
{
    for (; routes->op; routes++)
        if (bytes_equal(name, bytes_of(routes->op->name)))
            return routes;
    return NULL;
}

static shoal_status find_route(const route_table *tables, bytes name, call *self, const route **out,
                               shoal_error *error)
{
    for (*out = NULL; !*out && tables && tables->routes; tables++) {
        *out = find_in(tables->routes, name);
        self->context = tables->context;
    }
    if (!*out)
        *out = find_in(built_in_routes, name);
    if (!*out) {
        server_stats stats = reactor_stats(request_reactor(self->request));
        return error_set(error, SHOAL_INVALID, "this is a %s, which has no operation %s",
                         (const char *)stats.role.data, text_quote(name).text);
    }
    self->op = (*out)->op;
    /* An operator needs the other nodes' stats most when the NameNode is down. */
    self->request->access_is_stale &= self->op != &op_stats;
    return request_permit(self->request, (*out)->access, self->op->name, error);
}

static shoal_status decode_items(call *self, const message *envelope, shoal_error *error)
{
    request *incoming = self->request;
    if (incoming->extra_frames > 0)
        return error_set(error, SHOAL_INVALID, "expected a header frame and at most one of data");
    if (envelope->count == 0 || (self->op->alone && envelope->count > 1))
        return error_set(error, SHOAL_INVALID, "expected %s item for '%s', but found %zu",
                         self->op->alone ? "one" : "at least one", self->op->name, envelope->count);

    const wire_schema *schema = self->op->item;
    uint8_t *items = arena_new(&incoming->memory, envelope->count * schema->size);
    bytes data = incoming->data;
    for (size_t i = 0; i < envelope->count; i++) {
        shoal_status status = wire_get(&envelope->entries[i], &data, schema, &incoming->memory,
                                       items + i * schema->size, error);
        if (status != SHOAL_OK)
            return error_wrap(error, status, "%s: item %zu", self->op->name, i);
    }
    if (data.size > 0)
        return error_set(error, SHOAL_INVALID, "no item claims the data frame's last %zu bytes",
                         data.size);
    self->items = items;
    self->count = envelope->count;
    return SHOAL_OK;
}

static shoal_status decode(call *self, const route_table *tables, const route **chosen,
                           shoal_error *error)
{
    msgpack_object header;
    shoal_status status = wire_parse(self->request->header, &self->request->memory, &header, error);
    if (status != SHOAL_OK)
        return error_wrap(error, status, "the header");
    request_charge(self->request, wire_footprint(&header));
    message envelope;
    status = message_get_request(&header, &envelope, error);
    self->id = envelope.id;
    if (status == SHOAL_OK)
        status = find_route(tables, envelope.operation, self, chosen, error);
    return status == SHOAL_OK ? decode_items(self, &envelope, error) : status;
}

void service_handle(void *tables, request *incoming)
{
    call *self = arena_new(&incoming->memory, sizeof *self);
    self->request = incoming;
    message_begin(&self->header);

    const route *chosen;
    shoal_error error;
    if (decode(self, tables, &chosen, &error) != SHOAL_OK) {
        call_abort(self, &error);
        return;
    }
    incoming->weight = chosen->unmetered ? 0 : self->count;
    if (chosen->on_processor)
        chosen->handle(self->context, self);
    else
        call_defer(self, chosen->handle);
}
