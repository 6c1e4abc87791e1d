/* The passes over an entity's tables, and what is wrong with a row in its own system. */
#include "hub/base/clock.h"
#include "hub/service/check_survey.h"

#define SAMPLED_ROWS 8
#define FUTURE_US (10 * US_PER_MINUTE)

typedef bool (*Visitor)(Survey *survey, GError **error);

static void note(Survey *survey, Problem problem, const Row *row, const Field *field, const char *detail)
{
    tally_add(survey->tally,
              (Instance){problem, survey->source->binding, .field = field, .key = row->key, .detail = detail});
}

static void note_fault(void *data, Value key, Fault fault, Value raw)
{
    Survey *survey = data;
    Problem problem = fault.reason == REASON_UNKNOWN_REFERENCE ? PROBLEM_DANGLING : PROBLEM_UNREADABLE;
    if (fault.reason == REASON_UNKNOWN_CODE) {
        problem = PROBLEM_UNKNOWN_CODE;
        fault.message = value_quote(survey->rows.arena, TYPE_TEXT, raw);
    }
    if (!fault.field || survey->source->binding->sources[fault.field->index].direction & DIRECTION_IMPORT)
        note(survey, problem, &(Row){.key = key}, fault.field, fault.message);
}

/* Keeps the live rows, and finds their records. */
static bool take_batch(Survey *survey, GError **error)
{
    Rows *rows = &survey->rows;
    size_t read = rows->count;
    Value *keys = arena_array(rows->arena, Value, read);
    survey->ids = arena_array(rows->arena, int64_t, read);
    survey->now_us = clock_now_us();
    rows->count = 0;
    for (size_t i = 0; i < read; i++)
        if (rows->rows[i].state == ROW_LIVE) {
            keys[rows->count] = rows->rows[i].key;
            rows->rows[rows->count++] = rows->rows[i];
        }
    Store *store = survey->checker->store;
    return !store || !survey->source->linked ||
           store_ids_of_keys(store, survey->source->binding, keys, rows->count, survey->ids,
                             arena_array(rows->arena, bool, read), error);
}

/* Of a stream, only the start is read. */
static bool visit_batches(Survey *survey, Visitor visit, GError **error)
{
    const Connector *connector = survey->checker->sites[survey->source->binding->system->index].connector;
    g_autoptr(PortScan) scan = port_scan(survey->source->port, SINCE_EVER, NULL, error);
    while (scan && port_next(scan, &survey->rows, error)) {
        if (!survey->rows.count)
            return true;
        if (!take_batch(survey, error) || !visit(survey, error))
            return false;
        if (connector->type->stream)
            return true;
    }
    return false;
}

static bool take_census(Survey *survey, GError **error)
{
    if (survey->matcher.count || survey->source->uniques.count)
        return visit_batches(survey, survey_count, error);
    bool empty = true, read = port_is_empty(survey->source->port, &empty, error);
    survey->source->has_rows = !empty;
    return read;
}

static void inspect_row(Survey *survey, const Row *row)
{
    const Party *source = survey->source;
    const Site *site = &survey->checker->sites[source->binding->system->index];
    if (survey->keys && !g_hash_table_add(survey->keys, as_pointer(value_hash(row->key, 0))))
        note(survey, PROBLEM_SHARED_KEY, row, NULL, NULL);
    const Column *changed = port_changed_column(source->port);
    if (changed && changed->type != TYPE_BYTES && !row->stamp_us && !port_table(source->port)->schemaless)
        note(survey, PROBLEM_NO_STAMP, row, NULL, NULL);
    if (row->stamp_us > survey->now_us + site->skew_us + FUTURE_US)
        note(survey, PROBLEM_FUTURE_STAMP, row, NULL, NULL);
    for (size_t i = 0; i < survey->entity->n_fields; i++) {
        Value key = row->values[i];
        survey->valued[i] |= key.data || value_is_skip(key);
        if (survey->parents[i] && key.data &&
            !g_hash_table_contains(survey->parents[i], as_pointer(value_hash(key, 0))))
            note(survey, PROBLEM_DANGLING, row, &survey->entity->fields[i],
                 arena_printf(survey->rows.arena, "column \"%s\" holds %s, which is the key of no %s",
                              source->binding->sources[i].column, value_quote(survey->rows.arena, TYPE_TEXT, key),
                              survey->entity->fields[i].target->name));
    }
}

