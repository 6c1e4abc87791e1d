#include "hub/store/survey.h"

#include "hub/store/internal.h"

enum { AT_STATE, AT_DELETED, AT_FIELDS };

typedef struct {
    const Store *store;
    const Survey *survey;
    Records *records;
    Record *record; /* Stands for each in turn. */
    size_t left;
    bool is_damaged;
} Surveyor;

void survey_show(const Survey *survey, const Records *records)
{
    for (guint i = 0; i < records->all->len; i++)
        survey->see(records_at(records, i), survey->data);
}

static bool show_row(int64_t id, const Value *row, void *data)
{
    Surveyor *surveyor = data;
    const FieldList *only = surveyor->survey->only;
    Record *record = surveyor->record;
    record->id = id;
    record->flags = 0;
    record->dormant = VALUE_NULL;
    record->deleted_us = row[AT_DELETED].data ? value_to_instant(row[AT_DELETED]) : 0;
    for (size_t i = 0; i < only->count; i++)
        record->cells[only->fields[i]->index].value = row[AT_FIELDS + i];
    surveyor->is_damaged = !state_read(surveyor->store, surveyor->records, record, row[AT_STATE]);
    if (surveyor->is_damaged)
        return false;
    surveyor->survey->see(record, surveyor->survey->data);
    return --surveyor->left > 0;
}

static char *lending_sql(const Store *store, const Survey *survey)
{
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT 1 FROM %s t WHERE hub_id > ? AND navette_lend(hub_id, navette_state, deleted_at",
                    store_table(store, survey->entity));
    for (size_t i = 0; i < survey->only->count; i++) {
        const Field *field = survey->only->fields[i];
        const char *column = store_column(store, survey->entity, field);
        if (store->database->type->rough_types >> field->type & 1)
            g_string_append(sql, ", NULL");
        else if (field->type == TYPE_BOOLEAN)
            g_string_append_printf(sql, ", CASE %s WHEN 1 THEN 'true' WHEN 0 THEN 'false' END", column);
        else
            g_string_append_printf(sql, ", %s", column);
    }
    return g_string_free(g_string_append(sql, ") ORDER BY hub_id LIMIT 1"), FALSE);
}

static bool survey_lent(Store *store, const Survey *survey, Records *records, int64_t *after, size_t most,
                        GError **error)
{
    Surveyor surveyor = {store, survey, records, records_add(records, *after), most, false};
    g_autofree char *sql = lending_sql(store, survey);
    Statement statement = {.sql = sql,
                           .parameters = (Value[]){value_of_int(records->arena, *after)},
                           .n_parameters = 1,
                           .types = (Type[]){TYPE_INTEGER},
                           .borrower = &(Borrower){show_row, &surveyor, records->arena}};
    if (!store_execute(store, &statement, NULL, error))
        return false;
    *after = surveyor.record->id;
    return !surveyor.is_damaged || state_damaged(store, survey->entity, *after, error);
}

bool store_survey(Store *store, const Survey *survey, int64_t *after, size_t most, GError **error)
{
    g_autoptr(Records) records = records_new(survey->entity);
    records->only = survey->only;
    if (store_engine(store) == ENGINE_SQLITE && AT_FIELDS + survey->only->count <= MOST_LENT)
        return survey_lent(store, survey, records, after, most, error);
    if (!store_load_after(store, records, *after, most, error))
        return false;
    survey_show(survey, records);
    if (records->all->len)
        *after = records_at(records, records->all->len - 1)->id;
    return true;
}
