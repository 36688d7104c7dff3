/* Through a broker's S3 port. The benchmark's directory is at the top, so it is a bucket. */
#include "client/cli/bench/via.h"

#include "client/cli/bench/http_lanes.h"
#include "client/lib/internal.h"
#include "src/base/text.h"
#include "src/net/address.h"

#include <ini.h>
#include <libgen.h>
#include <stdlib.h>

#define ACCESS_KEY "AWS_ACCESS_KEY_ID"
#define SECRET "AWS_SECRET_ACCESS_KEY"

typedef struct {
    char *server;
    char *access_key;
    char *secret;
} target;

/* The first value that is offered stays. */
static int offer_key(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    target *self = context;
    char **field = strcmp(name, ACCESS_KEY) == 0 ? &self->access_key
                   : strcmp(name, SECRET) == 0   ? &self->secret
                                                 : NULL;
    if (field && !*field && value && *value)
        *field = memory_text(bytes_of(value));
    return true;
}

static shoal_status find_keys(target *self, const char *config, shoal_error *error)
{
    offer_key(self, "", ACCESS_KEY, getenv(ACCESS_KEY));
    offer_key(self, "", SECRET, getenv(SECRET));
    if (!self->access_key && !self->secret && config) {
        char *folder = memory_text(bytes_of(config));
        char *path = memory_format("%s/s3.env", dirname(folder));
        ini_parse(path, offer_key, self);
        free(path);
        free(folder);
    }
    if (!self->access_key || !self->secret)
        return error_set(error, SHOAL_INVALID,
                         "S3 needs a key pair: set " ACCESS_KEY " and " SECRET);
    return SHOAL_OK;
}

static shoal_status parse_endpoint(target *self, const char *endpoint, shoal_error *error)
{
    static const char scheme[] = "http://";
    const char *server = endpoint;
    if (strncmp(server, scheme, strlen(scheme)) == 0)
        server += strlen(scheme);
    size_t size = strcspn(server, "/");
    if (server[size] && strcmp(server + size, "/") != 0)
        return error_set(error, SHOAL_INVALID,
                         "--endpoint: expected http://host:port, but found %s",
                         text_quote(bytes_of(endpoint)).text);
    self->server = memory_text(bytes_at(server, size));
    return SHOAL_OK;
}

/* The port after the broker's own, which is where `shoal up` puts it. */
static shoal_status guess_endpoint(target *self, shoal *client, shoal_error *error)
{
    char *broker;
    public_key unused;
    address parsed;
    shoal_status status = via_find_broker(client, &broker, &unused, error);
    if (status == SHOAL_OK)
        status = address_parse(bytes_of(broker), &parsed, error);
    if (status == SHOAL_OK)
        self->server =
            memory_format("%.*s:%d", (int)(strrchr(broker, ':') - broker), broker, parsed.port + 1);
    free(broker);
    return status;
}

static shoal_status run_against(const target *self, const via_plan *plan, load *work,
                                load_score *score, shoal_error *error)
{
    const http_plan http = {.server = self->server,
                            .keys = {self->access_key, self->secret},
                            .lane_count = plan->in_flight,
                            .silence_max_ms = client_timeout_ms(plan->client)};
    http_lanes *lanes = NULL;
    shoal_status status = http_lanes_open(&http, &lanes, error);
    if (status == SHOAL_OK)
        status = http_lanes_run(lanes, work, score, error);
    if (status != SHOAL_OK)
        error_prefix(error, "S3 at %s", text_quote(bytes_of(self->server)).text);
    http_lanes_close(&lanes);
    return status;
}

shoal_status via_s3(const via_plan *plan, load *work, load_score *score, shoal_error *error)
{
    target self = {0};
    shoal_status status = plan->endpoint ? parse_endpoint(&self, plan->endpoint, error)
                                         : guess_endpoint(&self, plan->client, error);
    if (status == SHOAL_OK)
        status = find_keys(&self, plan->config ? plan->config : getenv("SHOAL_CONFIG"), error);
    if (status == SHOAL_OK)
        status = run_against(&self, plan, work, score, error);
    free(self.server);
    free(self.access_key);
    free(self.secret);
    return status;
}
