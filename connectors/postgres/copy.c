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

/* Some columns of each row, as COPY takes them. */
typedef struct {
    size_t first, end;
    GString *bytes;
    size_t *starts; /* One per row, and then the end. */
} Part;

static Part part_make(const Piece *piece, size_t first, size_t end)
{
    return (Part){first, end, g_string_new(""), g_new0(size_t, piece->count + 1)};
}

static void part_clear(Part *part)
{
    g_string_free(part->bytes, TRUE);
    g_free(part->starts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Part, part_clear)

static bool spell_part(const Piece *piece, bool is_binary, Part *part)
{
    g_string_truncate(part->bytes, 0);
    for (size_t i = 0; i < piece->count; i++) {
        if (!spell(piece, piece->rows[i], part->first, part->end, is_binary, part->bytes))
            return false;
        part->starts[i + 1] = part->bytes->len;
    }
    return true;
}

/* Drawing keys waits for the COPY before, so all that can be done without them comes first. */
static bool spell_rows(Postgres *self, const Piece *piece, bool has_keys, Part *keys, Part *rest, bool *is_binary,
                       GError **error)
{
    *is_binary = self->behaviour.as_described && spell_part(piece, true, rest);
    if (!*is_binary)
        spell_part(piece, false, rest);
    if (!has_keys && !pg_draw_keys(self, piece, error))
        return false;
    if (!spell_part(piece, *is_binary, keys)) {
        *is_binary = false;
        spell_part(piece, false, keys);
        spell_part(piece, false, rest);
    }
    return true;
}

static void append_row(GString *chunk, const Part *part, size_t i)
{
    buffer_append(chunk, part->bytes->str + part->starts[i], part->starts[i + 1] - part->starts[i]);
}

/* libpq would move all that is left of a large value each time that the socket takes some. */
static bool send_chunk(Postgres *self, GString *chunk, GError **error)
{
    for (size_t done = 0; done < chunk->len; done += 2 * CHUNK_BYTES)
        if (!pg_copy_put(self, (Value){chunk->str + done, MIN(2 * CHUNK_BYTES, chunk->len - done)}, error))
            return false;
    g_string_truncate(chunk, 0);
    return true;
}

static bool send_rows(Postgres *self, const Piece *piece, const Part *keys, const Part *rest, bool is_binary,
                      GError **error)
{
    g_autoptr(GString) chunk = g_string_new("");
    if (is_binary)
        pg_put_copy_head(chunk);
    for (size_t i = 0; i < piece->count; i++) {
        if (is_binary)
            pg_put_integer(chunk, (int64_t)piece->n_columns, sizeof(int16_t));
        append_row(chunk, keys, i);
        append_row(chunk, rest, i);
        if (chunk->len >= CHUNK_BYTES && !send_chunk(self, chunk, error))
            return false;
    }
    if (is_binary)
        pg_put_integer(chunk, -1, sizeof(int16_t));
    return send_chunk(self, chunk, error) && pg_copy_end(self, error);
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
    g_auto(Part) keys = part_make(piece, 0, shape->n_key);
    g_auto(Part) rest = part_make(piece, shape->n_key, keyed.n_columns);
    bool is_binary = false;
    if (!spell_rows(self, &keyed, has_keys, &keys, &rest, &is_binary, error))
        return false;
    g_string_append(sql, is_binary ? ") FROM STDIN (FORMAT binary)" : ") FROM STDIN");
    /* Before version 17, COPY's buffer of a thousand rows clogs a hash table that each check of a foreign key uses, in
     * about every other session. A volatile condition makes it do without the buffer. */
    if (self->behaviour.checks_inserts && PQserverVersion(self->connection) < 170000)
        g_string_append(sql, " WHERE random() >= 0");
    if (!pg_copy_begin(self, sql->str, error) || !send_rows(self, &keyed, &keys, &rest, is_binary, error))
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
