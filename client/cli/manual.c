#include "client/cli/manual.h"

#include "client/cli/options.h"

#include <stdio.h>
#include <stdlib.h>

static const char opening[] =
    ".TH SHOAL 1 \"\" \"Shoal " SHOAL_VERSION "\"\n"
    ".SH NAME\n"
    "shoal \\- store and fetch files in a Shoal cluster, and look after it\n"
    ".SH SYNOPSIS\n"
    ".B shoal\n"
    "COMMAND [OPTION...] [OPERAND...]\n"
    ".SH DESCRIPTION\n"
    "Shoal is a distributed store for very many files, which keeps each on several machines.\n"
    "\\fBshoal up\\fR starts a cluster on this machine.\n";

static const char closing[] =
    ".SH EXIT STATUS\n"
    "0 for success, 1 for failure and 2 for wrong usage. \\fBstatus\\fR has its own.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B SHOAL_CONFIG\n"
    "The client's config file: see \\fBshoal.conf\\fR(5).\n"
    ".TP\n.B TMPDIR\n"
    "Where lists of a large tree are kept.\n"
    ".TP\n.B NO_COLOR\n"
    "Turns colour off.\n"
    ".SH SEE ALSO\n"
    "\\fBshoal.conf\\fR(5), \\fBshoald\\fR(8), \\fBlibshoal\\fR(3)\n";

/* Writes plain text so that roff takes none of it for an instruction. */
static void print_text(const char *text)
{
    fputs("\\&", stdout);
    for (; text && *text; text++) {
        const char *special = *text == '\\'   ? "\\e"
                              : *text == '-'  ? "\\-"
                              : *text == '\'' ? "\\(aq"
                              : *text == '\n' ? "\n\\&"
                                              : NULL;
        if (special)
            fputs(special, stdout);
        else
            putchar(*text);
    }
}

static void print_options(const command_option *options)
{
    for (const command_option *option = options; option && option->name; option++) {
        fputs(".TP\n", stdout);
        if (option->letter)
            printf("\\fB\\-%c\\fR, ", option->letter);
        fputs("\\fB\\-\\-", stdout);
        print_text(option->name);
        fputs("\\fR ", stdout);
        print_text(option->value);
        putchar('\n');
        print_text(option->help);
        if (option->fallback) {
            fputs(" (default: ", stdout);
            print_text(option->fallback);
            putchar(')');
        }
        putchar('\n');
    }
}

static void print_command(const command *subject)
{
    printf(".SS shoal %s ", subject->name);
    print_text(subject->operands);
    putchar('\n');
    print_text(subject->summary);
    puts(".");
    if (subject->details) {
        /* Indented lines are a table, which must keep its shape. */
        bool has_table = *subject->details == ' ' || strstr(subject->details, "\n ");
        puts(has_table ? ".PP\n.nf" : ".PP");
        print_text(subject->details);
        puts("\n.fi");
    }
    print_options(subject->options);
    puts(".PP\nExample:\n.RS\n.EX");
    print_text(subject->example);
    puts("\n.EE\n.RE");
}

static int run_manual(invocation *call)
{
    (void)call;
    printf("%s.SH OPTIONS\nEvery command takes these, before or after its name.\n", opening);
    print_options(global_options);
    puts(".SH COMMANDS");
    for (const command *const *each = commands; *each; each++)
        print_command(*each);
    fputs(closing, stdout);
    return EXIT_SUCCESS;
}

const command manual_command = {
    .name = "manual",
    .summary = "Write this command's manual page",
    .example = "shoal manual | man -l -",
    .run = run_manual,
};
