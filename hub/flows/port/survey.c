#include "hub/flows/port/writer.h"

bool port_survey(Port *port, GError **error)
{
    const ConnectorType *type = port->connector->type;
    return port_detail(port, error) &&
           (!type->read_rules || type->read_rules(port->connector, port->main.table, error)) &&
           (port->binding->direction & DIRECTION_EXPORT
                ? sheet_sample_to_write(&port->main, port->binding->changed_place, error)
                : sheet_sample(&port->main, error));
}

const Column *port_value_column(const Port *port, const Field *field)
{
    const Mapped *mapped = &port->fields[field->index];
    return (mapped->lookup ? &mapped->looked_up : &mapped->tap)->codec.column;
}

const Field *port_column_field(const Port *port, const Column *column)
{
    return port_field_at(port, &port->main, sheet_position(&port->main, column->name));
}

Names port_key_names(const Port *port, Arena *arena)
{
    Names names = {arena_array(arena, const char *, port->main.n_key), port->main.n_key};
    for (size_t i = 0; i < names.count; i++)
        names.names[i] = port->main.columns[i]->name;
    return names;
}

const Column *port_changed_column(const Port *port)
{
    return port->main.changed.codec.column;
}

Filling port_filling(const Port *port, const Column *column)
{
    const Sheet *sheet = &port->main;
    size_t at = sheet_position(sheet, column->name);
    if (at == NOWHERE)
        return FILLING_NONE;
    const Field *field = port_field_at(port, sheet, at);
    if (field && port_writes(port, field))
        return FILLING_FIELD;
    for (size_t i = 0; i < port->binding->n_on_insert; i++)
        if (port->fillers[i].tap.at == at)
            return port->fillers[i].generate == GENERATE_CONSTANT ? FILLING_CONSTANT : FILLING_MADE;
    for (size_t i = 0; i < port->binding->n_computed; i++)
        if (port->computed[i].at == at)
            return FILLING_MADE;
    for (size_t i = 0; i < sheet->n_conditions; i++)
        if (sheet->conditions[i].at == at && sheet->conditions[i].written.data)
            return FILLING_CONSTANT;
    if ((at == port->mark.tap.at && port->mark.alive.data) ||
        (field && port->fields[field->index].tap.codec.written_none.data))
        return FILLING_CONSTANT;
    return at == sheet->changed.at ? FILLING_MADE : FILLING_NONE;
}

void port_watch_faults(Port *port, FaultWatcher watcher, void *data)
{
    port->watcher = watcher;
    port->watcher_data = data;
}

/* Encoding searches the lookup table, and sends nothing. */
static bool rehearse_lookups(Writer *writer, const Field *field, Rehearsal *rehearsals, GError **error)
{
    size_t n_fields = port_field_count(writer->port);
    Write *writes = arena_array(writer->scratch, Write, writer->count);
    writer->jobs = arena_array(writer->scratch, Job, writer->count);
    for (size_t i = 0; i < writer->count; i++) {
        writes[i] = (Write){.operation = OPERATION_INSERT, .values = arena_array(writer->scratch, Value, n_fields)};
        for (size_t k = 0; k < n_fields; k++)
            writes[i].values[k] = k == field->index && rehearsals[i].value.data ? rehearsals[i].value : VALUE_SKIP;
        writer->jobs[i].write = &writes[i];
    }
    if (!writer_encode(writer, error))
        return false;
    for (size_t i = 0; i < writer->count; i++) {
        rehearsals[i].fault = writes[i].fault.field == field ? writes[i].fault : (Fault){0};
        rehearsals[i].back = rehearsals[i].value;
    }
    return true;
}

bool port_rehearse(Port *port, const Field *field, Rehearsal *rehearsals, size_t count, Arena *arena, GError **error)
{
    Writer writer = {.port = port, .arena = arena, .scratch = arena, .count = count};
    const Mapped *mapped = &port->fields[field->index];
    if (mapped->lookup)
        return rehearse_lookups(&writer, field, rehearsals, error);
    const Codec *codec = &mapped->tap.codec;
    for (Rehearsal *each = rehearsals; each < rehearsals + count; each++) {
        Value raw = VALUE_NULL;
        const char *problem = each->value.data ? transcode_write(codec, each->value, arena, &raw) : NULL;
        if (!problem)
            problem = connector_vet(port->connector, codec->column, raw);
        each->fault =
            problem ? writer_fault(&writer, REASON_BAD_VALUE, field, codec, each->value, problem) : (Fault){0};
        if (problem || transcode_read(codec, raw, arena, &each->back))
            each->back = each->value;
    }
    return true;
}

bool port_rehearse_writes(Port *port, Write *writes, size_t count, Arena *arena, GError **error)
{
    const Entity *entity = port->binding->entity;
    g_autofree Rehearsal *rehearsals = g_new(Rehearsal, count);
    for (const Field *field = entity->fields; field < entity->fields + entity->n_fields; field++) {
        if (field->type == TYPE_REF || !port_writes(port, field))
            continue;
        for (size_t i = 0; i < count; i++) {
            bool is_tried = writes[i].operation != OPERATION_DELETE && !writes[i].fault.reason;
            rehearsals[i].value = is_tried ? writes[i].values[field->index] : VALUE_NULL;
        }
        if (!port_rehearse(port, field, rehearsals, count, arena, error))
            return false;
        for (size_t i = 0; i < count; i++)
            if (rehearsals[i].value.data)
                writes[i].fault = rehearsals[i].fault;
    }
    return true;
}
