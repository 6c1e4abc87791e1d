/* Fits the hub's tables to the mapping. No column that holds a field's data is ever dropped. */
#include "hub/base/wording.h"
#include "hub/store/internal.h"

enum { NAME_MOST_BYTES = 63, NAME_SUFFIX_BYTES = 8 }; /* PostgreSQL's limit; and room for "_2". */

typedef struct {
    Store *store;
    GString *clearing; /* Moves what is renamed out of the way, as its name may pass to another. Runs first. */
    GString *script;
    GHashTable *taken; /* "SCOPE name" of each table (scope 0) and column (scope: its entity), in lower case. */
    GPtrArray *added, *changed; /* Owner */
    GArray *retyped;            /* Seat, as it is to be read. */
} Plan;

static void plan_clear(Plan *plan)
{
    g_string_free(plan->clearing, TRUE);
    g_string_free(plan->script, TRUE);
    g_hash_table_unref(plan->taken);
    g_ptr_array_unref(plan->added);
    g_ptr_array_unref(plan->changed);
    g_array_unref(plan->retyped);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static char *scoped(int64_t scope, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_strdup_printf("%" PRId64 " %s", scope, lower);
}

static bool is_reserved(const char *name)
{
    static const char *const columns[] = {"hub_id", "modified_at", "deleted_at", "tableoid", "xmin",
                                          "xmax",   "cmin",        "cmax",       "ctid",     NULL};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_strv_contains(columns, lower);
}

/* `wanted`, unless the engine or the hub has another use for it. */
static const char *take_name(Plan *plan, int64_t scope, const char *wanted)
{
    bool prefixed =
        g_ascii_strncasecmp(wanted, "navette_", strlen("navette_")) == 0 ||
        (!scope && (g_ascii_strncasecmp(wanted, "sqlite_", strlen("sqlite_")) == 0 || g_str_has_prefix(wanted, "pg_")));
    const char *name = arena_printf(plan->store->arena, "%s%s", prefixed ? "_" : "", wanted);
    const char *end = NULL;
    g_utf8_validate_len(name, MIN(strlen(name), NAME_MOST_BYTES - NAME_SUFFIX_BYTES), &end);
    const char *candidate = name;
    for (int n = 2; strlen(candidate) > NAME_MOST_BYTES || is_reserved(candidate) ||
                    !g_hash_table_add(plan->taken, scoped(scope, candidate));
         n++)
        candidate = arena_printf(plan->store->arena, "%.*s_%d", (int)(end - name), name, n);
    return candidate;
}

static Owner *add_owner(Plan *plan, Owner model)
{
    Owner *owner = arena_array(plan->store->arena, Owner, 1);
    *owner = model;
    if (!plan->store->owners->len)
        g_ptr_array_add(plan->store->owners, NULL);
    owner->id = plan->store->owners->len;
    g_ptr_array_add(plan->store->owners, owner);
    g_ptr_array_add(plan->added, owner);
    return owner;
}

static const char *quoted(Plan *plan, const Owner *owner)
{
    return catalog_quote(plan->store, owner->sql_name);
}

/* The name that its table or column should have, if that follows from a rename; else NULL. */
static const char *new_sql_name(const Plan *plan, const Owner *owner)
{
    const Store *store = plan->store;
    if (owner->kind != OWNER_ENTITY && owner->kind != OWNER_FIELD && owner->kind != OWNER_BINDING)
        return NULL;
    const Owner *named = owner->kind == OWNER_BINDING ? catalog_owner(store, owner->target) : owner;
    const char *name = store_owner_name(store, named->id);
    if (g_str_equal(name, named->name))
        return NULL;
    return owner->kind == OWNER_BINDING ? arena_printf(store->arena, "%s_id", name) : name;
}

static void append_rename(Plan *plan, GString *script, Owner *owner, const char *name)
{
    const char *before = quoted(plan, owner);
    owner->sql_name = name;
    if (owner->kind == OWNER_ENTITY)
        g_string_append_printf(script, "ALTER TABLE %s RENAME TO %s;\n", before, quoted(plan, owner));
    else
        g_string_append_printf(script, "ALTER TABLE %s RENAME COLUMN %s TO %s;\n",
                               quoted(plan, catalog_owner(plan->store, owner->entity)), before, quoted(plan, owner));
}

static void plan_renames(Plan *plan)
{
    Store *store = plan->store;
    g_autofree const char **names = g_new0(const char *, store->owners->len + 1);
    for (int64_t id = 1; id < store->owners->len; id++) {
        Owner *owner = catalog_owner(store, id);
        names[id] = owner ? new_sql_name(plan, owner) : NULL;
        if (names[id])
            append_rename(plan, plan->clearing, owner, arena_printf(store->arena, "navette_moving_%" PRId64, id));
        else if (owner && *owner->sql_name)
            g_hash_table_add(plan->taken, scoped(owner->entity, owner->sql_name));
    }
    for (int64_t id = 1; id < store->owners->len; id++) {
        Owner *owner = catalog_owner(store, id);
        if (names[id])
            append_rename(plan, plan->script, owner, take_name(plan, owner->entity, names[id]));
        if (owner && (names[id] || (owner->kind == OWNER_SYSTEM && owner->object))) {
            owner->name = owner->kind == OWNER_BINDING ? "" : store_owner_name(store, id);
            g_ptr_array_add(plan->changed, owner);
        }
    }
}

/* Gives a number to each new system and entity, as references may point at any of them. */
static void plan_owners(Plan *plan)
{
    Store *store = plan->store;
    for (size_t i = 0; i < store->mapping->n_systems; i++) {
        Owner system = {.kind = OWNER_SYSTEM, .name = store->mapping->systems[i].name, .sql_name = ""};
        if (store->system_ids[i] == OWNER_MISSING)
            store->system_ids[i] = add_owner(plan, system)->id;
    }
    for (size_t i = 0; i < store->mapping->n_entities; i++) {
        const char *name = store->mapping->entities[i]->name;
        if (store->layouts[i].id == OWNER_MISSING)
            store->layouts[i].id =
                add_owner(plan, (Owner){.kind = OWNER_ENTITY, .name = name, .sql_name = take_name(plan, 0, name)})->id;
    }
}

/* `definitions` gathers the columns of a table that is yet to be made; it is NULL for one that exists. */
static void add_column(Plan *plan, const Owner *owner, GString *definitions)
{
    const char *type = store_column_type(plan->store, owner->type);
    if (definitions)
        g_string_append_printf(definitions, "%s %s, ", quoted(plan, owner), type);
    else
        g_string_append_printf(plan->script, "ALTER TABLE %s ADD COLUMN %s %s;\n",
                               quoted(plan, catalog_owner(plan->store, owner->entity)), quoted(plan, owner), type);
}

/* The old column stays, as a field that is in no mapping, with whatever the new type cannot hold. */
static void plan_retype(Plan *plan, Seat seat, const Owner *wanted)
{
    Owner *owner = catalog_owner(plan->store, seat.id);
    const char *name = arena_printf(plan->store->arena, "%s_was_%s", owner->name, type_name(owner->type));
    Owner *former = add_owner(plan, (Owner){.kind = OWNER_RETIRED, .entity = owner->entity, .name = name});
    former->sql_name = owner->sql_name;
    g_string_append_printf(plan->script, "DROP INDEX IF EXISTS navette_children_%" PRId64 ";\n", owner->id);
    append_rename(plan, plan->script, former, take_name(plan, owner->entity, name));
    seat.stored_column = quoted(plan, former);
    g_array_append_val(plan->retyped, seat);
    owner->type = wanted->type;
    owner->target = wanted->target;
    add_column(plan, owner, NULL);
    if (!g_ptr_array_find(plan->changed, owner, NULL))
        g_ptr_array_add(plan->changed, owner);
}

static void plan_keys(Plan *plan, const Entity *entity, GString *definitions, GString *indexes)
{
    Store *store = plan->store;
    const Layout *layout = layout_of(store, entity);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        if (layout->keys[i].id != OWNER_MISSING)
            continue;
        const System *system = entity->bindings[i].system;
        Owner *key =
            add_owner(plan, (Owner){.kind = OWNER_BINDING, .entity = layout->id, .name = "", .type = TYPE_ANY});
        key->target = store_system_id(store, system);
        key->sql_name = take_name(plan, layout->id, arena_printf(store->arena, "%s_id", system->name));
        add_column(plan, key, definitions);
        g_string_append_printf(
            indexes, "CREATE UNIQUE INDEX navette_key_%" PRId64 " ON %s (%s) WHERE %s IS NOT NULL;\n", key->id,
            quoted(plan, catalog_owner(store, layout->id)), quoted(plan, key), quoted(plan, key));
    }
}

