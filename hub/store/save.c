/* Records into the entities' tables. An update names only the columns that changed in its batch, so that the indexes
 * of the others are left alone. */
#include "hub/store/internal.h"

typedef struct {
    Store *store;
    const Entity *entity;
    size_t first_field, width;
    const char **names;
    Type *types;
    GString *state;
    Arena *arena;
    int64_t stamp_us; /* The last one spelled. */
    Value stamp;
} Saver;

static void saver_clear(Saver *saver)
{
    g_string_free(saver->state, TRUE);
    arena_free(saver->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Saver, saver_clear)

static Saver saver_make(Store *store, const Entity *entity)
{
    static const char *const names[] = {"hub_id", "modified_at", "navette_state", "deleted_at"};
    static const Type types[] = {TYPE_INTEGER, TYPE_TIMESTAMP, TYPE_BYTES, TYPE_TIMESTAMP};
    Saver saver = {.store = store, .entity = entity, .state = g_string_new(NULL), .arena = arena_new()};
    saver.first_field = COLUMN_FIRST_KEY + entity->n_bindings;
    saver.width = saver.first_field + entity->n_fields;
    saver.names = memcpy(arena_array(saver.arena, const char *, saver.width + 1), names, sizeof names);
    saver.types = memcpy(arena_array(saver.arena, Type, saver.width), types, sizeof types);
    for (size_t i = 0; i < entity->n_bindings; i++) {
        saver.names[COLUMN_FIRST_KEY + i] = store_key_column(store, &entity->bindings[i]);
        saver.types[COLUMN_FIRST_KEY + i] = TYPE_ANY;
    }
    for (size_t i = 0; i < entity->n_fields; i++) {
        saver.names[saver.first_field + i] = store_column(store, entity, &entity->fields[i]);
        saver.types[saver.first_field + i] = entity->fields[i].type;
    }
    return saver;
}

static Value stamp_of(Saver *saver, int64_t instant_us)
{
    if (!saver->stamp.data || instant_us != saver->stamp_us) {
        saver->stamp_us = instant_us;
        saver->stamp = value_of_instant(saver->arena, instant_us);
    }
    return saver->stamp;
}

static Value column_value(Saver *saver, const Record *record, size_t column, Arena *arena)
{
    if (column >= saver->first_field) {
        Value value = record->cells[column - saver->first_field].value;
        return state_fit(saver->store, saver->types[column], value) == FIT_NONE ? VALUE_NULL : value;
    }
    switch (column) {
    case COLUMN_ID:
        return value_of_int(arena, record->id);
    case COLUMN_MODIFIED:
        return stamp_of(saver, record->modified_us);
    case COLUMN_DELETED:
        return record->deleted_us ? stamp_of(saver, record->deleted_us) : VALUE_NULL;
    case COLUMN_STATE:
        g_string_truncate(saver->state, 0);
        state_write(saver->store, saver->entity, record, saver->state);
        return value_copy(arena, (Value){saver->state->str, saver->state->len});
    default:
        return store_key_encode(arena, record->links[column - COLUMN_FIRST_KEY].key);
    }
}

static bool column_changed(const Saver *saver, const Record *record, size_t column)
{
    if (column >= saver->first_field) {
        const Cell *cell = &record->cells[column - saver->first_field];
        return !value_same_bytes(cell->value, cell->stored);
    }
    if (column >= COLUMN_FIRST_KEY) {
        const Link *link = &record->links[column - COLUMN_FIRST_KEY];
        return !value_same_bytes(link->key, link->stored_key);
    }
    return column != COLUMN_DELETED || record->deleted_us != record->stored_deleted_us;
}

static Batch *rows_of(Saver *saver, const GPtrArray *records, const size_t *columns, size_t count)
{
    Batch *rows = batch_new(count);
    for (size_t i = 0; i < records->len; i++) {
        Value *row = batch_add(rows);
        for (size_t c = 0; c < count; c++)
            row[c] = column_value(saver, records->pdata[i], columns ? columns[c] : c, rows->arena);
    }
    return rows;
}

static bool update(Saver *saver, const GPtrArray *records, GError **error)
{
    if (!records->len)
        return true;
    size_t *columns = arena_array(saver->arena, size_t, saver->width), count = 0;
    const char **names = arena_array(saver->arena, const char *, saver->width);
    Type *types = arena_array(saver->arena, Type, saver->width);
    for (size_t c = 0; c < saver->width; c++) {
        size_t i = 0;
        while (i < records->len && !column_changed(saver, records->pdata[i], c))
            i++;
        if (i == records->len)
            continue;
        names[count] = saver->names[c];
        types[count] = saver->types[c];
        columns[count++] = c;
    }
    g_autoptr(Batch) rows = rows_of(saver, records, columns, count);
    return store_update(saver->store, &(Bulk){store_table(saver->store, saver->entity), names, types, rows}, error);
}

/* A unique index is checked row by row, so a key that passes to another record is first taken from its holder. */
static bool release_keys(Saver *saver, const GPtrArray *relinked, const GPtrArray *added, size_t binding,
                         GError **error)
{
    g_autoptr(Batch) rows = batch_new(2);
    bool any_taken = added->len > 0;
    for (size_t i = 0; i < relinked->len; i++) {
        const Record *record = relinked->pdata[i];
        const Link *link = &record->links[binding];
        if (value_same_bytes(link->key, link->stored_key))
            continue;
        any_taken = any_taken || link->key.data;
        if (link->stored_key.data)
            batch_add(rows)[0] = value_of_int(rows->arena, record->id);
    }
    const char *const names[] = {"hub_id", saver->names[COLUMN_FIRST_KEY + binding]};
    Bulk bulk = {store_table(saver->store, saver->entity), names, (Type[]){TYPE_INTEGER, TYPE_ANY}, rows};
    return !any_taken || store_update(saver->store, &bulk, error);
}

static bool insert(Saver *saver, const GPtrArray *records, GError **error)
{
    if (!records->len)
        return true;
    g_autoptr(Batch) rows = rows_of(saver, records, NULL, saver->width);
    g_autofree char *columns = g_strjoinv(", ", (char **)saver->names);
    const Record *last = records->pdata[records->len - 1];
    return store_insert(saver->store, store_table(saver->store, saver->entity), columns, saver->types, rows, error) &&
           store_run(saver->store, NULL, error,
                     "UPDATE navette_owner SET last_id = %" PRId64 " WHERE id = %" PRId64 " AND last_id < %" PRId64,
                     last->id, store_entity_id(saver->store, saver->entity), last->id);
}

static int compare_ids(const void *left, const void *right)
{
    int64_t a = (*(Record *const *)left)->id, b = (*(Record *const *)right)->id;
    return (a > b) - (a < b);
}

static void sort_by_id(GPtrArray *records)
{
    size_t sorted = 1;
    while (sorted < records->len && compare_ids(&records->pdata[sorted - 1], &records->pdata[sorted]) < 0)
        sorted++;
    if (sorted < records->len)
        g_ptr_array_sort(records, compare_ids);
}

static bool is_relinked(const Entity *entity, const Record *record)
{
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (!value_same_bytes(record->links[i].key, record->links[i].stored_key))
            return true;
    return false;
}

static bool write_records(Store *store, const Records *records, GError **error)
{
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    g_autoptr(GPtrArray) relinked = g_ptr_array_new();
    g_autoptr(GPtrArray) edited = g_ptr_array_new();
    for (size_t i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        if (record->is_new)
            g_ptr_array_add(added, record);
        else if (record->dirty)
            g_ptr_array_add(is_relinked(records->entity, record) ? relinked : edited, record);
    }
    sort_by_id(added);
    sort_by_id(relinked);
    sort_by_id(edited);
    g_auto(Saver) saver = saver_make(store, records->entity);
    for (size_t i = 0; i < records->entity->n_bindings; i++)
        if (!release_keys(&saver, relinked, added, i, error))
            return false;
    return update(&saver, relinked, error) && update(&saver, edited, error) && insert(&saver, added, error);
}

static void mark_saved(const Entity *entity, Record *record)
{
    record->is_new = record->dirty = false;
    record->stored_deleted_us = record->deleted_us;
    for (size_t i = 0; i < entity->n_fields; i++)
        record->cells[i].stored = record->cells[i].value;
    for (size_t i = 0; i < entity->n_bindings; i++)
        record->links[i].stored_key = record->links[i].key;
}

bool store_refer(Store *store, const References *references, GError **error)
{
    static const Type types[] = {TYPE_INTEGER, TYPE_REF};
    g_autoptr(Batch) rows = batch_new(2);
    for (size_t i = 0; i < references->count; i++) {
        Value *row = batch_add(rows);
        row[0] = value_of_int(rows->arena, references->ids[i]);
        row[1] = value_of_id(rows->arena, references->targets[i]);
    }
    const char *const names[] = {"hub_id", store_column(store, references->entity, references->field)};
    return store_update(store, &(Bulk){store_table(store, references->entity), names, types, rows}, error);
}

bool store_save(Store *store, Records *records, GError **error)
{
    g_assert(!records->only);
    if ((records->all->len && !write_records(store, records, error)) || !history_add(store, records, error) ||
        !conflicts_add(store, records, error) || !rejects_apply(store, records->rejects, error))
        return false;
    memo_follow(store_memo(store, records->all->len), records);
    for (size_t i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        if (!record->is_new && record->dirty)
            scout_note_saved(store, records->entity, record->id);
        if (record->is_new || record->dirty)
            mark_saved(records->entity, record);
    }
    g_array_set_size(records->events, 0);
    g_array_set_size(records->conflicts, 0);
    g_array_set_size(records->rejects, 0);
    return true;
}
