#include "broker/s3/buckets/buckets.h"

#include "broker/s3/document.h"
#include "broker/s3/signature/signature.h"
#include "src/base/text.h"

#include <arpa/inet.h>

enum { NAME_MIN_BYTES = 3, NAME_MAX_BYTES = 63, CONFIGURATION_MAX_BYTES = 64 << 10 };

void s3_fail_on_bucket(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_NOT_FOUND || result->status == SHOAL_NOT_A_DIRECTORY)
        s3_fail(request, S3_NO_SUCH_BUCKET, "There is no bucket %s.",
                text_quote(bytes_of(request->name.bucket)).text);
    else
        s3_fail_call(request, result);
}

/* ---- Creating -------------------------------------------------------------------------------- */

/* Amazon's rules, which make it usable as a host name. */
static bool is_bucket_name(const char *name)
{
    size_t size = strlen(name);
    struct in_addr address;
    return size >= NAME_MIN_BYTES && size <= NAME_MAX_BYTES &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") == size &&
           !strchr(".-", name[0]) && !strchr(".-", name[size - 1]) && !strstr(name, "..") &&
           !strstr(name, ".-") && !strstr(name, "-.") && inet_pton(AF_INET, name, &address) != 1;
}

static void reply_created(s3_request *request)
{
    http_set_header(request->http, "Location", request->name.path);
    s3_reply_empty(request, 200);
}

static void on_existing(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_NOT_FOUND)
        s3_fail(request, S3_SLOW_DOWN, "The bucket was deleted meanwhile.");
    else if (result->status != SHOAL_OK)
        s3_fail_call(request, result);
    else if (result->info.type != SHOAL_DIRECTORY)
        s3_fail(request, S3_BUCKET_ALREADY_EXISTS, "A file has that name.");
    else if (strcmp(request->region, S3_FIRST_REGION) == 0)
        reply_created(request);
    else
        s3_fail(request, S3_BUCKET_ALREADY_OWNED_BY_YOU, "The bucket exists already.");
}

static void on_created(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_OK)
        reply_created(request);
    else if (result->status == SHOAL_EXISTS || result->status == SHOAL_NOT_A_DIRECTORY)
        s3_call(request, &(shoal_request){.op = SHOAL_STAT, .path = request->name.path},
                on_existing);
    else
        s3_fail_call(request, result);
}

/* A tool names the region that it is set to, and any will do for that, as in a signature. */
static bool read_configuration(s3_request *request, const xml_element *root, s3_error *error)
{
    for (const xml_element *wish = root ? root->first : NULL; wish; wish = wish->next) {
        if (!xml_is(wish, "LocationConstraint"))
            return s3_refuse(error, S3_NOT_IMPLEMENTED, "A bucket cannot be given %s.",
                             text_quote(bytes_of(wish->name)).text);
        if (*wish->text && bytes_equal(bytes_of(wish->text), request->signature->region))
            request->region = wish->text;
        else if (*wish->text && strcmp(wish->text, request->region) != 0)
            return s3_refuse(error, S3_ILLEGAL_LOCATION_CONSTRAINT, "The region is '%s', not %s.",
                             request->region, text_quote(bytes_of(wish->text)).text);
    }
    return true;
}

static void on_configuration(s3_request *request, const xml_element *root)
{
    shoal_request call = {.op = SHOAL_MKDIR, .path = request->name.path, .as_object = true};
    s3_error error;
    if (read_configuration(request, root, &error))
        s3_call(request, &call, on_created);
    else
        s3_reply_error(request, &error);
}

/* Tools make a bucket before they write to it, so a directory with any name must pass for one. */
static void on_oddly_named(s3_request *request, const shoal_result *result)
{
    if (result->status != SHOAL_NOT_FOUND)
        on_existing(request, result);
    else
        s3_fail(request, S3_INVALID_BUCKET_NAME,
                "A bucket's name is %d to %d lower-case letters, digits, dots and hyphens, in the "
                "form of a host name.",
                NAME_MIN_BYTES, NAME_MAX_BYTES);
}

void s3_create_bucket(s3_request *request)
{
    if (is_bucket_name(request->name.bucket))
        s3_read_document(request, "CreateBucketConfiguration", CONFIGURATION_MAX_BYTES,
                         on_configuration);
    else
        s3_call(request, &(shoal_request){.op = SHOAL_STAT, .path = request->name.path},
                on_oddly_named);
}

/* ---- The rest -------------------------------------------------------------------------------- */

static void reply_found(s3_request *request, const shoal_result *result)
{
    (void)result;
    http_set_header(request->http, "x-amz-bucket-region", request->region);
    s3_reply_empty(request, 200);
}

void s3_head_bucket(s3_request *request)
{
    s3_find_bucket(request, reply_found);
}

static void on_deleted(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_OK)
        s3_reply_empty(request, 204);
    else if (result->status == SHOAL_NOT_EMPTY)
        s3_fail(request, S3_BUCKET_NOT_EMPTY, "The bucket still holds objects or folder markers.");
    else
        s3_fail_on_bucket(request, result);
}

void s3_delete_bucket(s3_request *request)
{
    s3_call(request, &(shoal_request){.op = SHOAL_REMOVE_MARKER, .path = request->name.path},
            on_deleted);
}
