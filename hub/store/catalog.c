/* Pairs the hub's owners with what the mapping names, and tells where each lies. */
#include "hub/store/internal.h"

const char *const owner_kinds[] = {"system", "entity", "field", "binding", "follower", "retired"};

/* Something that the mapping names, in search of its owner. */
typedef struct {
    const void *object;
    const char *name, *was;
    Owner *owner;
} Claim;

Owner *catalog_owner(const Store *store, int64_t id)
{
    return id > 0 && id < store->owners->len ? store->owners->pdata[id] : NULL;
}

const char *catalog_quote(Store *store, const char *name)
{
    g_autoptr(GString) quoted = g_string_new(name);
    g_string_replace(quoted, "\"", "\"\"", 0);
    g_string_prepend_c(quoted, '"');
    g_string_append_c(quoted, '"');
    return g_string_chunk_insert_const(store->names, quoted->str);
}

static Owner *owner_of_row(Store *store, const Value *row)
{
    enum { ID, KIND, ENTITY, TARGET, NAME, SQL_NAME, TYPE };
    Owner *owner = arena_array(store->arena, Owner, 1);
    *owner = (Owner){.id = value_to_int(row[ID]),
                     .entity = value_to_int(row[ENTITY]),
                     .target = value_to_int(row[TARGET]),
                     .name = g_string_chunk_insert_const(store->names, row[NAME].data),
                     .sql_name = value_copy(store->arena, row[SQL_NAME]).data};
    while (owner->kind < OWNER_RETIRED && !g_str_equal(owner_kinds[owner->kind], row[KIND].data))
        owner->kind++;
    while (owner->kind == OWNER_FIELD && owner->type < TYPE_ANY && !g_str_equal(type_name(owner->type), row[TYPE].data))
        owner->type++;
    return owner;
}

static int64_t binding_target(const Owner *owner)
{
    return owner->kind == OWNER_BINDING ? owner->target : 0;
}

static guint hash_identity(const void *data)
{
    const Owner *owner = data;
    return g_str_hash(owner->name) + (guint)(owner->entity * 257 + binding_target(owner));
}

static gboolean same_identity(const void *left, const void *right)
{
    const Owner *a = left, *b = right;
    return a->kind == b->kind && a->entity == b->entity && binding_target(a) == binding_target(b) &&
           g_str_equal(a->name, b->name);
}

static Owner *unclaimed(GHashTable *index, Owner identity, const char *name)
{
    identity.name = name;
    Owner *owner = name ? g_hash_table_lookup(index, &identity) : NULL;
    return owner && !owner->object ? owner : NULL;
}

static void settle(Claim *claim, Owner *owner)
{
    claim->owner = owner;
    if (owner)
        owner->object = claim->object;
}

/* `was` means nothing once the hub has the new name. */
static void settle_claims(Store *store, GHashTable *index, Owner identity, Claim *claims, size_t count)
{
    for (Claim *claim = claims; claim < claims + count; claim++) {
        Owner *named = unclaimed(index, identity, claim->name);
        settle(claim, named ? named : unclaimed(index, identity, claim->was));
        store->fits = store->fits && claim->owner && g_str_equal(claim->owner->name, claim->name);
    }
}

static int64_t id_of(const Owner *owner)
{
    return owner ? owner->id : OWNER_MISSING;
}

/* What the hub lacks gets a made-up column, which `missing` adds to the table. */
static Seat seat_of(Store *store, const Owner *owner, Type type, GString *missing)
{
    Seat seat = {.id = id_of(owner), .stored_type = owner ? owner->type : type};
    if (owner) {
        seat.column = catalog_quote(store, owner->sql_name);
        seat.stored_target = owner->target;
    } else {
        seat.column = catalog_quote(store, arena_printf(store->arena, "navette_missing_%zu", missing->len));
        g_string_append_printf(missing, ", CAST(NULL AS %s) AS %s",
                               store_column_type(store, type == TYPE_ANY ? TYPE_TEXT : type), seat.column);
        store->fits = false;
    }
    seat.stored_column = seat.column;
    return seat;
}

bool seat_is_retyped(const Store *store, const Seat *seat, const Field *field)
{
    return seat->id != OWNER_MISSING &&
           (seat->stored_type != field->type ||
            (field->type == TYPE_REF && seat->stored_target != store_entity_id(store, field->target)));
}

