/* Hands rows to the connector, and turns its verdicts into faults that name a field. */
#include "hub/flows/port/writer.h"

#include "hub/model/decimal.h"

void job_fail(Writer *writer, Job *job, Fault fault)
{
    if (job->write->fault.reason)
        return;
    if (job->begun && !writer->port->connector->type->savepoint) {
        job->write->harm = fault;
        return;
    }
    job->write->fault = fault;
    job->barred |= job->begun;
    writer->spoiled |= job->begun;
}

Fault writer_fault(const Writer *writer, Reason reason, const Field *field, const Codec *codec, Value value,
                   const char *problem)
{
    return (Fault){reason, field,
                   arena_printf(writer->arena, "column \"%s\" cannot take %s, which %s", codec->column->name,
                                value_quote(writer->scratch, codec->type, value), problem)};
}

GArray *orders_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Order));
}

void orders_add(GArray *orders, Job *job, const Value *key, const Value *row)
{
    Order order = {.job = job, .key = key, .row = row};
    g_array_append_val(orders, order);
}

static bool names_column(const char *message, const char *name)
{
    static const char edges[] = "\"`'.";
    for (const char *found = strstr(message, name); found; found = strstr(found + 1, name)) {
        if (found > message && strchr(edges, found[-1]) && strchr(edges, found[strlen(name)]))
            return true;
    }
    return false;
}

/* How surely a refusal is about this value. Engines name the column, or quote the value, or do neither. */
static int suspicion(const Mapped *mapped, Value value, Verdict verdict)
{
    Type type = mapped->tap.codec.type;
    if (names_column(verdict.message, mapped->tap.codec.column->name))
        return 4;
    if (verdict.reason != REASON_BAD_VALUE || !value.data)
        return 0;
    if (value.size && type != TYPE_BYTES && names_column(verdict.message, value.data))
        return 3;
    bool unbounded = type == TYPE_FLOAT || type == TYPE_DECIMAL ? value.size && !decimal_is_finite(value)
                                                                : type != TYPE_TEXT && calendar_is_infinite(value);
    bool odd = type != TYPE_BYTES && (unbounded || strlen(value.data) < value.size || strstr(value.data, "\\u0000"));
    return odd ? 2 : 1;
}

static const Field *blame(const Port *port, const Sheet *sheet, const Value *row, Verdict verdict)
{
    const Field *field = NULL;
    int highest = 0;
    for (size_t i = 0; row && i < port_field_count(port); i++) {
        const Mapped *mapped = &port->fields[i];
        int level = mapped->sheet == sheet ? suspicion(mapped, row[mapped->tap.at], verdict) : 0;
        if (level && level >= highest)
            field = level > highest ? &port->binding->entity->fields[i] : NULL;
        highest = MAX(highest, level);
    }
    return field;
}

static void take_verdict(Writer *writer, const Sheet *sheet, Order *order, Verdict verdict, const Value *stored)
{
    Job *job = order->job;
    if (verdict.reason) {
        verdict.message = verdict.message ? verdict.message : "the system gave no reason";
        job_fail(writer, job,
                 (Fault){verdict.reason, blame(writer->port, sheet, order->row, verdict), verdict.message});
        return;
    }
    order->missing = verdict.missing;
    order->stored = verdict.missing ? NULL : stored;
    job->begun |= !verdict.missing;
    if (sheet == &writer->port->main) {
        job->missing = order->missing;
        job->stored = order->stored;
    }
}

static void refuse_all(Writer *writer, const Sheet *sheet, GArray *orders)
{
    const char *message = arena_printf(writer->arena, "table \"%s\" is never written: it %s", sheet->table->name,
                                       sheet->table->read_only);
    for (guint i = 0; i < orders->len; i++)
        job_fail(writer, g_array_index(orders, Order, i).job, (Fault){REASON_REFUSED, NULL, message});
}

bool writer_send(Writer *writer, const Sheet *sheet, Operation operation, GArray *orders, GError **error)
{
    if (orders->len && sheet->table->read_only)
        refuse_all(writer, sheet, orders);
    if (!orders->len || sheet->table->read_only)
        return true;
    Shape shape = sheet_shape(sheet, sheet->width);
    g_autoptr(Batch) keys = batch_new(sheet->n_key);
    g_autoptr(Batch) rows = batch_new(sheet->width);
    g_autoptr(Batch) stored = batch_new(sheet->width);
    g_autofree Verdict *verdicts = g_new0(Verdict, orders->len);
    g_autofree const char **tokens = g_new(const char *, orders->len);
    Changes changes = {operation, &shape, keys, rows, tokens, verdicts, stored, NULL};
    for (guint i = 0; i < orders->len; i++) {
        const Order *order = &g_array_index(orders, Order, i);
        if (operation != OPERATION_INSERT)
            memcpy(batch_add(keys), order->key, sheet->n_key * sizeof(Value));
        if (operation != OPERATION_DELETE)
            memcpy(batch_add(rows), order->row, sheet->width * sizeof(Value));
        const char *token = order->job->write->token;
        tokens[i] = token && order->job->begun ? arena_printf(writer->scratch, "%s-2", token) : token;
        if (order->job->write->tried_after)
            changes.tried_after = order->job->write->tried_after;
    }
    if (!sheet->connector->type->write(sheet->connector, &changes, error))
        return false;
    g_autoptr(GPtrArray) raws = batch_hand_over(stored, writer->arena);
    for (guint i = 0; i < orders->len; i++) {
        const Value *raw = operation == OPERATION_DELETE ? NULL : raws->pdata[i];
        take_verdict(writer, sheet, &g_array_index(orders, Order, i), verdicts[i], raw);
    }
    return true;
}

static void check_tap(Writer *writer, const Tap *tap, const Field *field, const Order *order)
{
    Value written = order->row[tap->at];
    const char *harm = transcode_harm(&tap->codec, written, order->stored[tap->at], writer->scratch);
    if (harm)
        job_fail(writer, order->job, writer_fault(writer, REASON_BAD_VALUE, field, &tap->codec, written, harm));
}

void writer_check_harm(Writer *writer, const Sheet *sheet, const Order *order)
{
    const Port *port = writer->port;
    if (!order->stored)
        return;
    for (size_t i = 0, count = port_field_count(port); i < count; i++) {
        if (port->fields[i].sheet == sheet)
            check_tap(writer, &port->fields[i].tap, &port->binding->entity->fields[i], order);
    }
    for (size_t i = 0; sheet == &port->main && i < port->binding->n_computed; i++)
        check_tap(writer, &port->computed[i], NULL, order);
}
