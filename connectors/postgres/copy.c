/* Inserts by COPY. It returns nothing, so keys are drawn from their sequence beforehand. */
#include "connectors/postgres/rows.h"
#include "connectors/sql/statement.h"
#include "hub/base/buffer.h"
#include "hub/model/copy_text.h"

#define CHUNK_BYTES ((size_t)64 << 10)

static bool is_skipped(const Piece *piece, size_t column)
{
    return value_is_skip(batch_row(piece->changes->rows, piece->rows[0])[column]);
}

bool pg_can_copy(const Piece *piece)
{
    const Shape *shape = piece->changes->shape;
    for (size_t i = 0; i < shape->n_columns; i++) {
        const PgColumn *facts = pg_column(shape->table, shape->columns[i]);
        if (is_skipped(piece, i) ? i < shape->n_key && !facts->advance : facts->type == OID_MONEY)
            return false;
    }
    return shape->n_key > 0;
}

/* They come as one array, which costs both ends less than a row each. Integers and UUIDs need no quotes there. */
static bool draw_column(Postgres *self, const Piece *piece, size_t column, GError **error)
{
    const Shape *shape = piece->changes->shape;
    Batch *stored = piece->changes->stored;
    g_autofree char *sql = g_strdup_printf("SELECT ARRAY(SELECT %s FROM (SELECT generate_series(1, %zu)) n)",
                                           pg_column(shape->table, shape->columns[column])->advance, piece->count);
    g_autoptr(PGresult) drawn = pg_run(self, &(Call){.sql = sql, .mode = MODE_LOCAL}, error);
    if (!drawn)
        return false;
    char *next = arena_copy(stored->arena, PQgetvalue(drawn, 0, 0), (size_t)PQgetlength(drawn, 0, 0));
    for (size_t i = 0; i < piece->count; i++) {
        size_t size = strcspn(++next, ",}");
        batch_row(stored, piece->rows[i])[column] = (Value){next, size};
        *(next += size) = '\0';
    }
    return true;
}

bool pg_draw_keys(Postgres *self, const Piece *piece, GError **error)
{
    const Changes *changes = piece->changes;
    for (size_t k = 0; k < changes->shape->n_key; k++) {
        if (is_skipped(piece, k) && !draw_column(self, piece, k, error))
            return false;
        for (size_t i = 0; !is_skipped(piece, k) && i < piece->count; i++)
            batch_row(changes->stored, piece->rows[i])[k] = batch_row(changes->rows, piece->rows[i])[k];
    }
    return true;
}

static Value value_sent(const Piece *piece, size_t row, size_t column)
{
    const Changes *changes = piece->changes;
    return batch_row(column < changes->shape->n_key ? changes->stored : changes->rows, row)[column];
}

/* Appends the row's columns from `first` up to `end`. False if one has no binary form. */
static bool spell(const Piece *piece, size_t row, size_t first, size_t end, bool is_binary, GString *data)
{
    const Shape *shape = piece->changes->shape;
    for (size_t k = first; k < end; k++) {
        const Column *column = shape->columns[piece->columns[k]];
        Value value = value_sent(piece, row, piece->columns[k]);
        if (is_binary && !pg_put_binary(data, pg_column(shape->table, column)->type, value))
            return false;
        if (!is_binary) {
            copy_text_append(data, column->type, value);
            g_string_append_c(data, k + 1 < piece->n_columns ? '\t' : '\n');
        }
    }
    return true;
}

/* The rows without their keys, which may not be drawn yet. */
typedef struct {
    bool is_binary;
    GString *bytes;
    size_t *starts; /* One per row, and then the end. */
} Tails;

static bool spell_tails(const Piece *piece, bool is_binary, Tails *tails)
{
    tails->is_binary = is_binary;
    g_string_truncate(tails->bytes, 0);
    for (size_t i = 0; i < piece->count; i++) {
        if (!spell(piece, piece->rows[i], piece->changes->shape->n_key, piece->n_columns, is_binary, tails->bytes))
            return false;
        tails->starts[i + 1] = tails->bytes->len;
    }
    return true;
}

