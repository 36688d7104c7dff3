/* The object that x-amz-copy-source names. */
#include "broker/http/syntax.h"
#include "broker/s3/conditions.h"
#include "broker/s3/objects/objects.h"
#include "broker/s3/routes.h"

typedef struct {
    s3_request *request;
    s3_continuation *then;
    s3_name name;
} source;

static bool parse(s3_request *request, s3_name *out, s3_error *error)
{
    http_exchange *http = request->http;
    /* Amazon decodes this as it would a form, and some clients encode it so. */
    char *header = (char *)http_keep(http, bytes_of(http_header(http, "x-amz-copy-source")));
    for (char *plus = header; (plus = strchr(plus, '+'));)
        *plus = ' ';
    const char *path;
    http_fields query;
    const char *slash = NULL;
    if (http_target_parse(header, &http->memory, &path, &query)) {
        path += *path == '/';
        slash = strchr(path, '/');
    }
    if (!slash || !slash[1] || query.count != (http_field_value(query, "versionId") != NULL))
        return s3_refuse(error, S3_INVALID_ARGUMENT,
                         "Copy Source must mention the source bucket and key, URL-encoded: "
                         "sourcebucket/sourcekey");
    const char *bucket = http_keep(http, bytes_at(path, (size_t)(slash - path)));
    return s3_check_version(http_field_value(query, "versionId"), error) &&
           s3_name_make(&http->memory, bucket, slash + 1, out, error);
}

bool s3_copies_onto_itself(s3_request *request)
{
    s3_name name;
    return parse(request, &name, &(s3_error){0}) && strcmp(name.path, request->name.path) == 0 &&
           name.is_folder == request->name.is_folder;
}

static void on_source(void *context, const shoal_result *result)
{
    source *self = context;
    s3_request *request = self->request;
    shoal_result found = *result;
    /* From here an error is about the source, and names it. */
    s3_name destination = request->name;
    request->name = self->name;
    if (s3_found_object(request, result, &found.info)) {
        request->name = destination;
        if (s3_judge_conditions(request, "x-amz-copy-source-", &found.info) == CONDITIONS_MET) {
            self->then(request, &found);
            return;
        }
        s3_fail_precondition(request);
    }
    shoal_file_close(&found.file);
}

static void on_link(void *context, const shoal_result *result)
{
    const source *self = context;
    if (result->status == SHOAL_OK && result->info.type == SHOAL_FILE)
        s3_fail_replaced(self->request);
    else
        on_source(context, result);
}

/* A link cannot be opened, and S3 sees it as an empty object. */
static void on_opened(void *context, const shoal_result *result)
{
    source *self = context;
    if (result->status == SHOAL_INVALID)
        http_call(self->request->http, &(shoal_request){SHOAL_STAT, self->name.path}, on_link,
                  self);
    else
        on_source(self, result);
}

void s3_open_copy_source(s3_request *request, s3_continuation *then)
{
    source *self = s3_new(request, sizeof *self);
    *self = (source){request, then};
    s3_error error;
    if (!parse(request, &self->name, &error))
        s3_reply_error(request, &error);
    else if (!s3_key_covers(&request->caller, bytes_of(self->name.bucket)))
        s3_fail(request, S3_ACCESS_DENIED, "Access Denied: this key cannot read the source.");
    else
        http_call(request->http,
                  &(shoal_request){self->name.is_folder ? SHOAL_STAT : SHOAL_OPEN, self->name.path},
                  on_opened, self);
}
