#include "broker/dashboard/survey.h"

#include "broker/dashboard/answer.h"
#include "broker/dashboard/dashboard.h"
#include "broker/dashboard/metrics.h"
#include "src/json/convert.h"

#include <microhttpd.h>

typedef struct survey survey;
typedef void survey_reply(survey *self);

/* Lives in its exchange's memory. From the poll until `reported` is posted, `report` and `memory`
 * belong to libshoal's thread. */
struct survey {
    http_exchange *exchange;
    survey_reply *reply;
    arena memory;
    health_report report;
    task reported;
};

static void reply_with_status(survey *self)
{
    buffer packed = {0};
    msgpack_object map;
    shoal_error error;
    wire_put_named(&packed, NULL, &health_report_schema, &self->report);
    if (wire_parse(buffer_bytes(&packed), &self->memory, &map, &error) == SHOAL_OK)
        answer_json(self->exchange, json_from_msgpack(&map));
    else
        answer_failure(self->exchange, SHOAL_IO, error.message);
    buffer_free(&packed);
}

static void reply_with_metrics(survey *self)
{
    buffer text = {0};
    metrics_write(&text, &self->report);
    http_reply(self->exchange, MHD_HTTP_OK, METRICS_CONTENT_TYPE, buffer_bytes(&text));
    buffer_free(&text);
}

static void on_reported(task *work)
{
    survey *self = CONTAINER_OF(work, survey, reported);
    self->reply(self);
}

static void on_report(void *context, const health_report *report)
{
    survey *self = context;
    wire_copy(&health_report_schema, report, &self->memory, &self->report);
    loop_post(self->exchange->events, &self->reported, on_reported);
}

static void release(void *memory)
{
    arena_free(memory);
}

static void begin(const dashboard *board, http_exchange *exchange, survey_reply *reply)
{
    survey *self = arena_new(&exchange->memory, sizeof *self);
    *self = (survey){.exchange = exchange, .reply = reply};
    arena_init(&self->memory, 8192);
    http_on_end(exchange, release, &self->memory);
    shoal_error error;
    if (health_poll(board->monitor, on_report, self, &error) != SHOAL_OK)
        answer_failure(exchange, error.status, error.message);
}

void survey_send_status(void *context, http_exchange *exchange)
{
    begin(context, exchange, reply_with_status);
}

void survey_send_metrics(void *context, http_exchange *exchange)
{
    begin(context, exchange, reply_with_metrics);
}