static bool join_keys(const Piece *piece, const Tails *tails, GString *data)
{
    g_string_truncate(data, 0);
    if (tails->is_binary)
        pg_put_copy_head(data);
    for (size_t i = 0; i < piece->count; i++) {
        if (tails->is_binary)
            pg_put_integer(data, (int64_t)piece->n_columns, sizeof(int16_t));
        if (!spell(piece, piece->rows[i], 0, piece->changes->shape->n_key, tails->is_binary, data))
            return false;
        buffer_append(data, tails->bytes->str + tails->starts[i], tails->starts[i + 1] - tails->starts[i]);
    }
    if (tails->is_binary)
        pg_put_integer(data, -1, sizeof(int16_t));
    return true;
}

/* Drawing keys waits for the COPY before, so all that can be done without them comes first. */
static bool spell_rows(Postgres *self, const Piece *piece, bool has_keys, GString *data, bool *is_binary,
                       GError **error)
{
    g_autoptr(GString) bytes = g_string_new("");
    g_autofree size_t *starts = g_new0(size_t, piece->count + 1);
    Tails tails = {false, bytes, starts};
    if (!spell_tails(piece, self->behaviour.as_described, &tails))
        spell_tails(piece, false, &tails);
    if (!has_keys && !pg_draw_keys(self, piece, error))
        return false;
    while (!join_keys(piece, &tails, data))
        spell_tails(piece, false, &tails);
    *is_binary = tails.is_binary;
    return true;
}

static bool send_data(Postgres *self, const GString *data, GError **error)
{
    for (size_t done = 0; done < data->len; done += CHUNK_BYTES)
        if (!pg_copy_put(self, (Value){data->str + done, MIN(CHUNK_BYTES, data->len - done)}, error))
            return false;
    return pg_copy_end(self, error);
}

/* Fills `stored` where nothing can have altered the row, and leaves the others to be read back. */
static void foresee_rows(const Piece *piece, bool untouched)
{
    const Shape *shape = piece->changes->shape;
    Batch *stored = piece->changes->stored;
    g_autofree Value *foreseen = g_new(Value, shape->n_columns);
    for (size_t i = 0; i < piece->count; i++) {
        size_t row = piece->rows[i];
        bool known = untouched;
        for (size_t k = 0; known && k < shape->n_columns; k++)
            known = pg_foresee(shape->table, shape->columns[k], shape->types[k], value_sent(piece, row, k),
                               stored->arena, &foreseen[k]);
        if (known)
            memcpy(batch_row(stored, row), foreseen, shape->n_columns * sizeof(Value));
        piece->unread[row] = !known;
    }
}

bool pg_copy(Postgres *self, const Piece *piece, bool has_keys, bool *all, GError **error)
{
    const Shape *shape = piece->changes->shape;
    g_autofree size_t *columns = g_new(size_t, shape->n_columns);
    Piece keyed = *piece;
    keyed.columns = columns;
    keyed.n_columns = 0;
    for (size_t i = 0; i < shape->n_columns; i++)
        if (i < shape->n_key || !is_skipped(piece, i))
            columns[keyed.n_columns++] = i;
    g_autoptr(GString) sql = g_string_new("");
    g_string_printf(sql, "COPY %s (", shape->table->quoted);
    sql_append_columns(sql, &pg_dialect, &keyed);
    g_autoptr(GString) data = g_string_new("");
    bool is_binary = false;
    if (!spell_rows(self, &keyed, has_keys, data, &is_binary, error))
        return false;
    g_string_append(sql, is_binary ? ") FROM STDIN (FORMAT binary)" : ") FROM STDIN");
    /* Before version 17, COPY's buffer of a thousand rows clogs a hash table that each check of a foreign key uses, in
     * about every other session. A volatile condition makes it do without the buffer. */
    if (self->behaviour.checks_inserts && PQserverVersion(self->connection) < 170000)
        g_string_append(sql, " WHERE random() >= 0");
    if (!pg_copy_begin(self, sql->str, error) || !send_data(self, data, error))
        return false;
    /* While the server is at work. */
    foresee_rows(piece, !self->behaviour.after_insert && self->behaviour.as_described);
    int64_t count = (int64_t)piece->count;
    if (self->sql.base.may_hope)
        pg_copy_hope(self, count);
    bool ok = self->hoped || pg_copy_result(self, &count, error);
    *all = count == (int64_t)piece->count;
    return ok;
}