static int compare_seats(const void *left, const void *right, void *data)
{
    const Seat *seats = data;
    int64_t a = seats[*(const size_t *)left].id, b = seats[*(const size_t *)right].id;
    return (a > b) - (a < b);
}

static void seat_fields(Store *store, GHashTable *index, const Entity *entity, GString *missing)
{
    Layout *layout = &store->layouts[entity->index];
    Claim *claims = arena_array(store->arena, Claim, entity->n_fields);
    for (size_t i = 0; i < entity->n_fields; i++)
        claims[i] = (Claim){&entity->fields[i], entity->fields[i].name, entity->fields[i].was, NULL};
    settle_claims(store, index, (Owner){.kind = OWNER_FIELD, .entity = layout->id}, claims, entity->n_fields);
    layout->fields = arena_array(store->arena, Seat, entity->n_fields);
    layout->order = arena_array(store->arena, size_t, entity->n_fields);
    for (size_t i = 0; i < entity->n_fields; i++) {
        layout->fields[i] = seat_of(store, claims[i].owner, entity->fields[i].type, missing);
        layout->order[i] = i;
        store->fits = store->fits && !seat_is_retyped(store, &layout->fields[i], &entity->fields[i]);
    }
    g_qsort_with_data(layout->order, (int)entity->n_fields, sizeof(size_t), compare_seats, layout->fields);
}

static void lay_out(Store *store, GHashTable *index, const Entity *entity, const Owner *owner)
{
    Layout *layout = &store->layouts[entity->index];
    g_autoptr(GString) missing = g_string_new(NULL);
    seat_fields(store, index, entity, missing);
    layout->keys = arena_array(store->arena, Seat, entity->n_bindings);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Binding *binding = &entity->bindings[i];
        Owner identity = {
            .kind = OWNER_BINDING, .entity = layout->id, .target = store_system_id(store, binding->system)};
        Claim claim = {.object = binding};
        settle(&claim, unclaimed(index, identity, ""));
        layout->keys[i] = seat_of(store, claim.owner, TYPE_ANY, missing);
    }
    layout->table = owner ? catalog_quote(store, owner->sql_name) : NULL;
    if (owner && !missing->len)
        return;
    const char *stamp = store_column_type(store, TYPE_TIMESTAMP);
    g_autofree char *stand_in =
        owner ? g_strdup_printf("(SELECT *%s FROM %s)", missing->str, layout->table)
              : g_strdup_printf("(SELECT CAST(NULL AS bigint) AS hub_id, CAST(NULL AS %s) AS modified_at, CAST(NULL AS "
                                "%s) AS deleted_at, CAST(NULL AS {bytes}) AS navette_state%s WHERE false)",
                                stamp, stamp, missing->str);
    layout->table = g_string_chunk_insert_const(store->names, stand_in);
}

static void pair_up(Store *store, GHashTable *index)
{
    const Mapping *mapping = store->mapping;
    store->fits = true;
    Claim *systems = arena_array(store->arena, Claim, mapping->n_systems);
    for (size_t i = 0; i < mapping->n_systems; i++)
        systems[i] = (Claim){&mapping->systems[i], mapping->systems[i].name, mapping->systems[i].was, NULL};
    settle_claims(store, index, (Owner){.kind = OWNER_SYSTEM}, systems, mapping->n_systems);
    store->system_ids = arena_array(store->arena, int64_t, mapping->n_systems);
    for (size_t i = 0; i < mapping->n_systems; i++)
        store->system_ids[i] = id_of(systems[i].owner);

    Claim *entities = arena_array(store->arena, Claim, mapping->n_entities);
    for (size_t i = 0; i < mapping->n_entities; i++)
        entities[i] = (Claim){mapping->entities[i], mapping->entities[i]->name, mapping->entities[i]->was, NULL};
    settle_claims(store, index, (Owner){.kind = OWNER_ENTITY}, entities, mapping->n_entities);
    store->layouts = arena_array(store->arena, Layout, mapping->n_entities);
    for (size_t i = 0; i < mapping->n_entities; i++)
        store->layouts[i].id = id_of(entities[i].owner);
    for (size_t i = 0; i < mapping->n_entities; i++)
        lay_out(store, index, mapping->entities[i], entities[i].owner);
}

