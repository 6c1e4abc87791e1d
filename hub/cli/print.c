#include "hub/cli/print.h"

#include <stdio.h>

#include "hub/base/secret.h"

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = wording_line(text);
    puts(line);
}

void print_lines(const char *text)
{
    g_autofree char *lines = wording_lines(text);
    puts(lines);
}

void print_blank(void)
{
    putchar('\n');
}

void print_message(json_object *result)
{
    print_line("%s", json_get_text(result, "message"));
}

void print_json(json_object *document)
{
    puts(json_write(document));
}

void print_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *masked = secret_mask(text);
    g_autofree char *lines = wording_lines(masked);
    fflush(stdout); /* Keeps the order when both go to one file. */
    fprintf(stderr, "%s\n", lines);
}

void print_warning(const char *message)
{
    print_note("warning: %s", message);
}

void print_error(const char *message)
{
    /* A mapping may have several mistakes, each starting a line with its place. */
    g_auto(GStrv) errors = g_regex_split_simple("\n(?=\\S.*:\\d+:\\d+: error: )", message, G_REGEX_RAW, 0);
    for (char **one = errors; *one; one++) {
        bool placed = g_regex_match_simple("^.*:\\d+:\\d+: error: ", *one, G_REGEX_RAW, 0);
        print_note("%s%s", placed ? "" : "error: ", *one);
    }
}
