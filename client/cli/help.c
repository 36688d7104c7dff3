#include "client/cli/help.h"

#include "client/cli/options.h"

enum { HELP_COLUMN = 26, HELP_WIDTH = 80 };

static bool uses_letter(const command_option *options, char letter)
{
    for (const command_option *option = options; option && option->name; option++)
        if (option->letter == letter)
            return true;
    return false;
}

static void print_options(FILE *out, const char *heading, const command_option *options,
                          const command_option *overriding)
{
    fprintf(out, "\n%s:\n", heading);
    for (const command_option *option = options; option->name; option++) {
        bool has_letter = option->letter && !uses_letter(overriding, option->letter);
        int width = has_letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "  ");
        width += fprintf(out, "--%s", option->name);
        if (option->value)
            width += fprintf(out, " %s", option->value);
        if (width + 2 > HELP_COLUMN) {
            fputc('\n', out);
            width = 0;
        }
        fprintf(out, "%*s%s", HELP_COLUMN - width, "", option->help);
        if (option->fallback &&
            HELP_COLUMN + strlen(option->help) + strlen(" (default: )") + strlen(option->fallback) >
                HELP_WIDTH)
            fprintf(out, "\n%*s", HELP_COLUMN - 1, "");
        if (option->fallback)
            fprintf(out, " (default: %s)", option->fallback);
        fputc('\n', out);
    }
}

void help_print_overview(FILE *out)
{
    fputs("Usage: shoal COMMAND [OPTION...] [OPERAND...]\n\n"
          "Stores and fetches files in a Shoal cluster, and looks after the cluster.\n\n"
          "Commands:\n",
          out);
    for (const command *const *each = commands; *each; each++)
        fprintf(out, "  %-8s%s\n", (*each)->name, (*each)->summary);
    print_options(out, "Options for every command", global_options, NULL);
    fputs("\nStart a cluster on this machine with 'shoal up'.\n"
          "'shoal COMMAND --help' explains a command and gives an example.\n",
          out);
}

void help_print_command(FILE *out, const command *subject)
{
    const char *operands = subject->operands ? subject->operands : "";
    fprintf(out, "Usage: shoal %s [OPTION...]%s%s\n\n%s.\n", subject->name, *operands ? " " : "",
            operands, subject->summary);
    if (subject->details)
        fprintf(out, "\n%s\n", subject->details);
    if (subject->options)
        print_options(out, "Options", subject->options, NULL);
    print_options(out, "Options for every command", global_options, subject->options);
    fprintf(out, "\nExample:\n  %s\n", subject->example);
}
