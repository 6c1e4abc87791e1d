#include "hub/service/resync.h"

#include "hub/cli/command.h"

enum { MOST_SHOWN = 50 };

static gboolean hub;
static char **links, *rest;

static const GOptionEntry options[] = {
    {"hub", 0, 0, G_OPTION_ARG_NONE, &hub, "It is the hub that was restored", NULL},
    {"link", 0, 0, G_OPTION_ARG_STRING_ARRAY, &links, "This row is that record's; may be repeated",
     "ENTITY:KEY=hub:ID"},
    {"rest", 0, 0, G_OPTION_ARG_STRING, &rest, "The other rows in doubt are new, or are linked as suggested",
     "new|linked"},
    G_OPTION_ENTRY_NULL,
};

static void render(json_object *result)
{
    json_object *doubts = json_get(result, "doubts");
    for (size_t i = 0; i < MIN(json_count(doubts), MOST_SHOWN); i++) {
        g_autofree char *link = wording_argument(json_get_text(json_at(doubts, i), "link"));
        print_line("--link %s  (%s)", link, json_get_text(json_at(doubts, i), "difference"));
    }
    if (json_count(doubts) > MOST_SHOWN)
        print_line("With --json, all are listed.");
    print_message(result);
}

static bool run(Call *call, GError **error)
{
    if (call->n_arguments != (hub ? 0 : 1))
        return call_misuse(call, error, "name either the system that was restored, or --hub");
    if (hub && (links || rest))
        return call_misuse(call, error, "--link and --rest are for a restored system");
    ResyncAnswers answers = {(const char *const *)links, rest};
    g_autoptr(json_object) result =
        hub ? resync_hub(call->mapping, call->connectors, error)
            : resync_system(call->mapping, call->connectors, call->arguments[0], answers, error);
    call->status = json_count(json_get(result, "doubts")) ? EXIT_TROUBLE : EXIT_CLEAN;
    return call_show(call, result, render);
}

const Command command_resync = {
    .name = "resync",
    .usage = "SYSTEM | --hub",
    .summary = "After a restore from a backup, put back what was lost",
    .description = "It changes only the hub; the next `navette sync` does the writing, and `sync --dry-run` shows it.",
    .max_arguments = 1,
    .options = options,
    .run = run,
};
