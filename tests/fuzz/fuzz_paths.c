/* Paths, against a plain model of the rules; and any bytes on their way into a message. */
#include "src/base/text.h"
#include "src/protocol/path.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>

void fuzz_make_seeds(void)
{
    static const char *const pieces[] = {"a", "//b c/", "/a/../.", "/\u00e9\\\n\u202e\xff", "/a"};
    static const size_t sizes[] = {1, SHOAL_NAME_MAX, SHOAL_PATH_MAX, 2 * (size_t)SHOAL_PATH_MAX};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        buffer path = {0};
        for (size_t size = 0; size < COUNT_OF(sizes); size++) {
            while (path.size < sizes[size])
                buffer_append(&path, bytes_of(pieces[i]));
            fuzz_seed(buffer_bytes(&path));
        }
        buffer_free(&path);
    }
}

static bool model_tidy(bytes path, buffer *out)
{
    bool valid = path.size > 0 && path.size <= 2 * (size_t)SHOAL_PATH_MAX &&
                 !memchr(path.data, 0, path.size);
    char *copy = memory_text(path);
    char *rest = NULL;
    for (char *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        valid &=
            strlen(name) <= SHOAL_NAME_MAX && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
        buffer_append(out, bytes_of("/"));
        buffer_append(out, bytes_of(name));
    }
    free(copy);
    if (out->size == 0)
        buffer_append(out, bytes_of("/"));
    return valid && out->size <= SHOAL_PATH_MAX;
}

static void check_parts(bytes tidy)
{
    bytes rest = tidy;
    bytes parent = bytes_of("/");
    for (bytes name; path_next(&rest, &name);) {
        bytes so_far = bytes_slice(tidy, 0, tidy.size - rest.size);
        REQUIRE(name.size > 0 && bytes_equal(path_name(so_far), name));
        REQUIRE(bytes_equal(path_parent(so_far), parent));
        REQUIRE(path_within(tidy, so_far) && !path_within(parent, so_far));
        REQUIRE(name.size == 1 || !path_within(tidy, bytes_slice(so_far, 0, so_far.size - 1)));
        parent = so_far;
    }
    REQUIRE(bytes_equal(parent, tidy));
}

/* Escaping loses nothing, and leaves nothing that a terminal would obey. */
static void check_escaping(bytes text)
{
    buffer escaped = {0};
    text_escape(&escaped, text);
    REQUIRE(text_is_utf8(buffer_bytes(&escaped)));
    for (bytes rest = buffer_bytes(&escaped); rest.size > 0 || text.size > 0;) {
        uint32_t next = fuzz_take_number(&rest, 1);
        REQUIRE(next >= ' ' && next != 0x7f && text.size > 0);
        if (next == '\\') {
            next = fuzz_take_number(&rest, 1);
            char digits[3] = {0};
            for (size_t i = 0; next == 'x' && i < 2; i++)
                digits[i] = (char)fuzz_take_number(&rest, 1);
            next = next == 'x' ? (uint32_t)strtoul(digits, NULL, 16) : next == 'n' ? '\n' : next;
        }
        REQUIRE(next == fuzz_take_number(&text, 1));
    }
    buffer_free(&escaped);
}

void fuzz_one(bytes input)
{
    char room[SHOAL_PATH_MAX + 1];
    bytes tidy;
    shoal_error error;
    buffer expected = {0};
    shoal_status status = path_tidy(input, room, &tidy, &error);
    REQUIRE((status == SHOAL_OK) == model_tidy(input, &expected));
    if (status == SHOAL_OK) {
        REQUIRE(bytes_equal(tidy, buffer_bytes(&expected)) && strlen(room) == tidy.size);
        check_parts(tidy);
    } else {
        require_clear_refusal(status, &error);
    }
    buffer_free(&expected);
    check_escaping(input);
    REQUIRE(text_is_utf8(bytes_of(text_quote(input).text)));
}
