/* Config files, with a setting of each type that needs no other file; and values by themselves. */
#include "src/config/config.h"
#include "src/config/key_file.h"
#include "src/config/value.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const char *text;
    uint64_t number;
    uint64_t size_bytes;
    uint64_t time_ms;
    const char *path;
    string_list paths;
    const char *address;
    public_key key;
    access_level role;
} sample;

static const setting sample_table[] = {
    {"text", SETTING_TEXT, offsetof(sample, text), .max = 255},
    {"number", SETTING_NUMBER, offsetof(sample, number), .min = 1, .max = 128},
    {"size", SETTING_SIZE, offsetof(sample, size_bytes), "96M"},
    {"time", SETTING_DURATION, offsetof(sample, time_ms), "10m"},
    {"path", SETTING_PATH, offsetof(sample, path)},
    {"paths", SETTING_PATHS, offsetof(sample, paths)},
    {"address", SETTING_ADDRESS, offsetof(sample, address)},
    {"key", SETTING_PUBLIC_KEY, offsetof(sample, key)},
    {"role", SETTING_ROLE, offsetof(sample, role)},
    {0},
};
static const config_section sample_section = {"node", sizeof(sample),
                                              (const setting *const[]){sample_table, NULL}};

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {
        "[node]\ntext = a b\nnumber = 8\nsize = 1.5G\ntime = 90s\npath = x\npaths = x, /y\n",
        "\xef\xbb\xbf; top\r\n [ Node ] # c\r\n\tTEXT: 'a ; b' ; c\r\npaths=\"x\",'/y',\r\n",
        "[node]\naddress = tcp://[::1]:7600\nrole = Admin\npath = ipc:///a\n",
        "[node]\nkey = 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff",
        "18446744073709551615",
        "1.5 GiB",
        "10 min",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        fuzz_seed(bytes_of(seeds[i]));
}

/* What `shoald --check` would print, or NULL if the file is refused. The caller frees it. */
static char *load(bytes text, shoal_error *error)
{
    int file = memfd_create("config", MFD_CLOEXEC);
    REQUIRE(write(file, text.data, text.size) == (ssize_t)text.size);
    char *path = memory_format("/proc/self/fd/%d", file);
    config *loaded;
    char *printed = NULL;
    shoal_status status =
        config_load(path, &(const config_section *){&sample_section}, 1, &loaded, error);
    if (status == SHOAL_OK) {
        size_t size;
        FILE *out = open_memstream(&printed, &size);
        config_print(loaded, out);
        REQUIRE(fclose(out) == 0);
    } else {
        require_clear_refusal(status, error);
        REQUIRE(bytes_starts_with(bytes_of(error->message), bytes_of(path)));
    }
    config_destroy(&loaded);
    free(path);
    close(file);
    return printed;
}

static void require_gives(bytes text, const char *expected)
{
    shoal_error error;
    char *printed = load(text, &error);
    /* Paths are longer once they are absolute. */
    REQUIRE(printed ? strcmp(printed, expected) == 0 : strstr(error.message, "shorter") != NULL);
    free(printed);
}

/* As a Windows editor would save it, indented, and with a comment on each line. */
static void require_same_when_dressed(const char *printed)
{
    buffer dressed = {0};
    buffer_append(&dressed, bytes_of("\xef\xbb\xbf"));
    for (const char *next = printed; *next; next++)
        buffer_append(&dressed, *next == '\n' ? bytes_of("\t; it's\r\n  ") : bytes_at(next, 1));
    require_gives(buffer_bytes(&dressed), printed);
    buffer_free(&dressed);
}

static void check_amounts(const char *text)
{
    uint64_t amount;
    uint64_t again;
    if (value_parse_number(text, &amount, NULL) == SHOAL_OK)
        REQUIRE(amount == strtoull(text, NULL, 10));
    if (value_parse_size(text, &amount, NULL) == SHOAL_OK)
        REQUIRE(value_parse_size(value_format_size(amount).text, &again, NULL) == SHOAL_OK &&
                again == amount);
    if (value_parse_duration(text, &amount, NULL) == SHOAL_OK)
        REQUIRE(value_parse_duration(value_format_duration(amount).text, &again, NULL) ==
                    SHOAL_OK &&
                again == amount);
}

void fuzz_one(bytes input)
{
    char *printed = load(input, &(shoal_error){0});
    if (printed) {
        require_gives(bytes_of(printed), printed);
        require_same_when_dressed(printed);
    }
    free(printed);
    char *text = memory_text(input);
    check_amounts(text);
    free(text);
}
