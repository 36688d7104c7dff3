#include "broker/web.h"

#include "broker/dashboard/dashboard.h"
#include "broker/http/syntax.h"

struct web {
    s3_service s3;
    dashboard dashboard;
    http_server *server;
};

static void handle(void *context, http_exchange *exchange)
{
    web *self = context;
    bytes rest = bytes_of(exchange->path);
    bool is_dashboard = http_skip(&rest, "/_shoal") && (rest.size == 0 || rest.data[0] == '/') &&
                        !s3_host_bucket(&self->s3, exchange);
    exchange->unmetered = is_dashboard;
    if (is_dashboard)
        dashboard_handle(&self->dashboard, exchange);
    else
        s3_handle(&self->s3, exchange);
}

shoal_status web_start(const http_server_options *options, const s3_settings *s3,
                       health_monitor *monitor, web **out, shoal_error *error)
{
    web *self = memory_new(sizeof *self);
    http_server_options ours = *options;
    ours.handle = handle;
    ours.context = self;
    shoal_status status = s3_service_init(&self->s3, s3, error);
    self->dashboard = (dashboard){monitor, self->s3.keys};
    if (status == SHOAL_OK)
        status = http_server_start(&ours, &self->server, error);
    if (status != SHOAL_OK)
        web_destroy(&self);
    *out = self;
    return status;
}

void web_destroy(web **self)
{
    if (!*self)
        return;
    http_server_destroy(&(*self)->server);
    s3_service_free(&(*self)->s3);
    free(*self);
    *self = NULL;
}
