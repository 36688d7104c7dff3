/* The XML of S3's requests and replies. */
#include "tests/support/test.h"

#include "broker/s3/xml_read.h"
#include "broker/s3/xml_write.h"
#include "src/base/random.h"

enum { BLOCK_BYTES = 4096 };

static void written_text_reads_back_exactly(void **state)
{
    (void)state;
    static const char *const pieces[] = {"<",  ">",  "&",   "\"",    "'", " ",      "\t",
                                         "\r", "\n", "]]>", "&amp;", "a", "\u00e9", "\U0001f41f"};
    prng random = {test_seed()};
    arena memory;
    arena_init(&memory, BLOCK_BYTES);
    for (unsigned round = 0; round < 500; round++) {
        buffer text = {0};
        for (uint64_t count = 1 + prng_below(&random, 12); count > 0; count--)
            buffer_append(&text, bytes_of(pieces[prng_below(&random, COUNT_OF(pieces))]));
        buffer document = {0};
        xml_begin(&document, "Root");
        xml_bytes(&document, "Key", buffer_bytes(&text));
        xml_close(&document, "Root");

        const xml_element *root;
        assert_int_equal(xml_read(buffer_bytes(&document), "Root", &memory, &root, NULL), SHOAL_OK);
        assert_true(bytes_equal(bytes_of(xml_child_text(root, "Key")), buffer_bytes(&text)));
        buffer_free(&document);
        buffer_free(&text);
    }
    arena_free(&memory);
}

static void bytes_that_xml_cannot_hold_are_written_as_references(void **state)
{
    (void)state;
    buffer out = {0};
    xml_escape(&out, bytes_of("a\x01z\xff\xc3"));
    assert_true(bytes_equal(buffer_bytes(&out), bytes_of("a&#x1;z&#xfffd;&#xfffd;")));
    buffer_free(&out);
}

static void prefixes_comments_and_layout_do_not_change_the_tree(void **state)
{
    (void)state;
    const char *document = "<s:A xmlns:s='x'>\n <s:B>1<!-- - -->2<![CDATA[<]]></s:B>\n"
                           " <C><B>inner</B></C>\n <B/>\n</s:A>";
    arena memory;
    arena_init(&memory, BLOCK_BYTES);
    const xml_element *root;
    assert_int_equal(xml_read(bytes_of(document), "A", &memory, &root, NULL), SHOAL_OK);
    assert_int_equal(xml_count(root, "B"), 2);
    assert_string_equal(xml_child_text(root, "B"), "12<");
    assert_string_equal(xml_child_text(root, "C"), "");
    assert_string_equal(root->first->next->next->text, "");
    assert_null(xml_child_text(root, "D"));
    arena_free(&memory);
}

/* `opening` `count` times, then `closing` as often, inside a root. */
static shoal_status read_repeated(const char *opening, const char *closing, size_t count)
{
    buffer document = {0};
    xml_begin(&document, "A");
    for (size_t i = 0; i < 2 * count; i++)
        buffer_append(&document, bytes_of(i < count ? opening : closing));
    xml_close(&document, "A");
    arena memory;
    arena_init(&memory, BLOCK_BYTES);
    const xml_element *root;
    shoal_status status = xml_read(buffer_bytes(&document), "A", &memory, &root, NULL);
    arena_free(&memory);
    buffer_free(&document);
    return status;
}

static void a_document_is_read_up_to_the_limits_and_no_further(void **state)
{
    (void)state;
    assert_int_equal(read_repeated("<B>", "</B>", XML_DEPTH_MAX - 1), SHOAL_OK);
    assert_int_equal(read_repeated("<B>", "</B>", XML_DEPTH_MAX), SHOAL_INVALID);
    assert_int_equal(read_repeated("<B/>", "", XML_ELEMENTS_MAX - 1), SHOAL_OK);
    assert_int_equal(read_repeated("<B/>", "", XML_ELEMENTS_MAX), SHOAL_INVALID);
    assert_int_equal(read_repeated("&undefined;", "", 1), SHOAL_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_text_reads_back_exactly),
        cmocka_unit_test(bytes_that_xml_cannot_hold_are_written_as_references),
        cmocka_unit_test(prefixes_comments_and_layout_do_not_change_the_tree),
        cmocka_unit_test(a_document_is_read_up_to_the_limits_and_no_further),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
