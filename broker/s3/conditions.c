#include "broker/s3/conditions.h"

#include "broker/http/syntax.h"
#include "broker/s3/metadata.h"

bytes s3_unquoted(bytes etag)
{
    bool quoted = etag.size >= 2 && etag.data[0] == '"' && etag.data[etag.size - 1] == '"';
    return quoted ? bytes_slice(etag, 1, etag.size - 2) : etag;
}

static bool list_has(const char *list, const char *etag, bool weak_counts)
{
    for (bytes rest = bytes_of(list), item; http_list_next(&rest, ',', &item);) {
        if (weak_counts)
            http_skip(&item, "W/");
        if (bytes_equal(item, bytes_of("*")) ||
            bytes_equal(s3_unquoted(item), s3_unquoted(bytes_of(etag))))
            return true;
    }
    return false;
}

bool s3_etag_matches(const char *list, const char *etag)
{
    return list_has(list, etag, false);
}

static const char *condition(s3_request *request, const char *prefix, const char *name)
{
    return http_header(request->http,
                       *prefix ? http_format(request->http, "%s%s", prefix, name) : name);
}

/* A date counts only where there is no ETag to go by, and one that cannot be read not at all. */
s3_verdict s3_judge_conditions(s3_request *request, const char *prefix, const shoal_info *info)
{
    const char *match = condition(request, prefix, "if-match");
    const char *none_match = condition(request, prefix, "if-none-match");
    int64_t modified_s = s3_modified_s(info);
    int64_t since_s;
    if (match ? !s3_etag_matches(match, s3_etag_of(info).text)
              : http_date_parse(condition(request, prefix, "if-unmodified-since"), &since_s) &&
                    modified_s > since_s)
        return CONDITIONS_FAILED;
    if (none_match ? list_has(none_match, s3_etag_of(info).text, true)
                   : http_date_parse(condition(request, prefix, "if-modified-since"), &since_s) &&
                         modified_s <= since_s)
        return CONDITIONS_NOT_MODIFIED;
    return CONDITIONS_MET;
}

/* ---- Writes ---------------------------------------------------------------------------------- */

bool s3_has_condition(const http_exchange *exchange)
{
    return http_header(exchange, "if-match") || http_header(exchange, "if-none-match") ||
           http_header(exchange, "if-unmodified-since");
}

typedef struct {
    s3_request *request;
    void (*then)(s3_request *request, shoal_request *terms);
    shoal_request terms;
} preparation;

static void on_current(void *context, const shoal_result *result)
{
    preparation *self = context;
    s3_request *request = self->request;
    bool exists = result->status == SHOAL_OK && s3_is_object(&request->name, &result->info);
    if (exists && s3_judge_conditions(request, "", &result->info) != CONDITIONS_MET) {
        s3_fail_precondition(request);
    } else if (exists) {
        self->terms.if_version = http_keep(request->http, bytes_of(result->info.version));
        self->then(request, &self->terms);
    } else if (result->status != SHOAL_OK && !s3_means_absent(result->status)) {
        s3_fail_call(request, result);
    } else if (http_header(request->http, "if-match")) {
        s3_fail_absent(request);
    } else {
        self->then(request, &self->terms);
    }
}

void s3_prepare_write(s3_request *request, void (*then)(s3_request *request, shoal_request *terms))
{
    preparation *self = s3_new(request, sizeof *self);
    *self = (preparation){request, then, {.path = request->name.path, .as_object = true}};
    const char *none_match = http_header(request->http, "if-none-match");
    if (http_header(request->http, "if-match") ||
        http_header(request->http, "if-unmodified-since") ||
        (none_match && strcmp(none_match, "*") != 0)) {
        http_call(request->http, &(shoal_request){SHOAL_STAT, request->name.path}, on_current,
                  self);
        return;
    }
    self->terms.overwrite = !none_match;
    then(request, &self->terms);
}
