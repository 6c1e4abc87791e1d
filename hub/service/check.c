#include "hub/service/check.h"

#include "hub/base/clock.h"
#include "hub/base/secret.h"
#include "hub/flows/renames.h"
#include "hub/flows/twins.h"
#include "hub/service/check_private.h"

static const char *keep_text(Checker *checker, const char *format, va_list arguments) G_GNUC_PRINTF(2, 0);
static const char *keep_text(Checker *checker, const char *format, va_list arguments)
{
    char *text = g_strdup_vprintf(format, arguments);
    arena_own(checker->arena, text);
    return text;
}

static Finding *add_finding(Checker *checker, Finding finding)
{
    Finding *kept = arena_array(checker->arena, Finding, 1);
    *kept = finding;
    g_ptr_array_add(checker->findings, kept);
    return kept;
}

Finding *check_find(Checker *checker, Level level, const Binding *binding, const Field *field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = keep_text(checker, format, arguments);
    va_end(arguments);
    const Place *column = field ? &binding->sources[field->index].place : NULL;
    Place place = column && column->file ? *column : binding->place;
    return add_finding(checker, (Finding){level, binding->system, binding->entity, field, place, message, NULL, 0});
}

void check_advise(Checker *checker, Finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    finding->remedy = keep_text(checker, format, arguments);
    va_end(arguments);
}

/* `system` is NULL for the hub. The place that a message starts with becomes the finding's own. */
static Finding *add_failure(Checker *checker, const System *system, const GError *error)
{
    Finding *finding = add_finding(checker, (Finding){.level = LEVEL_ERROR, .system = system});
    g_auto(GStrv) parts = g_regex_split_simple("\\A(.*):(\\d+):(\\d+): error: ", error->message, G_REGEX_RAW, 0);
    if (g_strv_length(parts) == 5) {
        finding->place = (Place){arena_printf(checker->arena, "%s", parts[1]), (int)value_to_int(value_of(parts[2])),
                                 (int)value_to_int(value_of(parts[3]))};
        finding->message = arena_printf(checker->arena, "%s", parts[4]);
    } else {
        finding->place = system ? system->place : (Place){0};
        finding->message = system ? arena_printf(checker->arena, "\"%s\": %s", system->name, error->message)
                                  : arena_printf(checker->arena, "%s", error->message);
    }
    checker->reached &= error_is(error, ERROR_TABLE) || error_is(error, ERROR_USAGE);
    return finding;
}

static void close_hub(Checker *checker)
{
    g_clear_pointer(&checker->ledger, ledger_close);
    g_clear_pointer(&checker->store, store_close);
}

static void open_hub(Checker *checker)
{
    g_autoptr(GError) error = NULL;
    checker->store = store_open(checker->mapping, STORE_READ, &error);
    if (checker->store && store_check_systems(checker->store, &error))
        checker->ledger = ledger_open(checker->store, checker->mapping, &error);
    if (!checker->ledger || !renames_check(checker->ledger, &error)) {
        add_failure(checker, NULL, error);
        close_hub(checker);
    }
}

void check_fail(Checker *checker, const Binding *binding, const GError *error)
{
    if (error_is(error, ERROR_HUB)) {
        add_failure(checker, NULL, error);
        close_hub(checker);
        return;
    }
    add_failure(checker, binding->system, error)->entity = binding->entity;
    checker->sites[binding->system->index].failed |= error_is(error, ERROR_SYSTEM);
}

Port *check_port(const Checker *checker, const Binding *binding)
{
    const Site *site = binding ? &checker->sites[binding->system->index] : NULL;
    return site && !site->failed ? site->ports[binding->entity->index] : NULL;
}

bool check_feeds(const Binding *source, const Binding *target, const Field *field)
{
    const Source *held = field ? &source->sources[field->index] : NULL;
    return source != target && source->direction & DIRECTION_IMPORT &&
           (!held || (held->column && held->direction & DIRECTION_IMPORT));
}

bool check_is_written(const Binding *binding)
{
    const Entity *entity = binding->entity;
    bool fed = entity->derived != NULL;
    for (size_t i = 0; i < entity->n_bindings; i++)
        fed |= check_feeds(&entity->bindings[i], binding, NULL);
    return fed && binding->direction & DIRECTION_EXPORT;
}

