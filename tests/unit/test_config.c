/* Config files as people save them, and the messages for those that are wrong. */
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include "src/config/value.h"
#include "src/server/server.h"

#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    server_settings server;
    namenode_settings namenode;
    const char *name;
    string_list folders;
    uint64_t wait_ms;
} sample;

static shoal_status finish(config *file, void *settings, shoal_error *error)
{
    return server_settings_finish(file, settings, error);
}

static const setting sample_table[] = {
    NAMENODE_SETTING_ROWS(sample, namenode),
    {"name", SETTING_TEXT, offsetof(sample, name)},
    {"data_dir", SETTING_PATHS, offsetof(sample, folders)},
    {"wait", SETTING_DURATION, offsetof(sample, wait_ms), "10m", .min = 1000},
    {0},
};
static const config_section sample_section = {
    "node", sizeof(sample), (const setting *const[]){server_setting_table, sample_table, NULL},
    finish};

static int set_up(void **state)
{
    *state = scratch_new();
    return 0;
}

static int tear_down(void **state)
{
    char *folder = *state;
    scratch_destroy(&folder);
    return 0;
}

/* The effective settings, or the error's message. The caller frees it. */
static char *load(const char *folder, bytes text)
{
    scratch_path path = scratch_at(folder, "a.conf");
    scratch_write(path.text, text);
    config *file;
    shoal_error error;
    if (config_load(path.text, &(const config_section *){&sample_section}, 1, &file, &error) !=
        SHOAL_OK)
        return memory_text(bytes_of(error.message));
    char *printed;
    size_t size;
    FILE *out = open_memstream(&printed, &size);
    config_print(file, out);
    fclose(out);
    config_destroy(&file);
    return printed;
}

static void assert_gives(const char *folder, bytes text, const char *words)
{
    char *got = load(folder, text);
    ASSERT_CONTAINS(got, words);
    free(got);
}

