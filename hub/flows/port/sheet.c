#include "hub/flows/port/sheet.h"

#include "hub/base/error.h"

bool sheet_error(GError **error, Place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    place_error(error, place, "%s", message);
    if (error)
        (*error)->code = ERROR_TABLE;
    return false;
}

static bool suggest_table(Connector *connector, const char *table, GError **error)
{
    g_auto(GStrv) tables = connector->type->list_tables ? connector->type->list_tables(connector, NULL) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (char **name = tables; name && *name; name++) {
        if (strcmp(*name, table) != 0)
            g_ptr_array_add(names, *name);
    }
    return error_suggest(error, table, names);
}

bool sheet_open(Sheet *sheet, Connector *connector, const char *table, Place place, size_t most_columns, Arena *arena,
                GError **error)
{
    g_autoptr(GError) cause = NULL;
    *sheet = (Sheet){.connector = connector, .arena = arena, .changed.at = NOWHERE};
    sheet->table = connector->type->describe(connector, table, &cause);
    if (error_is(cause, ERROR_TABLE)) {
        sheet_error(error, place, "%s", cause->message);
        return suggest_table(connector, table, error);
    }
    if (!sheet->table) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    most_columns += sheet->table->key.count;
    sheet->columns = arena_array(arena, const Column *, most_columns);
    sheet->uses = arena_array(arena, Type, most_columns);
    sheet->learners = arena_array(arena, Tap *, most_columns);
    return true;
}

static bool missing_column(const Sheet *sheet, const char *name, Place place, GError **error)
{
    const Table *table = sheet->table;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < table->n_columns; i++)
        g_ptr_array_add(names, (char *)table->columns[i].name);
    sheet_error(error, place, "table \"%s\" in \"%s\" has no column \"%s\"", table->name,
                sheet->connector->system->name, name);
    return error_suggest(error, name, names);
}

bool sheet_tap(Sheet *sheet, const char *column, Place place, Type type, Tap *tap, GError **error)
{
    const Column *found = table_column(sheet->table, column);
    if (!found)
        return missing_column(sheet, column, place, error);
    size_t at = sheet_position(sheet, found->name);
    bool is_new = at == NOWHERE;
    if (is_new) {
        at = sheet->width++;
        sheet->columns[at] = found;
    }
    *tap = (Tap){at, codec_of(type, sheet->table, sheet->columns[at], sheet->connector->system)};
    if (is_new)
        sheet->uses[at] = codec_use(&tap->codec);
    return true;
}

bool sheet_add_key(Sheet *sheet, Names names, Place place, GError **error)
{
    Tap tap;
    for (size_t i = 0; i < names.count; i++) {
        if (!sheet_tap(sheet, names.names[i], place, TYPE_REF, &tap, error))
            return false;
    }
    sheet->n_key = sheet->width;
    return true;
}

bool sheet_constant(Sheet *sheet, size_t at, Value constant, Place place, Value *raw, GError **error)
{
    const Column *column = sheet->columns[at];
    const char *problem = constant_to_raw(column, constant, sheet->arena, raw);
    if (problem) {
        return sheet_error(error, place, "%s does not fit column \"%s\" of \"%s\" in \"%s\": it %s",
                           value_quote(sheet->arena, TYPE_TEXT, constant), column->name, sheet->table->name,
                           sheet->connector->system->name, problem);
    }
    if (sheet->table->schemaless && sheet->uses[at] == TYPE_ANY &&
        (value_is_word(*raw, "true") || value_is_word(*raw, "false")))
        sheet->uses[at] = TYPE_BOOLEAN;
    return true;
}

static bool add_condition(Sheet *sheet, const Filter *filter, Condition *condition, GError **error)
{
    Tap tap = {0};
    if (!sheet_tap(sheet, filter->column, filter->place, TYPE_CODE, &tap, error))
        return false;
    *condition = (Condition){tap.at, arena_array(sheet->arena, Value, filter->n_values), filter->n_values,
                             filter->negated, VALUE_SKIP};
    for (size_t i = 0; i < filter->n_values; i++) {
        Value raw;
        if (!sheet_constant(sheet, tap.at, filter->values[i], filter->place, &raw, error))
            return false;
        condition->values[i] = constant_comparable(tap.codec.column, raw, sheet->arena);
        if (i == 0 && !filter->negated)
            condition->written = raw;
    }
    return true;
}

bool sheet_add_conditions(Sheet *sheet, const Filter *filters, size_t count, GError **error)
{
    sheet->conditions = arena_array(sheet->arena, Condition, count);
    sheet->n_conditions = count;
    for (size_t i = 0; i < count; i++) {
        if (!add_condition(sheet, &filters[i], &sheet->conditions[i], error))
            return false;
    }
    return true;
}

bool sheet_add_changed(Sheet *sheet, const char *column, Place place, GError **error)
{
    if (!column)
        return true;
    if (!sheet_tap(sheet, column, place, TYPE_TIMESTAMP, &sheet->changed, error)) {
        return error_hint(error, "If the table has no modification column yet, `navette prepare` adds it.");
    }
    const Column *found = sheet->changed.codec.column;
    Type type = found->type;
    if (found->enforced && (type == TYPE_BOOLEAN || type == TYPE_TIME || type == TYPE_UUID || type == TYPE_JSON)) {
        sheet_error(error, place, "column \"%s\" of \"%s\" in \"%s\" is %s, which cannot tell when a row changed",
                    found->name, sheet->table->name, sheet->connector->system->name, found->declared);
        return error_hint(error,
                          "Name a column with a date and time, or leave `changed` out to compare the whole table.");
    }
    if (type != TYPE_BYTES)
        sheet_add_learner(sheet, &sheet->changed);
    return true;
}