/* Many APIs list a summary of each row. What that leaves out would read as null. */
static bool compare_with_listing(Survey *survey, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Rows whole = {.arena = arena};
    Value keys[SAMPLED_ROWS];
    size_t count = MIN(survey->rows.count, SAMPLED_ROWS);
    for (size_t i = 0; i < count; i++)
        keys[i] = survey->rows.rows[i].key;
    port_watch_faults(survey->source->port, NULL, NULL);
    if (!port_fetch(survey->source->port, keys, count, false, &whole, error))
        return false;
    port_watch_faults(survey->source->port, note_fault, survey);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; whole.rows[i].state == ROW_LIVE && k < survey->entity->n_fields; k++)
            if (whole.rows[i].values[k].data && value_same_bytes(survey->rows.rows[i].values[k], VALUE_NULL))
                note(survey, PROBLEM_UNLISTED, &whole.rows[i], &survey->entity->fields[k],
                     arena_printf(arena, "it has \"%s\" only when it is fetched alone",
                                  survey->source->binding->sources[k].column));
    return true;
}

/* With no catalog, this is all that shows a misspelt column. */
static void check_members(const Survey *survey)
{
    const Binding *binding = survey->source->binding;
    for (size_t i = 0; survey->inspected && i < survey->entity->n_fields; i++)
        if (!survey->valued[i])
            check_find(survey->checker, LEVEL_WARNING, binding, &survey->entity->fields[i],
                       "no row of %s has a value at \"%s\"", check_name_table(survey->checker, binding),
                       binding->sources[i].column)
                ->remedy = "Check its spelling: a member that is absent reads as null.";
}

static bool inspect_batch(Survey *survey, GError **error)
{
    const Party *source = survey->source;
    if (!survey->inspected && port_table(source->port)->schemaless && !source->binding->system->is_stream &&
        !compare_with_listing(survey, error))
        return false;
    survey->inspected += survey->rows.count;
    for (size_t i = 0; i < survey->rows.count; i++)
        inspect_row(survey, &survey->rows.rows[i]);
    for (Party *target = survey->parties; target < survey->parties + survey->entity->n_bindings; target++)
        if (target != survey->source && target->port && !survey_rehearse(survey, target, error))
            return false;
    return true;
}

static bool load_keys(Survey *survey, Port *parent, GHashTable *keys, GError **error)
{
    g_autoptr(PortScan) scan = port_scan_keys(parent, error);
    while (scan && port_next(scan, &survey->rows, error)) {
        if (!survey->rows.count)
            return true;
        for (size_t i = 0; i < survey->rows.count; i++)
            g_hash_table_add(keys, as_pointer(value_hash(survey->rows.rows[i].key, 0)));
    }
    return false;
}

static bool inspect_table(Survey *survey, GError **error)
{
    const Binding *binding = survey->source->binding;
    const Connector *connector = survey->checker->sites[binding->system->index].connector;
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    g_autofree GHashTable **parents = survey->parents = g_new0(GHashTable *, survey->entity->n_fields);
    for (const Field *field = survey->entity->fields; field < survey->entity->fields + survey->entity->n_fields;
         field++) {
        Port *parent = field->type == TYPE_REF && check_feeds(binding, NULL, field) && !connector->type->stream
                           ? check_port(survey->checker, entity_binding(field->target, binding->system))
                           : NULL;
        if (!parent)
            continue;
        g_ptr_array_add(sets, parents[field->index] = g_hash_table_new(NULL, NULL));
        if (!load_keys(survey, parent, parents[field->index], error))
            return false;
    }
    g_autoptr(GHashTable) keys = survey->keys =
        check_key_is_proven(survey->checker, binding) ? NULL : g_hash_table_new(NULL, NULL);
    g_autofree bool *valued = survey->valued = g_new0(bool, survey->entity->n_fields);
    survey->inspected = 0;
    port_watch_faults(survey->source->port, note_fault, survey);
    bool done = visit_batches(survey, inspect_batch, error);
    port_watch_faults(survey->source->port, NULL, NULL);
    if (done && port_table(survey->source->port)->schemaless)
        check_members(survey);
    return done;
}