static void saved_forms_give_the_same_settings(void **state)
{
    char *clean = load(*state, bytes_of("[node]\nlisten = 127.0.0.1:1\nname = a b\n"
                                        "data_dir = x, /y\nqueue_size = 10G\nwait = 90s\n"));
    ASSERT_CONTAINS(clean, "queue_size = 10G\n");
    ASSERT_CONTAINS(clean, "wait = 90s\n");
    ASSERT_CONTAINS(clean, "/x, /y\n");
    const char *const forms[] = {
        "\xef\xbb\xbf[node]\r\nlisten = 127.0.0.1:1\r\nname = a b\r\ndata_dir = x, /y\r\n"
        "queue_size = 10GiB\r\nwait = 1.5m",
        "# top\r  [ Node ] ; which\r\tLISTEN\t=\ttcp://127.0.0.1:1 # where\r    Name: \"a b\" ; q\r"
        "\r  data_dir=\"x\",'/y',\r queue_size = '10 gb'\r wait = 90 Seconds  \r",
        clean,
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_gives(*state, bytes_of(forms[i]), clean);
    free(clean);
}

static void comment_marks_survive_in_quotes(void **state)
{
    assert_gives(*state, bytes_of("[node]\nlisten=[::1]:1\nname = 'a#b'\n"), "name = \"a#b\"\n");
    assert_gives(*state, bytes_of("[node]\nlisten=[::1]:1\nname = 'a ; b' # c\n"), "\"a ; b\"\n");
}

static void assert_data_dir_gives(const char *folder, const char *value, const char *words)
{
    char *text = memory_format("[node]\nlisten = [::1]:1\ndata_dir = %s\n", value);
    assert_gives(folder, bytes_of(text), words);
    free(text);
}

static void slip_never_becomes_the_name_of_another_folder(void **state)
{
    static const char *const cases[][2] = {
        {"/a;note", "a space before a comment"},
        {"/a# note", "a space before a comment"},
        {"/a // note", "a comment starts with"},
        {"/a /b", "commas between"},
        {"/a:/b", "commas between"},
        {"[/a, /b]", "commas between"},
        {"= /a", "one `=`"},
        {"\"/a", "a quote"},
        {"\"/a\" \"/b\"", "a quote"},
        {"'/a,b', '/c'", "a quote"},
        {"\u201c/a\u201d", "a quote"},
        {"/a\u00a0", "U+00A0"},
        {"/a\u200b", "U+200B"},
        {"/donn\xe9\x65s", "save the file as UTF-8"},
        {"/home/$USER/a", "not expanded"},
        {"/a, \\", "on one line"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_data_dir_gives(*state, cases[i][0], "a.conf:3: data_dir: expected");
        assert_data_dir_gives(*state, cases[i][0], cases[i][1]);
    }
}

static void unusual_folder_names_are_kept(void **state)
{
    assert_data_dir_gives(*state, "/My Disk/bob's (2), /donn\u00e9es, /c$, /pci-0:1/[a]",
                          "data_dir = /My Disk/bob's (2), /donn\u00e9es, /c$, /pci-0:1/[a]\n");
}

static void mistake_names_file_line_and_what_was_expected(void **state)
{
    static const char *const cases[][2] = {
        {"", "a.conf: expected [node], but found no section"},
        {"listen = 127.0.0.1:1\n", "a.conf:1: expected [node], but found a setting"},
        {"\n[nod]\n", "a.conf:2: expected [node], but found 'nod'"},
        {"[node\n", "a.conf:1: expected a [section]"},
        {"[node]\n[node]\n", "a.conf:2: expected one section"},
        {"[node]\n", "a.conf:1: listen: expected in [node]"},
        {"[node]\nlisten\n", "a.conf:2: expected `name = value`"},
        {"[node]\nlistn = a:1\n",
         "a.conf:2: unknown key 'listn' in [node]; expected one of listen"},
        {"[node]\nname = a\nNAME = b\n", "a.conf:3: name is repeated"},
        {"[node]\nname =\n", "a.conf:2: name: expected a value"},
        {"[node]\nlisten = 7600\n", "a.conf:2: listen: expected host:port"},
        {"[node]\nlisten = a:65536\n", "a.conf:2: listen: expected host:port"},
        {"[node]\nwait = 10\n", "a.conf:2: wait: expected a duration with a unit"},
        {"[node]\nwait = 10\u00a0s\n",
         "a.conf:2: wait: expected text that can be seen, but found U+00A0"},
        {"[node]\nwait = 5ms\n", "a.conf:2: wait: expected at least 1s"},
        {"[node]\nworkers = -1\n", "a.conf:2: workers: expected a whole number"},
        {"[node]\ndata_dir = ~/d\n", "a.conf:2: data_dir: expected a plain path"},
        {"[node]\n\nlisten = 0.0.0.0:1\n", "a.conf:3: listen: expected a loopback address"},
        {"[node]\nlisten = [::]:1\n", "a.conf:2: listen: expected a loopback address"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_gives(*state, bytes_of(cases[i][0]), cases[i][1]);
    assert_gives(*state, bytes_at("\xff\xfe[\0n\0", 6), "save it as UTF-8");
}

static void keys_come_together_and_stay_secret(void **state)
{
    key_pair pair;
    shoal_error error;
    scratch_path path = scratch_at(*state, "k");
    ASSERT_OK(key_file_create(path.text, &pair, &error), &error);
    ASSERT_STATUS(key_file_create(path.text, &(key_pair){0}, &error), SHOAL_EXISTS, &error);
    assert_gives(*state, bytes_of("[node]\nlisten = 0.0.0.0:1\nkey = k\n"),
                 "a.conf:3: key: expected `namenode_key` as well");

    buffer text = {0};
    buffer_append(&text, bytes_of("[node]\nlisten = 0.0.0.0:1\nkey = k\nnamenode_key = "));
    buffer_append(&text, bytes_of(key_to_text(pair.public.bytes).text));
    assert_gives(*state, buffer_bytes(&text), "expected `advertise` as well");
    buffer_append(&text, bytes_of("\nadvertise = node1:1\n"));
    char *printed = load(*state, buffer_bytes(&text));
    ASSERT_CONTAINS(printed, "advertise = node1:1");
    assert_null(strstr(printed, key_to_text(pair.secret).text));
    free(printed);

    assert_int_equal(chmod(path.text, 0640), 0);
    assert_gives(*state, buffer_bytes(&text), "chmod 600");
    buffer_free(&text);
}

static void sizes_are_exact_or_refused(void **state)
{
    (void)state;
    uint64_t size;
    assert_int_equal(value_parse_size("1.5k", &size, NULL), SHOAL_OK);
    assert_int_equal(size, 1536);
    assert_int_equal(value_parse_size("18446744073709551615", &size, NULL), SHOAL_OK);
    assert_int_equal(size, UINT64_MAX);
    static const char *const refused[] = {
        "", "K", "-1", "1,5G", "1.000", "1e3", "0x10", "16777216T", "18446744073709551616", "1 G B",
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(value_parse_size(refused[i], &size, NULL), SHOAL_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_forms_give_the_same_settings),
        cmocka_unit_test(comment_marks_survive_in_quotes),
        cmocka_unit_test(slip_never_becomes_the_name_of_another_folder),
        cmocka_unit_test(unusual_folder_names_are_kept),
        cmocka_unit_test(mistake_names_file_line_and_what_was_expected),
        cmocka_unit_test(keys_come_together_and_stay_secret),
        cmocka_unit_test(sizes_are_exact_or_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
