#include "client/cli/options.h"

#include "client/cli/spelling.h"
#include "src/base/memory.h"
#include "src/config/value.h"

#include <assert.h>
#include <getopt.h>
#include <stdio.h>

enum {
    OPTIONS_MAX = 32,
    FIRST_LONG_CODE = 256, /* getopt's code for a long option is this plus its position */
};

const command_option global_options[] = {
    {"config", 0, OPTION_TEXT, offsetof(invocation, config), "FILE",
     .help = "the client's config file (default: $SHOAL_CONFIG)"},
    {"namenode", 0, OPTION_TEXT, offsetof(invocation, namenode), "HOST:PORT",
     .help = "the NameNodes, with commas, overriding the config"},
    {"json", 0, OPTION_FLAG, offsetof(invocation, json), .help = "print JSON, for scripts"},
    {"help", 'h', OPTION_FLAG, offsetof(invocation, help), .help = "show this help"},
    {"version", 0, OPTION_FLAG, offsetof(invocation, version), .help = "show the version"},
    {0},
};

/* Our tables in the two forms that getopt wants. */
typedef struct {
    const command_option *options[OPTIONS_MAX];
    void *fields[OPTIONS_MAX];
    size_t count;
    struct option names[OPTIONS_MAX + 1];
    char letters[2 * OPTIONS_MAX + 3];
} parser;

static shoal_status parse_choice(const char *choices, const char *text, unsigned *out,
                                 shoal_error *error)
{
    const char *word = choices;
    for (unsigned position = 0; *word; position++) {
        size_t size = strcspn(word, "|");
        if (bytes_equal(bytes_at(word, size), bytes_of(text))) {
            *out = position;
            return SHOAL_OK;
        }
        word += size + (word[size] == '|');
    }
    return error_set(error, SHOAL_INVALID, "expected %s, but found %s", choices,
                     text_quote(bytes_of(text)).text);
}

static shoal_status parse_amount(const command_option *option, const char *text, uint64_t *out,
                                 shoal_error *error)
{
    shoal_status status = option->type == OPTION_SIZE ? value_parse_size(text, out, error)
                                                      : value_parse_number(text, out, error);
    if (status != SHOAL_OK)
        return status;
    bool low = *out < option->min;
    if (!low && (option->max == 0 || *out <= option->max))
        return SHOAL_OK;

    uint64_t limit = low ? option->min : option->max;
    short_text shown = value_format_size(limit);
    if (option->type == OPTION_NUMBER)
        snprintf(shown.text, sizeof shown.text, "%ju", (uintmax_t)limit);
    return error_set(error, SHOAL_INVALID, "expected at %s %s, but found %s",
                     low ? "least" : "most", shown.text, text_quote(bytes_of(text)).text);
}

static shoal_status store(const command_option *option, const char *text, void *field,
                          shoal_error *error)
{
    shoal_status status = SHOAL_OK;
    if (option->type == OPTION_FLAG)
        *(bool *)field = true;
    else if (option->type == OPTION_TEXT)
        *(const char **)field = text;
    else if (option->type == OPTION_CHOICE)
        status = parse_choice(option->value, text, field, error);
    else
        status = parse_amount(option, text, field, error);
    return status == SHOAL_OK ? status : error_wrap(error, status, "--%s", option->name);
}

static void parser_add(parser *self, const command_option *options, void *settings)
{
    for (const command_option *option = options; option && option->name; option++) {
        assert(self->count < OPTIONS_MAX);
        size_t position = self->count++;
        bool takes_value = option->type != OPTION_FLAG;
        self->options[position] = option;
        self->fields[position] = (char *)settings + option->offset;
        self->names[position] =
            (struct option){option->name, takes_value, NULL, FIRST_LONG_CODE + (int)position};
        if (option->letter)
            sprintf(self->letters + strlen(self->letters), "%c%s", option->letter,
                    takes_value ? ":" : "");
        if (option->fallback) {
            shoal_status status = store(option, option->fallback, self->fields[position], NULL);
            assert(status == SHOAL_OK);
        }
    }
}

/* The position of the option that getopt calls `code`, or `count` if there is none. */
static size_t parser_find(const parser *self, int code)
{
    if (code >= FIRST_LONG_CODE)
        return (size_t)(code - FIRST_LONG_CODE);
    size_t position = 0;
    while (position < self->count && (code == 0 || self->options[position]->letter != code))
        position++;
    return position;
}

/* Explains what getopt has just refused. `argument` is the last one that it read to the end. */
static shoal_status parser_refuse(const parser *self, const char *argument, shoal_error *error)
{
    size_t position = parser_find(self, optopt);
    if (position < self->count) {
        const command_option *option = self->options[position];
        return error_set(error, SHOAL_INVALID, "--%s %s value", option->name,
                         option->type == OPTION_FLAG ? "takes no" : "needs a");
    }
    if (optopt != 0) {
        char letter[] = {'-', (char)optopt, 0};
        return error_set(error, SHOAL_INVALID, "unknown option %s",
                         text_quote(bytes_of(letter)).text);
    }
    bytes typed = bytes_at(argument, strcspn(argument, "="));
    spelling guess = {.typed = bytes_slice(typed, 2, typed.size - 2)};
    for (size_t i = 0; i < self->count; i++)
        spelling_consider(&guess, self->options[i]->name);
    return error_set(error, SHOAL_INVALID, "%s",
                     spelling_complaint(&guess, "option", "--").message);
}

/* Reads on after a mistake, so that a later --json still decides how it is reported. */
static shoal_status parser_run(const parser *self, invocation *call, int argc, char **argv,
                               shoal_error *error)
{
    shoal_status first = SHOAL_OK;
    opterr = 0;
    optind = 0; /* makes getopt start afresh */
    for (int code; (code = getopt_long(argc, argv, self->letters, self->names, NULL)) != -1;) {
        shoal_error *report = first == SHOAL_OK ? error : NULL;
        size_t position = parser_find(self, code);
        shoal_status status =
            position < self->count
                ? store(self->options[position], optarg, self->fields[position], report)
                : parser_refuse(self, argv[optind - 1], report);
        if (first == SHOAL_OK)
            first = status;
    }
    call->operands = argv + optind;
    call->operand_count = (size_t)MAX(argc - optind, 0);
    return first;
}

shoal_status options_parse_leading(invocation *call, int argc, char **argv, shoal_error *error)
{
    parser self = {.letters = "+"}; /* stop at the first operand */
    parser_add(&self, global_options, call);
    return parser_run(&self, call, argc, argv, error);
}

shoal_status options_parse_command(invocation *call, void *settings, shoal_error *error)
{
    parser self = {0};
    parser_add(&self, call->command->options, settings);
    parser_add(&self, global_options, call);
    return parser_run(&self, call, (int)call->operand_count, call->operands, error);
}
