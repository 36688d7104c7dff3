/*
 * Request heads: a target, then a `name:value` line for each header. Starting from the examples in
 * Amazon's description of Signature V4, nothing that asks for anything else may be accepted.
 */
#include "broker/http/syntax.h"
#include "broker/s3/signature/signature.h"
#include "src/base/text.h"
#include "tests/fuzz/support.h"

#define SECRET "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
#define HOST "examplebucket.s3.amazonaws.com"

enum { EXAMPLE_TIME_S = 1369353600, HEADERS_MAX = 32 };

static const char *const examples[] = {
    "/test.txt\nhost:" HOST "\nrange:bytes=0-9\nx-amz-date:20130524T000000Z\n"
    "x-amz-content-sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855\n"
    "authorization:AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/"
    "aws4_request,SignedHeaders=host;range;x-amz-content-sha256;x-amz-date,"
    "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41",

    "/test.txt?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=AKIAIOSFODNN7EXAMPLE%2F20130524"
    "%2Fus-east-1%2Fs3%2Faws4_request&X-Amz-Date=20130524T000000Z&X-Amz-Expires=86400&"
    "X-Amz-SignedHeaders=host&"
    "X-Amz-Signature=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404\nhost:" HOST,
};

static bool parse_head(bytes text, http_exchange *out)
{
    bytes line = bytes_of("");
    http_list_next(&text, '\n', &line);
    out->target = (const char *)arena_copy(&out->memory, line).data;
    out->headers.items = arena_new(&out->memory, HEADERS_MAX * sizeof *out->headers.items);
    while (out->headers.count < HEADERS_MAX && http_list_next(&text, '\n', &line)) {
        char *value = (char *)arena_copy(&out->memory, line).data;
        const char *name = strsep(&value, ":");
        if (value && !http_header(out, name))
            out->headers.items[out->headers.count++] = (http_field){name, value};
    }
    return http_target_parse(out->target, &out->memory, &out->path, &out->query);
}

static bool has_value(const http_exchange *request, const char *name, const char *value)
{
    return bytes_equal(http_trim(bytes_of(http_header(request, name))), bytes_of(value));
}

static void require_an_example(const http_exchange *request, const signature *claim)
{
    REQUIRE(strcmp(request->path, "/test.txt") == 0 && has_value(request, "host", HOST));
    REQUIRE(claim->presigned || has_value(request, "range", "bytes=0-9"));
    for (size_t i = 0; i < request->query.count; i++)
        REQUIRE(strncmp(request->query.items[i].name, "X-Amz-", 6) == 0);
    for (size_t i = 0; i < request->headers.count; i++) {
        const char *name = request->headers.items[i].name;
        REQUIRE(strncmp(name, "x-amz-", 6) != 0 || strcmp(name, "x-amz-content-sha256") == 0 ||
                strcmp(name, "x-amz-date") == 0);
    }
}

static bool is_accepted(bytes text, const char *secret)
{
    static signing_key_cache cache = {PTHREAD_MUTEX_INITIALIZER};
    http_exchange request = {"GET"};
    arena_init(&request.memory, 1024);
    bool accepted = false;
    if (parse_head(text, &request) && signature_is_present(&request)) {
        signature claim;
        s3_error error = {S3_OK};
        if (signature_is_v2(&request))
            REQUIRE(!signature_v2_parse(&request, EXAMPLE_TIME_S, &claim, &error) ||
                    !signature_v2_verify(&claim, &request, NULL, secret, &error));
        else
            accepted = signature_parse(&request, EXAMPLE_TIME_S, &claim, &error) &&
                       signature_verify(&claim, &request, secret, &cache, &error);
        if (accepted)
            require_an_example(&request, &claim);
        else
            REQUIRE(s3_code_status(error.code) / 100 == 4 && error.message[0] &&
                    text_is_utf8(bytes_of(error.message)));
    }
    arena_free(&request.memory);
    return accepted;
}

void fuzz_make_seeds(void)
{
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        REQUIRE(is_accepted(bytes_of(examples[i]), SECRET));
        fuzz_seed(bytes_of(examples[i]));
    }
    fuzz_seed(bytes_of("/a?AWSAccessKeyId=KEY&Expires=1400000000&uploads&x-amz-acl=private&"
                       "Signature=AAAAAAAAAAAAAAAAAAAAAAAAAAA%3D\nx-amz-meta-a:b"));
}

void fuzz_one(bytes input)
{
    if (is_accepted(input, SECRET))
        REQUIRE(!is_accepted(input, "another secret"));
}
