#include <inttypes.h>

#include "connectors/postgres/rows.h"
#include "connectors/sql/statement.h"

Arrays arrays_new(const Table *table, const size_t *rows, size_t count)
{
    return (Arrays){.table = table,
                    .rows = rows,
                    .count = count,
                    .arena = arena_new(),
                    .columns = g_ptr_array_new(),
                    .values = g_array_new(FALSE, FALSE, sizeof(Value)),
                    .types = g_array_new(FALSE, FALSE, sizeof(Oid))};
}

void arrays_clear(Arrays *arrays)
{
    arena_free(arrays->arena);
    g_ptr_array_unref(arrays->columns);
    g_array_unref(arrays->values);
    g_array_unref(arrays->types);
}

static Value element_at(const Arrays *arrays, const Batch *batch, size_t position, size_t index)
{
    return batch_row(batch, arrays->rows ? arrays->rows[position] : position)[index];
}

static bool is_constant(const Arrays *arrays, const Batch *batch, size_t index)
{
    Value first = element_at(arrays, batch, 0, index);
    for (size_t i = 1; i < arrays->count; i++)
        if (!value_same_bytes(element_at(arrays, batch, i, index), first))
            return false;
    return true;
}

static bool is_folded(const Arrays *arrays, size_t index)
{
    return g_array_index(arrays->types, Oid, index) == OID_TEXT;
}

static void add_parameter(Arrays *arrays, const Column *column, Value value, Oid type)
{
    g_ptr_array_add(arrays->columns, (void *)column);
    g_array_append_val(arrays->values, value);
    g_array_append_val(arrays->types, type);
}

/* The binary form of a text[] or a bytea[] needs no escaping. */
void arrays_add(Arrays *arrays, const Column *column, const Batch *batch, size_t index)
{
    bool bytes = column->type == TYPE_BYTES;
    if (arrays->may_fold && arrays->values->len && !bytes && is_constant(arrays, batch, index)) {
        add_parameter(arrays, column, element_at(arrays, batch, 0, index), OID_TEXT);
        return;
    }
    GString *data = g_string_sized_new(arrays->count * sizeof(Value));
    pg_put_array_head(data, bytes ? OID_BYTEA : OID_TEXT, arrays->count);
    for (size_t i = 0; i < arrays->count; i++)
        pg_put_bytes(data, element_at(arrays, batch, i, index));
    Value array = {data->str, data->len};
    arena_own(arrays->arena, g_string_free(data, FALSE));
    add_parameter(arrays, column, array, bytes ? OID_BYTEA_ARRAY : OID_TEXT_ARRAY);
}

void arrays_add_first(Arrays *arrays, const Shape *shape, const Batch *batch, size_t width)
{
    for (size_t i = 0; i < width; i++)
        arrays_add(arrays, shape->columns[i], batch, i);
}

static const char *keep(Arena *arena, const GString *text)
{
    return arena_copy(arena, text->str, text->len);
}

const char *arrays_source(const Arrays *arrays)
{
    if (!arrays->values->len)
        return arena_printf(arrays->arena, "generate_series(1, %zu) AS u (n)", arrays->count);
    g_autoptr(GString) sql = g_string_new("unnest(");
    for (guint i = 0; i < arrays->values->len; i++)
        if (!is_folded(arrays, i))
            g_string_append_printf(sql, "%s$%u", i ? ", " : "", i + 1);
    g_string_append(sql, ") WITH ORDINALITY AS u (");
    for (guint i = 0; i < arrays->values->len; i++)
        if (!is_folded(arrays, i))
            g_string_append_printf(sql, "c%u, ", i);
    return keep(arrays->arena, g_string_append(sql, "n)"));
}

const char *arrays_element(const Arrays *arrays, size_t index)
{
    const char *cast = pg_column(arrays->table, arrays->columns->pdata[index])->cast;
    return is_folded(arrays, index) ? arena_printf(arrays->arena, "(SELECT $%zu::%s)", index + 1, cast)
                                    : arena_printf(arrays->arena, "u.c%zu::%s", index, cast);
}