/* It starts no transaction. */
bool catalog_load(Store *store, GError **error)
{
    static const Statement statement = {
        .sql = "SELECT id, kind, entity, target, name, sql_name, type FROM navette_owner ORDER BY id"};
    g_autoptr(Batch) rows = batch_new(7);
    if (!store->database->type->run(store->database, &statement, rows, error))
        return false;
    arena_clear(store->arena);
    g_ptr_array_set_size(store->owners, 0);
    g_autoptr(GHashTable) index = g_hash_table_new(hash_identity, same_identity);
    for (size_t i = 0; i < rows->count; i++) {
        Owner *owner = owner_of_row(store, batch_row(rows, i));
        g_ptr_array_set_size(store->owners, (int)owner->id);
        g_ptr_array_add(store->owners, owner);
        g_hash_table_add(index, owner);
    }
    pair_up(store, index);
    return true;
}

int64_t store_system_id(const Store *store, const System *system)
{
    return system ? store->system_ids[system->index] : 0;
}

int64_t store_entity_id(const Store *store, const Entity *entity)
{
    return layout_of(store, entity)->id;
}

int64_t store_field_id(const Store *store, const Entity *entity, const Field *field)
{
    return field ? layout_of(store, entity)->fields[field->index].id : 0;
}

int64_t store_binding_id(const Store *store, const Binding *binding)
{
    return layout_of(store, binding->entity)->keys[binding->index].id;
}

const char *store_table(const Store *store, const Entity *entity)
{
    return layout_of(store, entity)->table;
}

const char *store_column(const Store *store, const Entity *entity, const Field *field)
{
    return layout_of(store, entity)->fields[field->index].column;
}

const char *store_key_column(const Store *store, const Binding *binding)
{
    return layout_of(store, binding->entity)->keys[binding->index].column;
}

const char *store_column_type(const Store *store, Type type)
{
    return store->database->type->column_types[type];
}

static const void *object_of(const Store *store, int64_t id, OwnerKind kind)
{
    const Owner *owner = catalog_owner(store, id);
    return owner && owner->kind == kind ? owner->object : NULL;
}

const System *store_system_of(const Store *store, int64_t id)
{
    return object_of(store, id, OWNER_SYSTEM);
}

const Entity *store_entity_of(const Store *store, int64_t id)
{
    return object_of(store, id, OWNER_ENTITY);
}

const Field *store_field_of(const Store *store, int64_t id)
{
    return object_of(store, id, OWNER_FIELD);
}

const Binding *store_binding_of(const Store *store, int64_t id)
{
    return object_of(store, id, OWNER_BINDING);
}

const char *store_owner_name(const Store *store, int64_t id)
{
    const Owner *owner = catalog_owner(store, id);
    if (store_system_of(store, id))
        return store_system_of(store, id)->name;
    if (store_entity_of(store, id))
        return store_entity_of(store, id)->name;
    if (store_field_of(store, id))
        return store_field_of(store, id)->name;
    return owner && *owner->name ? owner->name : NULL;
}

const char *store_former_entity(const Store *store, int64_t binding_id, const System *system)
{
    const Owner *binding = catalog_owner(store, binding_id);
    if (!binding || binding->kind != OWNER_BINDING || binding->target != store_system_id(store, system))
        return NULL;
    return store_entity_of(store, binding->entity) ? NULL : store_owner_name(store, binding->entity);
}

static bool find_follower(Store *store, const Value *identity, int64_t *id, GError **error)
{
    g_autoptr(Batch) found = batch_new(1);
    bool ok = store_query(store, "SELECT id FROM navette_owner WHERE kind = 'follower' AND entity = ? AND name = ?",
                          identity, (Type[]){TYPE_INTEGER, TYPE_TEXT}, 2, found, error);
    *id = found->count ? value_to_int(found->values[0]) : OWNER_MISSING;
    return ok;
}

bool store_follower_id(Store *store, const Entity *entity, const char *name, int64_t *id, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Value identity[] = {value_of_int(arena, store_entity_id(store, entity)), value_of(name)};
    if (!find_follower(store, identity, id, error))
        return false;
    if (*id != OWNER_MISSING || store->mode == STORE_READ)
        return true;
    return store_script(store, store->database->type->catalog_lock_sql, error) &&
           store_query(store,
                       "INSERT INTO navette_owner (id, kind, entity, target, name, sql_name, type) "
                       "SELECT max(id) + 1, 'follower', ?, 0, ?, '', '' FROM navette_owner",
                       identity, (Type[]){TYPE_INTEGER, TYPE_TEXT}, 2, NULL, error) &&
           find_follower(store, identity, id, error);
}
