/*
 * GetObject and HeadObject. A get first asks for a few bytes by path, which for a small object is
 * all that it takes. Only a larger one is opened and streamed.
 */
#include "broker/http/download.h"
#include "broker/http/syntax.h"
#include "broker/s3/conditions.h"
#include "broker/s3/objects/objects.h"
#include "broker/s3/parts.h"

#include <inttypes.h>

typedef struct {
    shoal_file *file; /* once it is open, and until the download takes it */
    uint64_t size_bytes;
    bytes early; /* what the first call gave */
    uint64_t early_offset;
    char early_version[SHOAL_ID_TEXT_SIZE];
} reading;

/* ---- Headers --------------------------------------------------------------------------------- */

static const char *chosen_value(s3_request *request, const s3_stored_header *header,
                                const shoal_info *info)
{
    const char *asked = http_parameter(request->http, header->parameter);
    return asked ? asked : s3_attribute(info, header->attribute);
}

static void describe(s3_request *request, const shoal_info *info)
{
    http_exchange *http = request->http;
    http_set_header(http, "ETag", s3_etag_of(info).text);
    http_set_header(http, "Last-Modified", http_date_format(s3_modified_s(info)).text);
    http_set_header(http, "Accept-Ranges", "bytes");
    for (const s3_stored_header *each = s3_stored_headers; each->attribute; each++) {
        const char *value = chosen_value(request, each, info);
        if (strcmp(each->attribute, "content-type") == 0)
            http_set_untrusted_type(http, value ? value : http_media_type(request->name.key));
        else if (value)
            http_set_header(http, each->header, value);
    }
    for (size_t i = 0; i < info->attribute_count; i++)
        if (s3_is_user_metadata(info->attributes[i].name))
            http_set_header(http, info->attributes[i].name, info->attributes[i].value);
    if (info->type == SHOAL_LINK)
        http_set_header(http, S3_LINK_HEADER, info->target);
}

static void offer_checksum(s3_request *request, s3_checksum checksum)
{
    const char *mode = http_header(request->http, "x-amz-checksum-mode");
    if (mode && strcmp(mode, "ENABLED") == 0)
        s3_set_checksum_headers(request, checksum);
}

/* ---- The body -------------------------------------------------------------------------------- */

static void on_unreadable(void *request, const shoal_result *result)
{
    if (result->status == SHOAL_CHANGED)
        s3_fail_replaced(request);
    else
        s3_fail_call(request, result);
}

static void send_range(s3_request *request, http_range range, bool partial)
{
    reading *self = request->state;
    if (partial)
        http_set_header(request->http, "Content-Range",
                        http_format(request->http, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                                    range.offset, range.offset + range.size_bytes - 1,
                                    self->size_bytes));
    http_download body = {self->file, range.offset, range.size_bytes, .failed = on_unreadable,
                          .context = request};
    if (range.offset == self->early_offset)
        body.start = bytes_slice(self->early, 0, MIN(self->early.size, range.size_bytes));
    self->file = NULL;
    http_reply_file(request->http, partial ? 206 : 200, &body);
}

static void send_part(s3_request *request, const s3_part *part)
{
    if (part->count > 0)
        http_set_header(request->http, "x-amz-mp-parts-count",
                        http_format(request->http, "%" PRIu64, part->count));
    offer_checksum(request, part->checksum);
    send_range(request, part->range, part->range.size_bytes > 0);
}

static http_range_outcome choose_range(s3_request *request, const shoal_info *info, http_range *out)
{
    const char *only_if = http_header(request->http, "if-range");
    int64_t time_s;
    bool holds = !only_if || strcmp(only_if, s3_etag_of(info).text) == 0 ||
                 (http_date_parse(only_if, &time_s) && time_s == s3_modified_s(info));
    return http_range_parse(holds ? http_header(request->http, "range") : NULL, info->size, out);
}

static void refuse_range(s3_request *request, uint64_t size_bytes)
{
    http_exchange *http = request->http;
    http_reset_headers(http);
    http_set_header(http, "Content-Range", http_format(http, "bytes */%" PRIu64, size_bytes));
    s3_reply_error_with_headers(
        request, &(s3_error){S3_INVALID_RANGE, "The requested range is not satisfiable"});
}

