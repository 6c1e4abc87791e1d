#include "hub/derive/job.h"

#include "hub/ledger/survey.h"
#include "hub/merge/edit.h"

char *follower_name(int64_t owner, Hearing hearing)
{
    return g_strdup_printf(FOLLOWER_PREFIX "%" PRId64 " %s", owner, hearing == HEAR_ROWS ? "rows" : "rules");
}

typedef struct {
    const Entity *entity;
    GPtrArray *fields;
} Needs;

static void add_need(const Entity *entity, const Field *field, void *data)
{
    const Needs *needs = data;
    if (entity == needs->entity && field && !g_ptr_array_find(needs->fields, field, NULL))
        g_ptr_array_add(needs->fields, (void *)field);
}

/* The fields of `source` that the job is computed from, or that it computes. */
static GPtrArray *needs_of(const Job *job, const Entity *source)
{
    Needs needs = {source, g_ptr_array_new()};
    derived_visit(job->entity, add_need, &needs);
    const Unify *unify = &job->derived->unify;
    for (size_t i = 0; i < unify->n_sources; i++)
        add_need(unify->sources[i].entity, unify->sources[i].reference, &needs);
    return needs.fields;
}

typedef struct {
    Listener listener;
    int64_t *ids;
    size_t count;
} Heard;

static void hear(const Record *record, void *data)
{
    Heard *heard = data;
    heard->ids[heard->count] = record->id;
    heard->listener.see(record, heard->count++, heard->listener.data);
}

bool job_follow(Job *job, const Entity *source, Hearing hearing, Listener listener, GError **error)
{
    g_autofree char *name = follower_name(job->owner, hearing);
    if (job->anew && !ledger_follow_anew(job->ledger, source, name, error))
        return false;
    g_autoptr(GPtrArray) needs = needs_of(job, source);
    const FieldList only = {(const Field **)needs->pdata, needs->len};
    g_autofree int64_t *ids = g_new(int64_t, records_batch_size(source));
    for (;;) {
        Heard heard = {listener, ids, 0};
        if (!ledger_survey(job->ledger, name, &(Survey){source, &only, hear, &heard}, error))
            return false;
        if (!heard.count)
            return true;
        if (!listener.take(ids, heard.count, listener.data, error))
            return false;
    }
}

void ids_add_values(GArray *ids, const Batch *column)
{
    for (size_t i = 0; i < column->count; i++)
        ids_note(ids, value_to_int(column->values[i]));
}

Record *job_row(Job *job, Records *rows, int64_t id, GError **error)
{
    Record *row = id ? records_find(rows, id) : NULL;
    if (row && !(row->flags & RECORD_FORGOTTEN)) {
        record_revive(rows, row, NULL, job->now_us);
        return row;
    }
    row = ledger_create(job->ledger, rows, error);
    if (row)
        row->modified_us = job->now_us;
    return row;
}

void job_set(const Job *job, Records *rows, Record *row, size_t field, Value value)
{
    record_set(rows, row, &rows->entity->fields[field], value, (Origin){.stamp_us = job->now_us}, NULL, job->now_us);
}

void job_carry(const Job *job, Records *rows, Record *row, size_t first, const Record *member)
{
    for (size_t i = 0; i < job->derived->carry.count; i++)
        job_set(job, rows, row, first + i, member->cells[job->derived->carry.fields[i]->index].value);
}

void job_withdraw(const Job *job, Records *rows, Record *row)
{
    for (size_t i = 0; i < rows->entity->n_fields; i++)
        if (rows->entity->fields[i].type != TYPE_REF)
            job_set(job, rows, row, i, VALUE_NULL);
    record_delete(rows, row, NULL, job->now_us);
}

static bool withdraw_all(Records *rows, void *job, GError **error)
{
    (void)error;
    for (guint i = 0; i < rows->all->len; i++)
        job_withdraw(job, rows, records_at(rows, i));
    return true;
}

bool job_withdraw_ids(Job *job, GArray *ids, GError **error)
{
    ids_sort(ids);
    return ledger_edit_ids(job->ledger, job->entity, ids, withdraw_all, job, error);
}

GArray *job_live_ids(const Job *job, GError **error)
{
    g_autoptr(Batch) found = batch_new(1);
    if (!job_query(job, found, error, "SELECT hub_id FROM %s t WHERE deleted_at IS NULL",
                   store_table(job->store, job->entity)))
        return NULL;
    GArray *ids = ids_new();
    ids_add_values(ids, found);
    return ids;
}

uint64_t job_hash_field(const Job *job, const Entity *entity, const Field *field, uint64_t seed)
{
    const int64_t facts[] = {store_field_id(job->store, entity, field), field->type,
                             field->target ? store_entity_id(job->store, field->target) : 0};
    return value_hash((Value){(const char *)facts, sizeof facts}, seed);
}

bool job_query(const Job *job, Batch *out, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return store_query_rows(job->store, sql, NULL, NULL, out, error);
}

bool job_query_rows(const Job *job, const Type *types, const Batch *rows, Batch *out, GError **error,
                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return store_query_rows(job->store, sql, types, rows, out, error);
}

bool job_damaged(const Job *job, GError **error)
{
    error_set(error, ERROR_HUB, "what the hub keeps for \"%s\" is damaged", job->entity->name);
    return error_hint(error, "Restore the hub from a backup, then run `navette resync --hub`.");
}
