/*
 * DeleteObjects. The whole document is checked before anything is removed, and the removals are in
 * flight together, so that they share the NameNode's syncs.
 */
#include "broker/s3/buckets/buckets.h"
#include "broker/s3/conditions.h"
#include "broker/s3/document.h"
#include "broker/s3/objects/objects.h"
#include "src/base/text.h"

enum {
    DOCUMENT_MAX_BYTES = 8 << 20, /* a byte of a key can take six to escape */
    IN_FLIGHT_MAX = 128,          /* of the thread's client, which other requests share */
};

typedef struct {
    s3_request *request;
    const xml_element *object;
    s3_name name;
    s3_code outcome;
    const char *message;
} target;

typedef struct {
    bool quiet;
    target *targets;
    size_t count;
    size_t started;
    size_t in_flight;
} deletion;

static void reply(s3_request *request)
{
    const deletion *self = request->state;
    s3_document document = s3_document_begin(request, "DeleteResult");
    for (const target *each = self->targets; each < self->targets + self->count; each++) {
        if (each->outcome == S3_OK && self->quiet)
            continue;
        const char *element = each->outcome == S3_OK ? "Deleted" : "Error";
        xml_open(document.out, element);
        xml_text(document.out, "Key", xml_child_text(each->object, "Key"));
        xml_text(document.out, "VersionId", xml_child_text(each->object, "VersionId"));
        if (each->outcome != S3_OK) {
            xml_text(document.out, "Code", s3_code_name(each->outcome));
            xml_text(document.out, "Message", each->message);
        }
        xml_close(document.out, element);
    }
    s3_document_send(request, document);
}

static void fail(target *self, s3_code code, const char *message)
{
    self->outcome = code;
    self->message = http_keep(self->request->http, bytes_of(message));
}

static void advance(s3_request *request);

static void finish(target *self)
{
    deletion *all = self->request->state;
    all->in_flight--;
    advance(self->request);
}

static void on_removed(void *context, const shoal_result *result)
{
    if (result->status != SHOAL_OK && !s3_is_removed(result->status))
        fail(context, s3_code_of(result->status), result->message);
    finish(context);
}

static void remove_version(target *self, const char *version)
{
    shoal_request call = s3_removal(&self->name);
    call.if_version = version;
    http_call(self->request->http, &call, on_removed, self);
}

static void on_found(void *context, const shoal_result *result)
{
    target *self = context;
    const char *etag = xml_child_text(self->object, "ETag");
    if (result->status != SHOAL_OK) {
        on_removed(self, result);
    } else if (!s3_is_object(&self->name, &result->info)) {
        finish(self);
    } else if (s3_etag_matches(etag, s3_etag_of(&result->info).text)) {
        remove_version(self, result->info.version);
    } else {
        fail(self, S3_PRECONDITION_FAILED, "The object has another ETag.");
        finish(self);
    }
}

/* False if it needs no call. A key that no object can have is as good as deleted. */
static bool start(target *self)
{
    s3_request *request = self->request;
    const char *version = xml_child_text(self->object, "VersionId");
    s3_error error;
    if (version && *version && strcmp(version, "null") != 0) {
        fail(self, S3_NO_SUCH_VERSION, "An object's only version is 'null'.");
        return false;
    }
    if (!s3_name_make(&request->http->memory, request->name.bucket,
                      xml_child_text(self->object, "Key"), &self->name, &error)) {
        if (error.code == S3_KEY_TOO_LONG)
            fail(self, error.code, error.message);
        return false;
    }
    if (xml_child_text(self->object, "ETag"))
        http_call(request->http, &(shoal_request){.op = SHOAL_STAT, .path = self->name.path},
                  on_found, self);
    else
        remove_version(self, NULL);
    return true;
}

static void advance(s3_request *request)
{
    deletion *self = request->state;
    while (self->started < self->count && self->in_flight < IN_FLIGHT_MAX)
        self->in_flight += start(&self->targets[self->started++]);
    if (self->in_flight == 0)
        reply(request);
}

static void on_bucket(s3_request *request, const shoal_result *bucket)
{
    (void)bucket;
    advance(request);
}

/* An element that is not known may be a condition, so it is never passed over. */
static bool check_object(const xml_element *object, s3_error *error)
{
    for (const xml_element *field = object->first; field; field = field->next) {
        if (xml_is(field, "Size") || xml_is(field, "LastModifiedTime"))
            return s3_refuse(error, S3_NOT_IMPLEMENTED, "The only condition is ETag, not %s.",
                             field->name);
        if (!xml_is(field, "Key") && !xml_is(field, "VersionId") && !xml_is(field, "ETag"))
            return s3_refuse(error, S3_MALFORMED_XML, "An Object has no %s.",
                             text_quote(bytes_of(field->name)).text);
    }
    return (xml_count(object, "Key") == 1 && *xml_child_text(object, "Key")) ||
           s3_refuse(error, S3_MALFORMED_XML, "Each Object needs one Key.");
}

static bool read_targets(s3_request *request, const xml_element *root, s3_error *error)
{
    deletion *self = request->state = s3_new(request, sizeof *self);
    size_t count = xml_count(root, "Object");
    if (count < 1 || count > S3_PAGE_MAX)
        return s3_refuse(error, S3_MALFORMED_XML, "A Delete has from 1 to %d Objects.",
                         S3_PAGE_MAX);
    self->targets = s3_new(request, count * sizeof *self->targets);
    for (const xml_element *child = root->first; child; child = child->next) {
        if (xml_is(child, "Quiet"))
            self->quiet = strcasecmp(child->text, "true") == 0 || strcmp(child->text, "1") == 0;
        else if (!xml_is(child, "Object"))
            return s3_refuse(error, S3_MALFORMED_XML, "A Delete has no %s.",
                             text_quote(bytes_of(child->name)).text);
        else if (check_object(child, error))
            self->targets[self->count++] = (target){.request = request, .object = child};
        else
            return false;
    }
    return true;
}

static void on_document(s3_request *request, const xml_element *root)
{
    s3_error error;
    if (read_targets(request, root, &error))
        s3_find_bucket(request, on_bucket);
    else
        s3_reply_error(request, &error);
}

void s3_delete_objects(s3_request *request)
{
    s3_read_document(request, "Delete", DOCUMENT_MAX_BYTES, on_document);
}