static void respond(s3_request *request, const shoal_info *info)
{
    reading *self = request->state;
    self->size_bytes = info->size;
    describe(request, info);
    s3_verdict verdict = s3_judge_conditions(request, "", info);
    http_range range;
    http_range_outcome outcome = choose_range(request, info, &range);
    if (verdict == CONDITIONS_FAILED) {
        s3_fail_precondition(request);
    } else if (verdict == CONDITIONS_NOT_MODIFIED) {
        http_reply_stream(request->http, 304, info->size, NULL, NULL);
    } else if (http_parameter(request->http, "partNumber")) {
        s3_find_part(request, info, send_part);
    } else if (outcome == RANGE_UNSATISFIABLE) {
        refuse_range(request, info->size);
    } else {
        if (range.size_bytes == info->size)
            offer_checksum(request, s3_checksum_of(info));
        send_range(request, range, outcome == RANGE_SATISFIED);
    }
}

/* ---- Finding it ------------------------------------------------------------------------------ */

static void on_stat(s3_request *request, const shoal_result *result)
{
    shoal_info info;
    if (!s3_found_object(request, result, &info))
        return;
    if (info.size > 0 && !http_is_head(request->http))
        s3_fail_replaced(request);
    else
        respond(request, &info);
}

/* A link cannot be read, and S3 sees it as an empty object. */
static bool is_readable(s3_request *request, const shoal_result *result)
{
    if (result->status == SHOAL_INVALID)
        s3_call(request, &(shoal_request){SHOAL_STAT, request->name.path}, on_stat);
    else if (s3_means_absent(result->status))
        s3_fail_absent(request);
    else if (result->status != SHOAL_OK)
        on_unreadable(request, result);
    return result->status == SHOAL_OK;
}

static void close_file(void *file)
{
    shoal_file_close(file);
}

static void on_opened(s3_request *request, const shoal_result *result)
{
    reading *self = request->state;
    if (!is_readable(request, result))
        return;
    self->file = result->file;
    http_on_end(request->http, close_file, &self->file);
    if (strcmp(self->early_version, result->info.version) != 0)
        self->early = (bytes){0};
    respond(request, &result->info);
}

static void on_first_bytes(s3_request *request, const shoal_result *result)
{
    reading *self = request->state;
    if (!is_readable(request, result))
        return;
    self->early = bytes_at(result->data, result->size);
    http_range range;
    if (choose_range(request, &result->info, &range) == RANGE_UNSATISFIABLE ||
        (range.offset == self->early_offset && range.size_bytes <= result->size)) {
        respond(request, &result->info);
        return;
    }
    self->early = arena_copy(&request->http->memory, self->early);
    memcpy(self->early_version, result->info.version, sizeof self->early_version);
    s3_call(request, &(shoal_request){SHOAL_OPEN, request->name.path}, on_opened);
}

static bool check_request(s3_request *request, s3_error *error)
{
    const http_exchange *http = request->http;
    if (http_parameter(http, "partNumber") && http_header(http, "range"))
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "Cannot specify both Range header and partNumber query parameter");
    for (const s3_stored_header *each = s3_stored_headers; each->attribute; each++)
        if (!request->signature && http_parameter(http, each->parameter))
            return s3_refuse(error, S3_INVALID_REQUEST,
                             "Request specific response headers cannot be used for anonymous GET "
                             "requests.");
    return true;
}

void s3_get_object(s3_request *request)
{
    const http_exchange *http = request->http;
    const char *path = request->name.path;
    reading *self = request->state = s3_new(request, sizeof *self);
    s3_error error;
    if (!check_request(request, &error)) {
        s3_reply_error(request, &error);
    } else if (http_is_head(http) || request->name.is_folder) {
        s3_call(request, &(shoal_request){SHOAL_STAT, path}, on_stat);
    } else if (http_parameter(http, "partNumber") || http_header(http, "if-none-match") ||
               http_header(http, "if-modified-since")) {
        s3_call(request, &(shoal_request){SHOAL_OPEN, path}, on_opened);
    } else {
        /* A range from the end lands beyond any file, and so reads nothing yet. */
        http_range guess;
        http_range_parse(http_header(http, "range"), INT64_MAX, &guess);
        self->early_offset = guess.offset;
        s3_call(request,
                &(shoal_request){SHOAL_GET, path, .offset = guess.offset,
                                 .length = MIN(guess.size_bytes, HTTP_ALLOWANCE_BYTES)},
                on_first_bytes);
    }
}