static void plan_fields(Plan *plan, const Entity *entity, GString *definitions)
{
    Store *store = plan->store;
    const Layout *layout = layout_of(store, entity);
    for (size_t i = 0; i < entity->n_fields; i++) {
        const Field *field = &entity->fields[i];
        Owner wanted = {.kind = OWNER_FIELD, .entity = layout->id, .name = field->name, .type = field->type};
        wanted.target = field->type == TYPE_REF ? store_entity_id(store, field->target) : 0;
        if (layout->fields[i].id == OWNER_MISSING) {
            wanted.sql_name = take_name(plan, layout->id, field->name);
            add_column(plan, add_owner(plan, wanted), definitions);
        } else if (seat_is_retyped(store, &layout->fields[i], field)) {
            plan_retype(plan, layout->fields[i], &wanted);
        }
    }
}

static void plan_entity(Plan *plan, const Entity *entity)
{
    const Owner *owner = catalog_owner(plan->store, store_entity_id(plan->store, entity));
    const char *stamp = store_column_type(plan->store, TYPE_TIMESTAMP);
    g_autoptr(GString) definitions = owner->object ? NULL : g_string_new(NULL);
    g_autoptr(GString) indexes = g_string_new(NULL);
    plan_keys(plan, entity, definitions, indexes);
    if (definitions)
        g_string_append_printf(definitions, "modified_at %s, deleted_at %s, ", stamp, stamp);
    plan_fields(plan, entity, definitions);
    if (definitions)
        g_string_append_printf(
            plan->script,
            "CREATE TABLE %s (hub_id %s CONSTRAINT navette_id_%" PRId64 " PRIMARY KEY, %snavette_state {bytes}) %s;\n"
            "CREATE INDEX navette_deleted_%" PRId64 " ON %s (deleted_at, hub_id) WHERE deleted_at IS NOT NULL;\n",
            quoted(plan, owner), store_column_type(plan->store, TYPE_INTEGER), owner->id, definitions->str,
            entity->append_only ? "" : plan->store->database->type->roomy, owner->id, quoted(plan, owner));
    if (definitions && plan->store->database->type->indexes_hold_ids) /* For facts_of() in keys.c. */
        g_string_append_printf(
            plan->script, "CREATE INDEX navette_gone_%" PRId64 " ON %s (hub_id + 0) WHERE deleted_at IS NOT NULL;\n",
            owner->id, quoted(plan, owner));
    g_string_append(plan->script, indexes->str);
}