/* One pass over one table, in a snapshot. A table that fails takes no further part. */
static void pass(Survey *survey, Party *party, Visitor read)
{
    Checker *checker = survey->checker;
    if (!party->port || !check_port(checker, party->binding))
        return;
    Connector *connector = checker->sites[party->binding->system->index].connector;
    const ConnectorType *type = connector->type;
    g_autoptr(GError) error = NULL;
    survey->source = party;
    survey->blamed = party->binding;
    if (!type->begin || type->begin(connector, BEGIN_SNAPSHOT, &error))
        read(survey, &error);
    if (error) {
        check_fail(checker, survey->blamed, error);
        survey->parties[survey->blamed->index].port = NULL;
    }
    if (type->rollback && check_port(checker, party->binding))
        type->rollback(connector);
    if (checker->store)
        store_rollback(checker->store);
}

static void open_party(Checker *checker, const Binding *binding, Party *party)
{
    *party = (Party){binding, check_port(checker, binding), .matches = g_hash_table_new(NULL, NULL),
                     .taken = g_hash_table_new(NULL, NULL), .untried = g_hash_table_new(NULL, NULL)};
    party->linked = checker->ledger && ledger_progress(checker->ledger, binding)->links;
    g_autoptr(GArray) all = party->port && check_inserts(binding) ? check_uniquenesses(checker, binding) : NULL;
    for (guint i = 0; all && i < all->len && party->uniques.count < MATCH_MAX_ALTERNATIVES; i++) {
        const Uniqueness *unique = &g_array_index(all, Uniqueness, i);
        if (!unique->fields.count || unique->partial)
            continue;
        party->unique_names[party->uniques.count] = check_quote_names(checker, unique->columns);
        party->uniques.alternatives[party->uniques.count++] = (MatchAlternative){unique->fields, .exact = true};
    }
}

static void check_match_is_given(const Survey *survey)
{
    Checker *checker = survey->checker;
    const Entity *entity = survey->entity;
    if (!checker->store || survey->matcher.count || entity->match_none || entity->derived)
        return;
    g_autoptr(GError) error = NULL;
    bool in_hub = false;
    if (!store_has_live(checker->store, entity, &in_hub, &error)) {
        check_fail(checker, NULL, error);
        return;
    }
    const char *other = in_hub ? "the hub" : NULL;
    for (const Party *party = survey->parties; party < survey->parties + entity->n_bindings; party++) {
        const char *name = arena_printf(checker->arena, "\"%s\"", party->binding->system->name);
        if (!party->has_rows || party->linked || ledger_progress(checker->ledger, party->binding)->met)
            continue;
        if (other)
            check_find(checker, LEVEL_ERROR, party->binding, NULL,
                       "both %s and %s hold rows of \"%s\", and nothing says which are the same record", other, name,
                       entity->name)
                ->remedy =
                "Give the entity a `match`, as in `match: [email]`; or `match: none` if they share no record.";
        other = other ? other : name;
    }
}

void check_rows(Checker *checker, const Entity *entity)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree Party *parties = g_new0(Party, entity->n_bindings + 1);
    Survey survey = {checker,
                     entity,
                     tally_new(checker),
                     .parties = parties,
                     .rows.arena = arena,
                     .matcher = matcher_make(entity, check_natural_key(checker, entity), (FieldList){0})};
    for (size_t i = 0; i < entity->n_bindings; i++)
        open_party(checker, &entity->bindings[i], &parties[i]);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Connector *connector = checker->sites[entity->bindings[i].system->index].connector;
        if (connector && !connector->type->stream)
            pass(&survey, &parties[i], take_census);
    }
    check_match_is_given(&survey);
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (entity->bindings[i].direction & DIRECTION_IMPORT)
            pass(&survey, &parties[i], inspect_table);
    tally_close(survey.tally);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        g_hash_table_unref(parties[i].matches);
        g_hash_table_unref(parties[i].taken);
        g_hash_table_unref(parties[i].untried);
    }
}