bool check_inserts(const Binding *binding)
{
    return check_is_written(binding) && (binding->create || binding->create_rule);
}

const char *check_name_table(Checker *checker, const Binding *binding)
{
    return arena_printf(checker->arena, "table \"%s\" in \"%s\"", binding->table, binding->system->name);
}

const char *check_quote_names(Checker *checker, Names names)
{
    const char *text = "";
    for (size_t i = 0; i < names.count; i++)
        text = arena_printf(checker->arena, "%s%s\"%s\"", text, i ? ", " : "", names.names[i]);
    return text;
}

static void open_ports(Checker *checker, const System *system)
{
    const Mapping *mapping = checker->mapping;
    Site *site = &checker->sites[system->index];
    for (size_t i = 0; i < mapping->n_entities && !site->failed; i++) {
        const Binding *binding = entity_binding(mapping->entities[i], system);
        g_autoptr(GError) error = NULL;
        if (binding && !(site->ports[i] = port_open(mapping, binding, site->connector, &error)))
            check_fail(checker, binding, error);
        g_ptr_array_add(checker->ports, site->ports[i]);
    }
    g_autofree Port **peers = g_memdup2(site->ports, (mapping->n_entities + 1) * sizeof *peers);
    for (size_t i = 0; i < mapping->n_entities && !site->failed; i++) {
        g_autoptr(GError) error = NULL;
        if (!peers[i])
            continue;
        port_refresh(peers[i], site->skew_us);
        if (!port_meet(peers[i], peers, &error) || !port_survey(peers[i], &error)) {
            check_fail(checker, entity_binding(mapping->entities[i], system), error);
            site->ports[i] = NULL;
        }
    }
}

static Finding *find_in_system(Checker *checker, Level level, const System *system, const char *message)
{
    return add_finding(checker, (Finding){level, system, .place = system->place,
                                          arena_printf(checker->arena, "\"%s\"%s", system->name, message)});
}

static bool check_receipts(Checker *checker, Connector *connector, GError **error)
{
    const ConnectorType *type = connector->type;
    g_autoptr(Table) table = type->describe(connector, RECEIPT_TABLE, error);
    if (!table && !error_is(*error, ERROR_TABLE))
        return false;
    g_clear_error(error);
    bool may_create = true;
    if (table ? !type->detail(connector, table, error)
              : type->may_create_tables && !type->may_create_tables(connector, &may_create, error))
        return false;
    if (!may_create)
        find_in_system(checker, LEVEL_ERROR, connector->system,
                       " has no table " RECEIPT_TABLE ", and our user may not create it")
            ->remedy =
            "Have the schema's owner run the SQL that `navette prepare` prints, and grant SELECT, INSERT and "
            "UPDATE on that table.";
    else if (table && !(table->may_select && table->may_insert && table->may_update))
        find_in_system(checker, LEVEL_ERROR, connector->system, " does not let our user write to " RECEIPT_TABLE)
            ->remedy = "Grant SELECT, INSERT and UPDATE on that table.";
    return true;
}

static bool check_system(Checker *checker, const System *system, GError **error)
{
    Site *site = &checker->sites[system->index];
    bool written = false, incremental = false;
    for (size_t i = 0; i < checker->mapping->n_entities; i++) {
        const Binding *binding = entity_binding(checker->mapping->entities[i], system);
        const Port *port = check_port(checker, binding);
        written |= port && check_is_written(binding) && !port_table(port)->read_only;
        incremental |= port && port_is_incremental(port);
    }
    if (incremental && site->horizon.caveat)
        find_in_system(checker, LEVEL_WARNING, system, arena_printf(checker->arena, ": %s", site->horizon.caveat));
    check_reference_loops(checker, system);
    return !written || !site->connector->type->receipts_read || check_receipts(checker, site->connector, error);
}

