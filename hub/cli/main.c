/* Finds the command, parses its options, loads the mapping, and turns the outcome into an exit status. */
#include <errno.h>
#include <stdio.h>

#include "hub/cli/command.h"
#include "hub/cli/options.h"
#include "hub/cli/process.h"
#include "hub/mapping/load.h"
#include "hub/mapping/secrets.h"
#include "hub/store/store.h"

static const struct {
    const char *title;
    const Command *command;
} listing[] = {
#define GROUP(title) {title, NULL},
#define COMMAND(name) {NULL, &command_##name},
#include "hub/cli/commands.def"
};

static char *config;
static gboolean as_json, wants_version;

static const GOptionEntry common_options[] = {
    {"config", 'c', 0, G_OPTION_ARG_FILENAME, &config, "The mapping file ($NAVETTE_CONFIG, else navette.yaml)", "FILE"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print one JSON document", NULL},
    {"version", 0, 0, G_OPTION_ARG_NONE, &wants_version, "Print the version and the hub format", NULL},
    G_OPTION_ENTRY_NULL,
};

static char *list_commands(void)
{
    GString *text = g_string_new("Keeps databases in step, in both directions, through a hub.");
    for (size_t i = 0; i < G_N_ELEMENTS(listing); i++) {
        const Command *command = listing[i].command;
        if (command)
            g_string_append_printf(text, "\n  %-12s%s", command->name, command->summary);
        else
            g_string_append_printf(text, "\n\n%s:", listing[i].title);
    }
    return g_string_free(text, FALSE);
}

static const Command *find_command(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(listing); i++) {
        const Command *command = listing[i].command;
        if (command && g_str_equal(command->name, name))
            return command;
        if (command)
            g_ptr_array_add(names, (char *)command->name);
    }
    error_set(error, ERROR_USAGE, "there is no command \"%s\"; `navette --help` lists them", name);
    error_suggest(error, name, names);
    return NULL;
}

/* Removes the first word that is neither an option nor the value of -c. The caller frees it. */
static char *take_command_name(char **words)
{
    for (size_t i = 1; words[i]; i++) {
        if (words[i][0] != '-') {
            char *name = words[i];
            memmove(words + i, words + i + 1, g_strv_length(words + i) * sizeof *words);
            return name;
        }
        if (words[i + 1] && (g_str_equal(words[i], "-c") || g_str_equal(words[i], "--config")))
            i++;
    }
    return NULL;
}

static GOptionContext *context_new(const Command *command)
{
    g_autofree char *program = g_strjoin(" ", "navette", command ? command->name : NULL, NULL);
    g_autofree char *summary = command ? g_strconcat(command->summary, ".", NULL) : list_commands();
    g_set_prgname(program);
    GOptionContext *context = g_option_context_new(command ? command->usage : "COMMAND …");
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, command ? command->description
                                                      : "Each command has its own --help. Start with `navette demo`.");
    if (command && command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    g_option_context_add_main_entries(context, common_options, NULL);
    return context;
}

static void render_version(json_object *version)
{
    print_line("navette %s (hub format %s)", json_get_text(version, "version"), json_get_text(version, "hub_format"));
}

static bool show_version(const Call *call)
{
    g_autoptr(json_object) version = json_object_new_object();
    json_put_text(version, "version", NAVETTE_VERSION);
    json_put_int(version, "hub_format", STORE_FORMAT);
    return call_show(call, version, render_version);
}

static bool take_arguments(Call *call, char **words, GError **error)
{
    const Command *command = call->command;
    /* GLib leaves the "--" in place when what follows it looks like an option. */
    for (char **word = words; *word; word++)
        if (g_str_equal(*word, "--")) {
            g_free(*word);
            memmove(word, word + 1, g_strv_length(word + 1) * sizeof *word + sizeof *word);
            break;
        }
    call->arguments = words;
    call->n_arguments = g_strv_length(words);
    if (call->n_arguments < command->min_arguments)
        return call_misuse(call, error, "too few arguments: navette %s %s", command->name, command->usage);
    if (call->n_arguments > command->max_arguments)
        return call_misuse(call, error, "unexpected argument \"%s\"", words[command->max_arguments]);
    return true;
}

static bool run_command(Call *call, GError **error)
{
    const char *from_environment = g_getenv("NAVETTE_CONFIG");
    call->mapping_path = config ? config : from_environment && *from_environment ? from_environment : "navette.yaml";
    g_autoptr(Mapping) mapping = NULL;
    if (!call->command->without_mapping) {
        mapping = mapping_load(call->mapping_path, error);
        if (!mapping)
            return false;
    }
    call->mapping = mapping;
    bool done = call->command->run(call, error);
    call->mapping = NULL;
    return done;
}

static bool dispatch(Call *call, char ***words, GError **error)
{
    g_autofree char *name = take_command_name(*words);
    bool wants_help = g_strcmp0(name, "help") == 0;
    if (wants_help) {
        g_free(name);
        name = take_command_name(*words);
    }
    call->command = name ? find_command(name, error) : NULL;
    if (name && !call->command)
        return false;

    const GOptionEntry *tables[] = {common_options, call->command ? call->command->options : NULL, NULL};
    if (!options_vet(*words, tables, error))
        return false;
    g_autoptr(GOptionContext) context = context_new(call->command);
    g_autoptr(GError) misuse = NULL;
    if (!g_option_context_parse_strv(context, words, &misuse))
        return call->command ? call_misuse(call, error, "%s", misuse->message)
                             : error_set(error, ERROR_USAGE, "%s; see `navette --help`", misuse->message);
    call->json = as_json;
    if (wants_version)
        return show_version(call);
    if (wants_help || !call->command) {
        g_autofree char *help = g_option_context_get_help(context, TRUE, NULL);
        fputs(help, wants_help ? stdout : stderr);
        call->status = wants_help ? EXIT_CLEAN : EXIT_USAGE;
        return true;
    }
    return take_arguments(call, *words + 1, error) && run_command(call, error);
}

static ExitStatus report_failure(const Call *call, const GError *error)
{
    g_assert(error);
    print_error(error->message);
    if (call->json) {
        g_autoptr(json_object) failure = json_object_new_object();
        json_put_bool(failure, "ok", false);
        json_put_text(failure, "error", error->message);
        print_json(failure);
    }
    return error_exit_status(error);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    process_prepare();
    mapping_expect_connectors(connector_types);
    g_auto(GStrv) words = g_strdupv(argv);
    for (char **word = words; *word; word++)
        secrets_in_url(*word); /* A message may quote a URL that was typed in the wrong place. */
    g_autoptr(GError) error = NULL;
    Call call = {.connectors = connector_types};
    ExitStatus status = dispatch(&call, &words, &error) ? call.status : report_failure(&call, error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        print_note("error: could not write to standard output: %s", g_strerror(errno));
        return EXIT_FAILED;
    }
    return (int)status;
}
