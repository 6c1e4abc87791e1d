#include "hub/service/prepare.h"

#include "hub/cli/command.h"

static gboolean apply, undo;
static char *system_name;

static const GOptionEntry options[] = {
    {"apply", 0, 0, G_OPTION_ARG_NONE, &apply, "Run the statements", NULL},
    {"undo", 0, 0, G_OPTION_ARG_NONE, &undo, "The statements that remove what prepare added", NULL},
    {"system", 0, 0, G_OPTION_ARG_STRING, &system_name, "Only for this system", "SYSTEM"},
    G_OPTION_ENTRY_NULL,
};

/* MariaDB's client would end a trigger at the semicolon before its END IF. */
static void render_statement(const char *statement)
{
    bool is_compound = g_str_has_suffix(statement, "; END IF");
    g_auto(GStrv) lines = g_strsplit(statement, "\n", -1);
    if (is_compound)
        print_line("DELIMITER //");
    for (char **line = lines; *line; line++)
        print_line("%s%s", *line, line[1] ? "" : is_compound ? "//" : ";");
    if (is_compound)
        print_line("DELIMITER ;");
}

static void render_system(json_object *system)
{
    json_object *statements = json_get(system, "statements");
    const char *name = json_get_text(system, "system"), *failure = json_get_text(system, "error");
    g_autofree char *count = wording_count((int64_t)json_count(statements), "statement");
    if (json_count(statements))
        print_line("-- %s: %s %s", name, count, apply ? "done" : "to run");
    else if (!failure)
        print_line("-- %s: nothing to do", name);
    for (size_t i = 0; i < json_count(statements); i++)
        render_statement(json_object_get_string(json_at(statements, i)));
    if (json_get_bool(system, "receipts_kept"))
        print_line("-- " RECEIPT_TABLE " stays, as a hub relies on it. Drop it once %s is no longer synchronised.",
                   name);
    g_autofree char *message = failure ? g_strdup_printf("could not prepare \"%s\": %s", name, failure) : NULL;
    if (message)
        print_error(message);
}

static void render(json_object *result)
{
    json_object *systems = json_get(result, "systems");
    bool any = false;
    for (size_t i = 0; i < json_count(systems); i++) {
        if (i)
            print_blank();
        render_system(json_at(systems, i));
        any |= json_count(json_get(json_at(systems, i), "statements")) > 0;
    }
    if (any && !apply)
        print_note("Nothing was changed. Add --apply to run this.");
}

static bool run(Call *call, GError **error)
{
    g_autoptr(json_object) result =
        prepare_systems(call->mapping, call->connectors, &(PrepareOptions){apply, undo, system_name}, error);
    call->status = json_get_bool(result, "ok") ? EXIT_CLEAN : EXIT_FAILED;
    return call_show(call, result, render);
}

const Command command_prepare = {
    .name = "prepare",
    .summary = "Print or run the SQL that adds modification columns and delete capture",
    .description =
        "It adds a `changed` column that a table lacks, with its trigger; an index on that column; a trigger\n"
        "that records deleted keys; and the receipt table. Twice is harmless.\n"
        "\n"
        "Nothing changes without --apply, with --undo too.",
    .options = options,
    .run = run,
};