const char *arrays_match(const Arrays *arrays, size_t width)
{
    g_autoptr(GString) sql = g_string_new("");
    for (size_t i = 0; i < width; i++) {
        g_string_append(sql, i ? " AND t." : "t.");
        sql_append_name(sql, &pg_dialect, ((const Column *)arrays->columns->pdata[i])->name);
        g_string_append_printf(sql, " = %s", arrays_element(arrays, i));
    }
    return keep(arrays->arena, sql);
}

/* Integers that lie close together are found by one walk along the index, with a bit for each. NULL if they do not. */
static const char *among_neighbours(Arrays *arrays, const Column *column, const Batch *batch)
{
    enum { FEWEST_VALUES = 16, WIDEST_STEP = 4 };
    if (arrays->count < FEWEST_VALUES || column->type != TYPE_INTEGER ||
        !((const PgTable *)arrays->table->private_data)->plain)
        return NULL;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < arrays->count; i++) {
        Value value = element_at(arrays, batch, i, 0);
        if (!value.data || !value_is_short_integer(value))
            return NULL;
        least = MIN(least, value_to_int(value));
        most = MAX(most, value_to_int(value));
    }
    if (most - least > WIDEST_STEP * (int64_t)arrays->count)
        return NULL;
    size_t size = (size_t)(most - least) / CHAR_BIT + 1;
    uint8_t *bits = arena_alloc(arrays->arena, size + 1);
    for (size_t i = 0; i < arrays->count; i++) {
        int64_t place = value_to_int(element_at(arrays, batch, i, 0)) - least;
        bits[place / CHAR_BIT] |= 1U << place % CHAR_BIT;
    }
    add_parameter(arrays, column, (Value){(const char *)bits, size}, OID_BYTEA);
    const char *name = sql_name(arrays->arena, &pg_dialect, column->name);
    return arena_printf(arrays->arena,
                        "t.%s BETWEEN %" PRId64 " AND %" PRId64 " AND get_bit($1, (t.%s - (%" PRId64 "))::integer) = 1",
                        name, least, most, name, least);
}

const char *arrays_add_among(Arrays *arrays, const Shape *shape, const Batch *batch, unsigned mode)
{
    const Column *first = shape->columns[0];
    bool has_index = batch->width == 1 && mode == MODE_INDEXES && !strchr(pg_column(arrays->table, first)->cast, '[');
    const char *condition = has_index ? among_neighbours(arrays, first, batch) : NULL;
    if (condition)
        return condition;
    arrays_add_first(arrays, shape, batch, batch->width);
    if (!has_index)
        return arena_printf(arrays->arena, "EXISTS (SELECT FROM %s WHERE %s)", arrays_source(arrays),
                            arrays_match(arrays, batch->width));
    /* One pass over the index, in its order. */
    return arena_printf(arrays->arena, "t.%s = ANY (ARRAY(SELECT %s FROM %s))",
                        sql_name(arrays->arena, &pg_dialect, first->name), arrays_element(arrays, 0),
                        arrays_source(arrays));
}

Call arrays_call(const Arrays *arrays, const char *sql, unsigned mode)
{
    return (Call){sql, mode, (const Value *)arrays->values->data, arrays->values->len, (const Oid *)arrays->types->data,
                  NULL};
}

const char *pg_select_list(Arena *arena, const Shape *shape, size_t count)
{
    g_autoptr(GString) sql = g_string_new("");
    for (size_t i = 0; i < count; i++) {
        g_string_append(sql, i ? ", t." : "t.");
        sql_append_name(sql, &pg_dialect, shape->columns[i]->name);
        if (pg_column(shape->table, shape->columns[i])->type == OID_MONEY)
            g_string_append(sql, "::numeric");
    }
    return keep(arena, sql);
}

unsigned pg_lookup_mode(const Shape *shape, size_t width)
{
    const Names *key = &shape->table->key;
    size_t covered = 0;
    for (size_t i = 0; i < width; i++)
        for (size_t k = 0; k < key->count; k++)
            covered += g_str_equal(shape->columns[i]->name, key->names[k]);
    bool indexed =
        (covered && covered == key->count) || (width == 1 && pg_column(shape->table, shape->columns[0])->indexed);
    return indexed ? MODE_INDEXES : MODE_PLAIN;
}
