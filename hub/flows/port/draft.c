/* Writes that are encoded and never sent, to be judged by the table's rules. */
#include "hub/base/clock.h"
#include "hub/flows/port/survey.h"
#include "hub/flows/port/writer.h"

struct Draft {
    Writer writer;
    const Write *writes;
};

const Draft *port_draft(Port *port, const Write *writes, size_t count, Arena *arena, GError **error)
{
    Draft *draft = arena_array(arena, Draft, 1);
    *draft =
        (Draft){{.port = port, .arena = arena, .scratch = arena, .count = count, .now_us = clock_now_us()}, writes};
    draft->writer.jobs = arena_array(arena, Job, count);
    Write *inserts = arena_array(arena, Write, count); /* An update would need its row's key. */
    for (size_t i = 0; i < count; i++) {
        inserts[i] = (Write){.operation = OPERATION_INSERT, .values = writes[i].values};
        draft->writer.jobs[i].write = &inserts[i];
    }
    return writer_encode(&draft->writer, error) ? draft : NULL;
}

/* What the column would hold; VALUE_SKIP if that is up to the system, or to the row that is there. */
static Value foresee_cell(const Draft *draft, size_t row, const Column *column)
{
    const Port *port = draft->writer.port;
    const Write *write = &draft->writes[row];
    size_t at = sheet_position(&port->main, column->name);
    const Field *field = port_column_field(port, column);
    bool is_mapped = field && port_writes(port, field);
    if (is_mapped && !value_is_skip(write->values[field->index]))
        return draft->writer.jobs[row].raw[at];
    if (write->operation != OPERATION_INSERT || (is_mapped && field->type == TYPE_REF))
        return VALUE_SKIP;
    if (port_filling(port, column) != FILLING_NONE && !value_is_skip(draft->writer.jobs[row].raw[at]))
        return draft->writer.jobs[row].raw[at];
    if (!is_mapped && port_filling(port, column) != FILLING_NONE)
        return VALUE_SKIP;
    if (column->constant.data)
        return column->constant;
    return column->nullable && !column->has_default && !column->generated && !column->automatic ? VALUE_NULL
                                                                                                : VALUE_SKIP;
}

/* False if the write is not to be judged. */
static bool foresee_row(const Draft *draft, size_t row, Trial *trial, Value *cells)
{
    const Writer *writer = &draft->writer;
    if (!draft->writes[row].values || !job_is_going(&writer->jobs[row]))
        return false;
    for (size_t i = 0; i < trial->shape.n_columns; i++) {
        const Column *column = trial->shape.columns[i];
        cells[i] = foresee_cell(draft, row, column);
        if (value_is_skip(cells[i]) || trial->shape.types[i] == TYPE_BYTES) {
            trial->open = draft->writes[row].operation == OPERATION_INSERT ? column : trial->open;
            return false;
        }
        if (connector_vet(writer->port->connector, column, cells[i]))
            return false;
    }
    return true;
}

Trial draft_trial(const Draft *draft, Names columns, bool only_inserts)
{
    const Writer *writer = &draft->writer;
    const Sheet *sheet = &writer->port->main;
    Batch *rows = batch_new(columns.count);
    Arena *arena = rows->arena;
    Type *types = arena_array(arena, Type, columns.count);
    Trial trial = {{sheet->table, arena_array(arena, const Column *, columns.count), types, .n_columns = columns.count},
                   rows,
                   arena_array(arena, size_t, writer->count),
                   NULL};
    for (size_t i = 0; i < columns.count; i++) {
        size_t at = sheet_position(sheet, columns.names[i]);
        trial.shape.columns[i] = table_column(sheet->table, columns.names[i]);
        types[i] = at == NOWHERE ? trial.shape.columns[i]->type : sheet->uses[at];
    }
    Value *cells = arena_array(arena, Value, columns.count);
    for (size_t row = 0; row < writer->count; row++) {
        if ((only_inserts && draft->writes[row].operation != OPERATION_INSERT) ||
            !foresee_row(draft, row, &trial, cells))
            continue;
        trial.origins[rows->count] = row;
        batch_append(rows, cells);
    }
    return trial;
}

void trial_clear(Trial *trial)
{
    batch_free(trial->rows);
}

const char *trial_describe(const Trial *trial, size_t row)
{
    Arena *arena = trial->rows->arena;
    const char *text = "";
    for (size_t i = 0; i < trial->shape.n_columns; i++)
        text = arena_printf(arena, "%s%s%s = %s", text, i ? ", " : "", trial->shape.columns[i]->name,
                            value_quote(arena, TYPE_TEXT, batch_row(trial->rows, row)[i]));
    return text;
}