static const char *const OWNER_COLUMNS[] = {"id", "kind", "entity", "target", "name", "sql_name", "type", NULL};
static const Type OWNER_TYPES[] = {TYPE_INTEGER, TYPE_TEXT, TYPE_INTEGER, TYPE_INTEGER,
                                   TYPE_TEXT,    TYPE_TEXT, TYPE_TEXT};

static Batch *owner_rows(const GPtrArray *owners)
{
    Batch *rows = batch_new(G_N_ELEMENTS(OWNER_TYPES));
    for (size_t i = 0; i < owners->len; i++) {
        const Owner *owner = owners->pdata[i];
        batch_append(rows, (Value[]){value_of_int(rows->arena, owner->id), value_of(owner_kinds[owner->kind]),
                                     value_of_int(rows->arena, owner->entity), value_of_int(rows->arena, owner->target),
                                     value_of(owner->name), value_of(owner->sql_name),
                                     value_of(owner->kind == OWNER_FIELD ? type_name(owner->type) : "")});
    }
    return rows;
}

static bool carry_out(Plan *plan, GError **error)
{
    g_autoptr(Batch) added = owner_rows(plan->added);
    g_autoptr(Batch) changed = owner_rows(plan->changed);
    g_autofree char *columns = g_strjoinv(", ", (char **)OWNER_COLUMNS);
    return store_script(plan->store, plan->clearing->str, error) &&
           store_script(plan->store, plan->script->str, error) &&
           store_insert(plan->store, "navette_owner", columns, OWNER_TYPES, added, error) &&
           store_update(plan->store, &(Bulk){"navette_owner", OWNER_COLUMNS, OWNER_TYPES, changed}, error) &&
           catalog_load(plan->store, error);
}