static void open_site(Checker *checker, const System *system, const ConnectorType *const *connectors)
{
    Site *site = &checker->sites[system->index];
    site->ports = arena_array(checker->arena, Port *, checker->mapping->n_entities + 1);
    if (system->paused) {
        find_in_system(checker, LEVEL_WARNING, system, " is paused, and was not checked");
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *memory = NULL;
    site->connector = connector_open(connectors, system, &error);
    if (site->connector && site->connector->type->horizon(site->connector, &memory, &site->horizon, &error)) {
        site->skew_us = site->horizon.now_us - clock_now_us();
        open_ports(checker, system);
        check_system(checker, system, &error);
    }
    if (error)
        add_failure(checker, system, error);
    site->failed |= error_is(error, ERROR_SYSTEM);
}

static void check_twins(Checker *checker, const Entity *entity)
{
    const Table **tables = arena_array(checker->arena, const Table *, entity->n_bindings);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Port *port = check_port(checker, &entity->bindings[i]);
        tables[i] = port ? port_table(port) : NULL;
    }
    g_autoptr(GError) error = NULL;
    if (!twins_check(entity, tables, &error))
        add_failure(checker, NULL, error)->entity = entity;
}

static void check_entity(Checker *checker, const Entity *entity)
{
    check_twins(checker, entity);
    check_rows(checker, entity);
    for (const Binding *binding = entity->bindings; binding < entity->bindings + entity->n_bindings; binding++) {
        if (!check_port(checker, binding))
            continue;
        check_table(checker, binding);
        check_constraints(checker, binding);
        check_fields(checker, binding);
    }
}

static void describe_finding(const Finding *finding, json_object *entry)
{
    const Place *place = &finding->place;
    g_autofree char *whole =
        g_strconcat(finding->message, finding->remedy ? "\n  hint: " : NULL, finding->remedy, NULL);
    g_autofree char *message = secret_mask(whole);
    g_autofree char *where = place->file ? g_strdup_printf("%s:%d:%d", place->file, place->line, place->column) : NULL;
    json_put_text(entry, "level", finding->level == LEVEL_ERROR ? "error" : "warning");
    json_put_text(entry, "entity", finding->entity ? finding->entity->name : NULL);
    json_put_text(entry, "system", finding->system ? finding->system->name : NULL);
    json_put_text(entry, "field", finding->field ? finding->field->name : NULL);
    json_put_text(entry, "message", message);
    json_put(entry, "rows", finding->rows ? json_object_new_int64(finding->rows) : NULL);
    json_put_text(entry, "place", where);
}

static json_object *describe(const Checker *checker)
{
    json_object *result = json_object_new_object();
    json_put_bool(result, "ok", true);
    json_put_bool(result, "reached", checker->reached);
    json_object *findings = json_put_list(result, "findings");
    for (Level level = LEVEL_ERROR; level <= LEVEL_WARNING; level++) {
        for (guint i = 0; i < checker->findings->len; i++)
            if (((const Finding *)checker->findings->pdata[i])->level == level)
                describe_finding(checker->findings->pdata[i], json_put_object(findings, NULL));
        if (level == LEVEL_ERROR && json_count(findings))
            json_put_bool(result, "ok", false);
    }
    return result;
}

json_object *check_mapping(const Mapping *mapping, const ConnectorType *const *connectors)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    Checker checker = {.mapping = mapping,
                       .arena = arena,
                       .sites = arena_array(arena, Site, mapping->n_systems),
                       .ports = g_ptr_array_new_with_free_func((GDestroyNotify)port_close),
                       .findings = findings,
                       .reached = true};
    if (!mapping->n_entities)
        add_finding(&checker, (Finding){.level = LEVEL_WARNING,
                                        .place = {mapping->path, 1, 1},
                                        .message = "the mapping has no entity, so a cycle would move nothing",
                                        .remedy = "Under `entities`, give each kind of record its `fields`, and a "
                                                  "table in each of its `systems`."});
    open_hub(&checker);
    for (size_t i = 0; i < mapping->n_systems; i++)
        open_site(&checker, &mapping->systems[i], connectors);
    for (size_t i = 0; i < mapping->n_entities; i++)
        check_entity(&checker, mapping->entities[i]);
    g_ptr_array_unref(checker.ports);
    for (size_t i = 0; i < mapping->n_systems; i++)
        connector_close(checker.sites[i].connector);
    close_hub(&checker);
    return describe(&checker);
}
