#include "hub/service/rejects.h"

#include "hub/cli/grid.h"
#include "hub/cli/pages.h"
#include "hub/cli/report.h"

enum { EXAMPLES_PER_CAUSE = 5 };

static char *entity, *system_name, *reason;
static gboolean all, list, causes;
static gint64 after, limit;

static const GOptionEntry options[] = {
    {"entity", 0, 0, G_OPTION_ARG_STRING, &entity, "Only those of this entity", "ENTITY"},
    {"system", 0, 0, G_OPTION_ARG_STRING, &system_name, "Only those from or to this system", "SYSTEM"},
    {"reason", 0, 0, G_OPTION_ARG_STRING, &reason, "Only those with this reason", "REASON"},
    {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Dismissed rejects too", NULL},
    {"list", 0, 0, G_OPTION_ARG_NONE, &list, "One entry per reject, oldest first (the default with --json)", NULL},
    {"causes", 0, 0, G_OPTION_ARG_NONE, &causes, "One entry per cause (the default without --json)", NULL},
    {"limit", 0, 0, G_OPTION_ARG_INT64, &limit, "List at most this many", "N"},
    {"after", 0, 0, G_OPTION_ARG_INT64, &after, "List those after this one", "ID"},
    G_OPTION_ENTRY_NULL,
};

static RejectFilter filter_asked(void)
{
    return (RejectFilter){.entity = entity, .system = system_name, .reason = reason, .all = all};
}

static const char *when_empty(void)
{
    return entity || system_name || reason || after || all ? "No such reject." : "No open reject.";
}

static json_object *read_list(Store *store, Page page, GError **error)
{
    RejectFilter filter = filter_asked();
    return rejects_list(store, &filter, page, error);
}

static void render_list(json_object *rejects)
{
    g_autoptr(Grid) grid = grid_new(">ID", "ENTITY", "ROW", "FLOW", "REASON", "MESSAGE", NULL);
    for (size_t i = 0; i < json_count(rejects); i++) {
        json_object *reject = json_at(rejects, i);
        grid_members(grid, reject, "id", "entity", "row", NULL);
        grid_printf(grid, "%s %s", g_str_equal(json_get_text(reject, "direction"), "import") ? "from" : "to",
                    json_get_text(reject, "system"));
        grid_printf(grid, "%s%s", json_get_text(reject, "reason"),
                    json_get_bool(reject, "dismissed") ? " (dismissed)" : "");
        grid_members(grid, reject, "message", NULL);
    }
    grid_print(grid);
}

static void render_causes(json_object *found)
{
    if (!json_count(found))
        print_line("%s", when_empty());
    report_print_causes(found);
}

static bool show_causes(const Call *call, GError **error)
{
    g_autoptr(Store) store = store_open(call->mapping, STORE_READ, error);
    RejectFilter filter = filter_asked();
    g_autoptr(json_object) found = store ? rejects_causes(store, &filter, EXAMPLES_PER_CAUSE, error) : NULL;
    return call_show(call, found, render_causes);
}

static void render_dismissed(json_object *result)
{
    g_autofree char *count = wording_count(json_get_int(result, "dismissed"), "reject");
    print_line("Dismissed %s. A row is tried again when it changes.", count);
}

static bool dismiss(const Call *call, GError **error)
{
    size_t n_ids = call->n_arguments - 1;
    if (all || list || causes || after || limit)
        return call_misuse(call, error, "dismiss takes only ids, --reason, --entity and --system");
    if (!n_ids && !reason && !entity && !system_name)
        return call_misuse(call, error, "say which rejects to dismiss: their ids, or --reason REASON");
    g_autofree int64_t *ids = g_new(int64_t, n_ids);
    for (size_t i = 0; i < n_ids; i++)
        if (!g_ascii_string_to_signed(call->arguments[i + 1], 10, 1, INT64_MAX, &ids[i], NULL))
            return call_misuse(call, error, "\"%s\" is not the id of a reject", call->arguments[i + 1]);
    RejectFilter filter = filter_asked();
    g_autoptr(json_object) result = rejects_dismiss(call->mapping, &filter, ids, n_ids, error);
    return call_show(call, result, render_dismissed);
}

static bool run(Call *call, GError **error)
{
    if (call->n_arguments && !g_str_equal(call->arguments[0], "dismiss"))
        return call_misuse(call, error, "unexpected argument \"%s\"", call->arguments[0]);
    if (call->n_arguments)
        return dismiss(call, error);
    bool wants_list = list || after || limit;
    if (causes && wants_list)
        return call_misuse(call, error, "--causes cannot go with --list, --limit or --after");
    if (causes || (!wants_list && !call->json))
        return show_causes(call, error);
    return pages_show(call, &(Pages){read_list, render_list, when_empty(), after, limit}, error);
}

const Command command_rejects = {
    .name = "rejects",
    .usage = "[dismiss [ID…]]",
    .summary = "Show the rows that cannot move, why, and what to do",
    .description = "Mend the cause, and the next cycle takes the row.\n"
                   "\n"
                   "`dismiss` sets rejects aside until their rows change again: they no longer hold last OK back.\n"
                   "Name them by id, or with --reason, --entity or --system.",
    .max_arguments = ANY_NUMBER,
    .options = options,
    .run = run,
};
