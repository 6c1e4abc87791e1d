/* All that the commands print goes through here, so that users' text never carries a control character to a terminal.
 * The output is UTF-8, whatever the locale. */
#pragma once

#include "hub/base/json.h"
#include "hub/base/wording.h"

/* To standard output. One line: the line feed is added, and any in the text is spelled out. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_lines(const char *text); /* Lines after the first are indented. */
void print_blank(void);
void print_message(json_object *result); /* Its "message". */
void print_json(json_object *document);

/* To standard error, with secrets masked. Lines after the first are indented. */
void print_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_warning(const char *message);
void print_error(const char *message); /* Starts with "error: ", unless it starts with a place in a file. */