void sheet_add_learner(Sheet *sheet, Tap *tap)
{
    if (codec_is_learning(&tap->codec))
        sheet->learners[sheet->n_learners++] = tap;
}

size_t sheet_position(const Sheet *sheet, const char *column)
{
    for (size_t i = 0; i < sheet->width; i++) {
        if (strcmp(sheet->columns[i]->name, column) == 0)
            return i;
    }
    return NOWHERE;
}

Shape sheet_shape(const Sheet *sheet, size_t width)
{
    return (Shape){.table = sheet->table,
                   .columns = sheet->columns,
                   .types = sheet->uses,
                   .n_columns = width,
                   .n_key = sheet->n_key,
                   .changed = sheet->changed.at < width ? sheet->columns[sheet->changed.at] : NULL};
}

bool sheet_has_digest(const Sheet *sheet)
{
    return sheet->connector->type->digest && sheet->n_key == 1 && sheet->columns[0]->type == TYPE_INTEGER;
}

bool sheet_admits(const Sheet *sheet, const Value *raw, Arena *arena)
{
    for (size_t i = 0; i < sheet->n_conditions; i++) {
        const Condition *condition = &sheet->conditions[i];
        Value held = constant_comparable(sheet->columns[condition->at], raw[condition->at], arena);
        bool listed = false;
        for (size_t k = 0; k < condition->n_values && !listed; k++)
            listed = value_same_bytes(held, condition->values[k]);
        if (listed == condition->negated)
            return false;
    }
    return true;
}

Value *sheet_blank_row(const Sheet *sheet, Arena *arena)
{
    Value *row = arena_array(arena, Value, sheet->width);
    for (size_t i = 0; i < sheet->width; i++)
        row[i] = VALUE_SKIP;
    return row;
}

bool sheet_sets_nothing(const Sheet *sheet, const Value *raw)
{
    for (size_t i = 0; i < sheet->width; i++) {
        if (!value_is_skip(raw[i]))
            return false;
    }
    return true;
}

Value sheet_fixed_value(const Sheet *sheet, size_t at)
{
    for (size_t i = 0; i < sheet->n_conditions; i++) {
        const Condition *condition = &sheet->conditions[i];
        if (condition->at == at && !condition->negated && condition->n_values == 1)
            return condition->written;
    }
    return VALUE_NULL;
}

size_t sheet_open_part(const Sheet *sheet)
{
    size_t open = 0;
    size_t count = 0;
    for (size_t at = 0; at < sheet->n_key; at++) {
        if (!sheet_fixed_value(sheet, at).data) {
            open = at;
            count++;
        }
    }
    return count == 1 || sheet->n_key == 1 ? open : NOWHERE;
}

void sheet_aim(const Sheet *sheet, Codec *codec, Arena *arena)
{
    size_t open = sheet_open_part(sheet);
    const Column *key = sheet->columns[open];
    Column *copy = arena_array(arena, Column, 1);
    *copy = (Column){.type = key->type, .padded = key->padded, .enforced = key->enforced};
    codec->key = copy;
    Value *parts = arena_array(arena, Value, sheet->n_key);
    for (size_t at = 0; at < sheet->n_key; at++)
        parts[at] = value_copy(arena, key_from_raw(sheet->columns[at], sheet_fixed_value(sheet, at), arena));
    codec->frame = (KeyFrame){parts, sheet->n_key > 1 ? sheet->n_key : 0, open};
}

GPtrArray *batch_hand_over(Batch *batch, Arena *arena)
{
    GPtrArray *rows = g_ptr_array_sized_new((guint)batch->count);
    arena_adopt(arena, batch->arena);
    arena_own(arena, batch->values);
    for (size_t i = 0; i < batch->count; i++)
        g_ptr_array_add(rows, batch_row(batch, i));
    *batch = (Batch){.width = batch->width, .arena = batch->arena};
    return rows;
}

static Type use_of(const Sheet *sheet, const Column *column)
{
    for (size_t i = 0; i < sheet->width; i++) {
        if (sheet->columns[i] == column)
            return sheet->uses[i];
    }
    return column->enforced || column->type == TYPE_BYTES ? column->type : TYPE_ANY;
}

GPtrArray *sheet_search(const Sheet *sheet, const Search *search, Arena *arena, GError **error)
{
    size_t n_by = search->n_by;
    size_t width = n_by + search->width;
    g_autofree const Column **columns = g_new(const Column *, width);
    g_autofree Type *uses = g_new(Type, width);
    for (size_t i = 0; i < width; i++) {
        columns[i] = i < n_by ? search->by[i] : (search->columns ? search->columns : sheet->columns)[i - n_by];
        uses[i] = use_of(sheet, columns[i]);
    }
    Shape shape = {.table = sheet->table, .columns = columns, .types = uses, .n_columns = width};
    shape.n_key = search->by == sheet->columns && n_by == sheet->n_key ? n_by : 0;
    g_autoptr(Batch) found = batch_new(width);
    Batch values = {.width = n_by, .count = search->count, .values = (Value *)search->values, .arena = found->arena};
    if (search->count && !sheet->connector->type->fetch(sheet->connector, &shape, &values, search->lock, found, error))
        return NULL;
    return batch_hand_over(found, arena);
}
