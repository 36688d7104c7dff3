/* What tools ask of a bucket or an object before they use it. None of it can be changed. */
#include "broker/s3/buckets/buckets.h"
#include "broker/s3/document.h"
#include "broker/s3/objects/objects.h"

#define GRANTEE_BEGIN(type) \
    "<Grant><Grantee xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" xsi:type=\"" type "\">"
#define GRANT_END(permission) "</Grantee><Permission>" permission "</Permission></Grant>"

#define OWNER_GRANT                \
    GRANTEE_BEGIN("CanonicalUser") \
    "<ID>" S3_OWNER "</ID><DisplayName>" S3_OWNER "</DisplayName>" GRANT_END("FULL_CONTROL")
#define PUBLIC_GRANT       \
    GRANTEE_BEGIN("Group") \
    "<URI>http://acs.amazonaws.com/groups/global/AllUsers</URI>" GRANT_END("READ")

/* What Amazon says of a bucket where the setting was never touched. */
static const struct {
    const char *selector;
    const char *root;
    const char *contents;
    s3_code absent; /* instead of a document */
} settings[] = {
    {"accelerate", .root = "AccelerateConfiguration"},
    {"encryption", .absent = S3_NO_SUCH_ENCRYPTION},
    {"lifecycle", .absent = S3_NO_SUCH_LIFECYCLE},
    {"logging", .root = "BucketLoggingStatus"},
    {"notification", .root = "NotificationConfiguration"},
    {"requestPayment", .root = "RequestPaymentConfiguration",
     .contents = "<Payer>BucketOwner</Payer>"},
    {"tagging", .absent = S3_NO_SUCH_TAG_SET},
    {"versioning", .root = "VersioningConfiguration"},
};

static void reply_setting(s3_request *request, const shoal_result *bucket)
{
    (void)bucket;
    size_t i = 0;
    while (i < COUNT_OF(settings) - 1 && !http_parameter(request->http, settings[i].selector))
        i++;
    if (settings[i].absent) {
        s3_fail(request, settings[i].absent, "Buckets have no %s setting.", settings[i].selector);
        return;
    }
    s3_document document = s3_document_begin(request, settings[i].root);
    buffer_append(document.out, bytes_of(settings[i].contents));
    s3_document_send(request, document);
}

void s3_get_bucket_setting(s3_request *request)
{
    s3_find_bucket(request, reply_setting);
}

static void reply_location(s3_request *request, const shoal_result *bucket)
{
    (void)bucket;
    s3_document document = s3_document_begin(request, "LocationConstraint");
    if (strcmp(request->region, S3_FIRST_REGION) != 0)
        xml_escape(document.out, bytes_of(request->region));
    s3_document_send(request, document);
}

void s3_get_bucket_location(s3_request *request)
{
    s3_find_bucket(request, reply_location);
}

/* ---- Access control lists -------------------------------------------------------------------- */

typedef struct {
    bool is_public;
    void (*then)(s3_request *request, bool is_public);
} inquiry;

static void on_object(s3_request *request, const shoal_result *result)
{
    const inquiry *self = request->state;
    shoal_info object;
    if (s3_found_object(request, result, &object))
        self->then(request, self->is_public);
}

static void on_bucket(s3_request *request, const shoal_result *result)
{
    inquiry *self = request->state;
    self->is_public = s3_is_public(&result->info);
    if (request->name.key)
        s3_call(request, &(shoal_request){.op = SHOAL_STAT, .path = request->name.path}, on_object);
    else
        self->then(request, self->is_public);
}

static void inquire(s3_request *request, void (*then)(s3_request *request, bool is_public))
{
    inquiry *self = request->state = s3_new(request, sizeof *self);
    self->then = then;
    s3_find_bucket(request, on_bucket);
}

/* To read a bucket is to list it, which the public never may. */
static void reply_acl(s3_request *request, bool is_public)
{
    s3_document document = s3_document_begin(request, "AccessControlPolicy");
    s3_write_owner(document.out, "Owner");
    xml_open(document.out, "AccessControlList");
    buffer_append(document.out, bytes_of(OWNER_GRANT));
    if (is_public && request->name.key)
        buffer_append(document.out, bytes_of(PUBLIC_GRANT));
    xml_close(document.out, "AccessControlList");
    s3_document_send(request, document);
}

void s3_get_acl(s3_request *request)
{
    inquire(request, reply_acl);
}

/* Routing has refused any x-amz-acl that grants something. */
static void confirm_private(s3_request *request, bool is_public)
{
    if (is_public || request->http->body_bytes > 0 || !http_header(request->http, "x-amz-acl"))
        s3_fail(request, S3_NOT_IMPLEMENTED,
                "An ACL cannot be changed: use 'shoal bucket public' or 'shoal bucket private'.");
    else
        s3_reply_empty(request, 200);
}

void s3_put_acl(s3_request *request)
{
    inquire(request, confirm_private);
}
