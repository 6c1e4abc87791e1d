/* The order of a write's steps, and the attempts. See writer.h. */
#include "hub/flows/port/writer.h"

#include "hub/base/clock.h"

/* Updates that leave the main row as it is still need it read back. */
static bool read_untouched(Writer *writer, const GPtrArray *jobs, GError **error)
{
    Port *port = writer->port;
    g_autofree Value *keys = g_new(Value, jobs->len);
    g_autofree const Value **raws = g_new(const Value *, jobs->len);
    for (guint i = 0; i < jobs->len; i++)
        keys[i] = ((const Job *)jobs->pdata[i])->write->key;
    if (!port_fetch_raw(port, keys, jobs->len, port->main.width, true, raws, NULL, writer->arena, error))
        return false;
    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        job->stored = raws[i];
        job->missing = !raws[i];
    }
    return true;
}

static Value *row_to_revive(const Writer *writer, const Job *job)
{
    const Port *port = writer->port;
    Value *raw = memcpy(sheet_blank_row(&port->main, writer->scratch), job->raw, port->main.width * sizeof *raw);
    for (size_t at = 0; at < port->main.n_key; at++)
        raw[at] = VALUE_SKIP;
    for (size_t i = 0; i < port->binding->n_on_insert; i++) {
        size_t at = port->fillers[i].tap.at;
        raw[at] = port_field_at(port, &port->main, at) ? raw[at] : VALUE_SKIP;
    }
    raw[port->mark.tap.at] = port->mark.alive;
    return raw;
}

/* A row that is marked as deleted keeps its natural key, so a new record with that key can only be that row. */
static bool revive_namesakes(Writer *writer, GError **error)
{
    Port *port = writer->port;
    if (port->mark.tap.at == NOWHERE || !port->natural_key.count)
        return true;
    Value *keys = arena_array(writer->scratch, Value, writer->count);
    const Value **raws = arena_array(writer->scratch, const Value *, writer->count);
    for (size_t i = 0; i < writer->count; i++) {
        if (writer->jobs[i].operation == OPERATION_INSERT && job_is_going(&writer->jobs[i]))
            keys[i] = port_key(port, writer->jobs[i].raw, writer->scratch);
    }
    if (!port_fetch_raw(port, keys, writer->count, port->main.n_state, true, raws, NULL, writer->scratch, error))
        return false;
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) orders = orders_new();
    for (size_t i = 0; i < writer->count; i++) {
        if (raws[i] && port_state(port, raws[i], writer->scratch) == ROW_SOFT_DELETED &&
            g_hash_table_add(taken, (Value *)raws[i]))
            orders_add(orders, &writer->jobs[i], raws[i], row_to_revive(writer, &writer->jobs[i]));
    }
    return writer_send(writer, &port->main, OPERATION_UPDATE, orders, error);
}

static bool send_main(Writer *writer, Operation operation, GError **error)
{
    const Sheet *sheet = &writer->port->main;
    g_autoptr(GArray) orders = orders_new();
    g_autoptr(GPtrArray) untouched = g_ptr_array_new();
    for (size_t i = 0; i < writer->count; i++) {
        Job *job = &writer->jobs[i];
        if (job->write->operation != operation || !job_is_going(job) || job->stored)
            continue;
        if (operation == OPERATION_UPDATE && sheet_sets_nothing(sheet, job->raw))
            g_ptr_array_add(untouched, job);
        else
            orders_add(orders, job, job->key, job->raw);
    }
    return writer_send(writer, sheet, operation, orders, error) &&
           (!untouched->len || read_untouched(writer, untouched, error));
}