/* Loading converts what is of another type; saving puts it in the new columns. */
static bool convert_page(Records *records, void *store, GError **error)
{
    const Layout *layout = layout_of(store, records->entity);
    for (size_t i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        for (size_t f = 0; f < records->entity->n_fields; f++)
            if (layout->fields[f].stored_column != layout->fields[f].column)
                record->cells[f].stored = VALUE_NULL;
        record->dirty = true;
    }
    return store_save(store, records, error);
}

static bool convert(Store *store, const GArray *retyped, GError **error)
{
    g_autofree bool *touched = g_new0(bool, store->mapping->n_entities + 1);
    for (size_t i = 0; i < retyped->len; i++) {
        Seat former = g_array_index(retyped, Seat, i);
        const Entity *entity = store_entity_of(store, catalog_owner(store, former.id)->entity);
        Seat *seat = &layout_of(store, entity)->fields[store_field_of(store, former.id)->index];
        former.column = seat->column;
        *seat = former;
        touched[entity->index] = true;
    }
    for (size_t i = 0; i < store->mapping->n_entities; i++)
        if (touched[i] && !store_each_page(store, store->mapping->entities[i], convert_page, store, error))
            return false;
    return !retyped->len || catalog_load(store, error);
}

bool store_check_systems(const Store *store, GError **error)
{
    for (int64_t id = 1; id < store->owners->len; id++) {
        const Owner *owner = catalog_owner(store, id);
        if (!owner || owner->kind != OWNER_SYSTEM || owner->object)
            continue;
        error_set(error, ERROR_USAGE, "the hub knows a system \"%s\", which %s no longer names", owner->name,
                  store->mapping->path);
        g_autofree char *word = wording_argument(owner->name);
        return error_hint(error, "If it was renamed, add `was: %s` to it. If it is gone, run `navette retire %s`.",
                          owner->name, word);
    }
    return true;
}

bool store_adapt(Store *store, GError **error)
{
    if (!store_begin(store, error) || !catalog_load(store, error) || !store_check_systems(store, error))
        return false;
    if (store->fits)
        return true;
    /* A cycle on other entities may be doing the same. */
    store->adapted = true;
    if (!store_script(store, store->database->type->catalog_lock_sql, error) || !catalog_load(store, error))
        return false;
    g_auto(Plan) plan = {.store = store,
                         .clearing = g_string_new(NULL),
                         .script = g_string_new(NULL),
                         .taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .added = g_ptr_array_new(),
                         .changed = g_ptr_array_new(),
                         .retyped = g_array_new(FALSE, FALSE, sizeof(Seat))};
    plan_renames(&plan);
    plan_owners(&plan);
    for (size_t i = 0; i < store->mapping->n_entities; i++)
        plan_entity(&plan, store->mapping->entities[i]);
    return carry_out(&plan, error) && convert(store, plan.retyped, error);
}
