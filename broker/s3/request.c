#include "broker/s3/request.h"

#include "broker/s3/xml_write.h"
#include "src/base/log.h"
#include "src/base/text.h"

#include <stdarg.h>
#include <stdio.h>

/* ---- Names ----------------------------------------------------------------------------------- */

static bool is_name(bytes name)
{
    return name.size > 0 && !bytes_equal(name, bytes_of(".")) && !bytes_equal(name, bytes_of(".."));
}

static bool refuse_length(s3_error *error)
{
    return s3_refuse(error, S3_KEY_TOO_LONG, "A key can have at most %d bytes.", S3_KEY_MAX);
}

bool s3_check_new_key(const char *key, s3_error *error)
{
    if (strlen(key) > S3_KEY_MAX)
        return refuse_length(error);
    return text_is_utf8(bytes_of(key)) || s3_refuse(error, S3_INVALID_URI, "A key must be UTF-8.");
}

static bool check_key(const char *key, s3_error *error)
{
    const char *at = key;
    do {
        size_t size = strcspn(at, "/");
        if (size > SHOAL_NAME_MAX)
            return refuse_length(error);
        if (!is_name(bytes_at(at, size)))
            return s3_refuse(error, S3_INVALID_ARGUMENT,
                             "The key %s cannot be stored: keys are paths in a tree, so none of "
                             "the names between slashes can be empty, '.' or '..'.",
                             text_quote(bytes_of(key)).text);
        at += size + (at[size] == '/');
    } while (*at);
    return true;
}

bool s3_name_make(arena *memory, const char *bucket, const char *key, s3_name *out, s3_error *error)
{
    *out = (s3_name){bucket, key};
    if (!is_name(bytes_of(bucket)) || strchr(bucket, '/') || strlen(bucket) > SHOAL_NAME_MAX)
        return s3_refuse(error, S3_INVALID_BUCKET_NAME, "The specified bucket is not valid.");
    if (key && !check_key(key, error))
        return false;
    char *path = arena_new(memory, strlen(bucket) + bytes_of(key).size + sizeof "//");
    char *end = stpcpy(stpcpy(path, "/"), bucket);
    out->bucket = (const char *)arena_copy(memory, bytes_of(bucket)).data;
    out->key = (const char *)arena_copy(memory, bytes_of(key)).data;
    out->path = path;
    if (key)
        end = stpcpy(stpcpy(end, "/"), key);
    out->is_folder = end[-1] == '/';
    if (out->is_folder)
        *--end = 0;
    return end - path <= SHOAL_PATH_MAX || refuse_length(error);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static void release_buffer(void *what)
{
    buffer_free(what);
}

buffer *s3_buffer(s3_request *request)
{
    buffer *made = s3_new(request, sizeof *made);
    http_on_end(request->http, release_buffer, made);
    return made;
}

/* ---- Calls ----------------------------------------------------------------------------------- */

typedef struct {
    s3_request *request;
    s3_continuation *then;
} step;

static step *step_new(s3_request *request, s3_continuation *then)
{
    step *self = memory_new(sizeof *self);
    *self = (step){request, then};
    return self;
}

static void on_result(void *context, const shoal_result *result)
{
    step *next = context;
    next->then(next->request, result);
    free(next);
}

void s3_call(s3_request *self, const shoal_request *call, s3_continuation *then)
{
    http_call(self->http, call, on_result, step_new(self, then));
}

bool s3_means_absent(shoal_status status)
{
    return status == SHOAL_NOT_FOUND || status == SHOAL_NOT_A_DIRECTORY ||
           status == SHOAL_IS_A_DIRECTORY;
}

static void on_bucket(void *context, const shoal_result *result)
{
    step *next = context;
    if (result->status == SHOAL_OK && result->info.type == SHOAL_DIRECTORY)
        next->then(next->request, result);
    else if (result->status == SHOAL_OK || result->status == SHOAL_NOT_FOUND)
        s3_fail(next->request, S3_NO_SUCH_BUCKET, "The specified bucket does not exist");
    else
        s3_fail_call(next->request, result);
    free(next);
}

void s3_find_bucket(s3_request *self, s3_continuation *then)
{
    shoal_request call = {SHOAL_STAT, http_format(self->http, "/%s", self->name.bucket)};
    http_call(self->http, &call, on_bucket, step_new(self, then));
}

/* ---- Replies --------------------------------------------------------------------------------- */

void s3_reply_empty(s3_request *self, unsigned status)
{
    http_reply(self->http, status, NULL, bytes_of(""));
}

void s3_reply_xml(s3_request *self, bytes document)
{
    http_reply(self->http, 200, "application/xml", document);
}

/* Escaped, since the client could not parse an error that had a control character in it. */
static void add_text(buffer *out, const char *element, const char *text)
{
    if (!text)
        return;
    buffer clean = {0};
    text_sanitize(&clean, bytes_of(text));
    xml_bytes(out, element, buffer_bytes(&clean));
    buffer_free(&clean);
}

void s3_reply_error_with_headers(s3_request *self, const s3_error *error)
{
    buffer out = {0};
    xml_declare(&out);
    xml_open(&out, "Error");
    xml_text(&out, "Code", s3_code_name(error->code));
    add_text(&out, "Message", error->message);
    add_text(&out, "BucketName", self->name.bucket);
    add_text(&out, "Key", self->name.key);
    add_text(&out, "Resource", self->http->path);
    xml_text(&out, "RequestId", self->id);
    xml_close(&out, "Error");
    http_reply(self->http, s3_code_status(error->code), "application/xml", buffer_bytes(&out));
    buffer_free(&out);
}

void s3_reply_error(s3_request *self, const s3_error *error)
{
    /* A body and the calls that store it can both fail. */
    if (http_has_replied(self->http))
        return;
    http_reset_headers(self->http);
    s3_reply_error_with_headers(self, error);
}

void s3_fail(s3_request *self, s3_code code, const char *format, ...)
{
    s3_error error = {code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    s3_reply_error(self, &error);
}

void s3_fail_precondition(s3_request *self)
{
    s3_fail(self, S3_PRECONDITION_FAILED,
            "At least one of the pre-conditions you specified did not hold");
}

void s3_fail_replaced(s3_request *self)
{
    s3_fail(self, S3_SERVICE_UNAVAILABLE, "The object was replaced: try again.");
}

static void fail_key(s3_request *self, const shoal_result *bucket)
{
    (void)bucket;
    s3_error error = {S3_NO_SUCH_KEY, "The specified key does not exist."};
    if (bytes_of(self->name.key).size > S3_KEY_MAX)
        refuse_length(&error);
    s3_reply_error(self, &error);
}

void s3_fail_absent(s3_request *self)
{
    s3_find_bucket(self, fail_key);
}

void s3_fail_call(s3_request *self, const shoal_result *result)
{
    s3_code code = s3_code_of(result->status);
    if (code == S3_INTERNAL_ERROR)
        log_warning("S3 request %s failed: %s", self->id, result->message);
    if (code == S3_NO_SUCH_KEY && self->name.bucket)
        s3_fail_absent(self);
    else if (code == S3_KEY_CONFLICT)
        s3_fail(self, code, "Keys are paths in a tree, where 'a' cannot be beside 'a/b': %s",
                result->message);
    else if (code == S3_PRECONDITION_FAILED)
        s3_fail_precondition(self);
    else /* The message may name servers, which is not for strangers. */
        s3_fail(self, code, "%s",
                self->signature ? result->message : shoal_status_name(result->status));
}