static bool write_own_keys(Writer *writer, GError **error)
{
    const Port *port = writer->port;
    g_autoptr(GArray) orders = orders_new();
    for (size_t i = 0; i < writer->count; i++) {
        Job *job = &writer->jobs[i];
        if (!job->lacks_own_key || !job->stored || !job_is_going(job))
            continue;
        Value *raw = sheet_blank_row(&port->main, writer->scratch);
        writer_fill_own_key(writer, job, port_key(port, job->stored, writer->scratch), raw);
        writer_stamp(writer, &port->main, raw);
        if (job_is_going(job))
            orders_add(orders, job, job->stored, raw);
    }
    return writer_send(writer, &port->main, OPERATION_UPDATE, orders, error);
}

static void check_stored(Writer *writer, Job *job)
{
    const Port *port = writer->port;
    const ConnectorType *type = port->connector->type;
    if (!job->stored || !job_is_going(job) || type->stream)
        return;
    writer_check_harm(writer, &port->main, &(Order){.job = job, .row = job->raw, .stored = job->stored});
    if (job->operation != OPERATION_INSERT || port_key(port, job->stored, writer->scratch).data)
        return;
    job->begun = type->savepoint != NULL;
    job_fail(
        writer, job,
        (Fault){job->begun ? REASON_REFUSED : REASON_IN_DOUBT, NULL,
                arena_printf(
                    writer->arena,
                    "the new row was given no key in column \"%s\"; map a field to it, or fill it with `on_insert`",
                    port->main.columns[0]->name)});
}

static bool attempt(Writer *writer, GError **error)
{
    writer->spoiled = false;
    for (size_t i = 0; i < writer->count; i++) {
        Job *job = &writer->jobs[i];
        job->begun = job->missing = false;
        job->stored = NULL;
        if (!job->barred)
            job->write->fault = (Fault){0};
    }
    if (!writer_delete(writer, error) || !send_main(writer, OPERATION_UPDATE, error) ||
        !writer_untangle(writer, error) || !revive_namesakes(writer, error) ||
        !send_main(writer, OPERATION_INSERT, error))
        return false;
    for (size_t i = 0; i < writer->count; i++)
        check_stored(writer, &writer->jobs[i]);
    return write_own_keys(writer, error) && writer_write_sides(writer, error);
}

static bool carry_out(Writer *writer, GError **error)
{
    Connector *connector = writer->port->connector;
    const ConnectorType *type = connector->type;
    if (!type->savepoint)
        return attempt(writer, error);
    for (;; writer->attempt++) {
        if (!type->savepoint(connector, error) || !attempt(writer, error) ||
            !type->release(connector, !writer->spoiled, error))
            return false;
        if (!writer->spoiled)
            return true;
    }
}

static bool read_back(Writer *writer, GError **error)
{
    g_autofree const Value **raws = g_new(const Value *, writer->count);
    g_autofree Row *rows = g_new0(Row, writer->count);
    for (size_t i = 0; i < writer->count; i++)
        raws[i] = job_is_going(&writer->jobs[i]) ? writer->jobs[i].stored : NULL;
    if (!port_decode_written(writer->port, raws, writer->jobs->write,
                             &(Rows){writer->arena, rows, .count = writer->count}, error))
        return false;
    for (size_t i = 0; i < writer->count; i++) {
        Write *write = writer->jobs[i].write;
        write->stored = rows[i];
        if (!raws[i])
            write->stored.key = value_copy(writer->arena, write->key);
    }
    return true;
}

bool port_write(Port *port, Write *writes, size_t count, Arena *arena, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    Writer writer = {.port = port,
                     .arena = arena,
                     .scratch = scratch,
                     .jobs = arena_array(scratch, Job, count),
                     .count = count,
                     .now_us = clock_now_us() + port->skew_us};
    for (size_t i = 0; i < count; i++) {
        writes[i].fault = writes[i].harm = (Fault){0};
        writes[i].holder = VALUE_NULL;
        writer.jobs[i].write = &writes[i];
    }
    bool ok = !count || (writer_encode(&writer, error) && carry_out(&writer, error) &&
                         writer_find_holders(&writer, error) && read_back(&writer, error));
    arena_adopt(arena, scratch); /* What was stored may borrow from what was sent. */
    return ok;
}
