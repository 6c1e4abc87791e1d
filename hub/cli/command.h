/* A command is one file here and one line in commands.def. It parses, calls hub/service and renders:
 *
 *     static bool run(Call *call, GError **error)
 *     {
 *         g_autoptr(json_object) found = thing_find(call->mapping, call->arguments[0], limit, error);
 *         return call_show(call, found, render);
 *     }
 *
 *     const Command command_thing = {.name = "thing", .usage = "NAME", .summary = "Find a thing",
 *                                    .min_arguments = 1, .max_arguments = 1, .options = options, .run = run};
 */
#pragma once

#include "hub/base/error.h"
#include "hub/cli/print.h"
#include "hub/model/connector.h"
#include "hub/service/json.h"

typedef struct Command Command;

typedef struct {
    const Command *command;
    char **arguments; /* What is left after the options, up to a NULL. */
    size_t n_arguments;
    bool json;
    const char *mapping_path;
    const Mapping *mapping;                 /* NULL if the command is `without_mapping`. */
    const ConnectorType *const *connectors; /* Up to a NULL. */
    ExitStatus status;                      /* The exit status if `run` returns true. EXIT_CLEAN at first. */
} Call;

#define ANY_NUMBER SIZE_MAX
#define LIMIT_UNSET G_MININT64 /* For a --limit whose default depends on --json. */

struct Command {
    const char *name;
    const char *usage;       /* Its arguments, as in "ENTITY ROW"; or NULL. */
    const char *summary;     /* One line with no full stop. */
    const char *description; /* The end of its --help; or NULL. */
    size_t min_arguments, max_arguments;
    /* Its own, stored in static variables; or NULL. -c, --json and --help are added. */
    const GOptionEntry *options;
    bool without_mapping; /* The mapping file is not loaded for it. */
    /* After false, the error is printed and gives the exit status. */
    bool (*run)(Call *call, GError **error);
};

/* Prints `result`: as it is with --json, otherwise through `render`. Returns false, printing nothing, if it is NULL. */
bool call_show(const Call *call, json_object *result, void (*render)(json_object *result));

/* Sets an ERROR_USAGE that points at the command's --help. Returns false. */
bool call_misuse(const Call *call, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The names that follow --only, as `a b`, `a,b` or `a --only b`. `*entities` stays NULL if `only` is. */
bool call_entities(const Call *call, char **only, char ***entities, GError **error);

extern const ConnectorType *const connector_types[];

#define GROUP(title)
#define COMMAND(name) extern const Command command_##name;
#include "hub/cli/commands.def"
#undef GROUP
#undef COMMAND
