/* Writes a piece with one statement: COPY, INSERT ... SELECT, UPDATE ... FROM or DELETE. */
#include "connectors/postgres/rows.h"
#include "connectors/sql/catalog.h"
#include "hub/base/embedded.h"
#include "hub/base/error.h"

#define MOST_ROWS_WITHOUT_COPY 256 /* COPY is faster for each row, but takes three round trips or four. */
#define MOST_BYTES_WITHOUT_COPY ((size_t)256 << 10)
#define MOST_ROWS_UNFOLDED 64 /* Beyond that, planning a subquery costs less than parsing each row's stamp. */
enum { BEHAVIOUR_WIDTH = 6 };

static bool knows_behaviour(const Postgres *self, const Table *table)
{
    return self->behaviour.table == table && self->behaviour.fresh;
}

/* Asked in each transaction, as a trigger may be added while we run. The question goes with the next statement, after
 * which learn_behaviour() takes the answer. */
static bool ask_behaviour(Postgres *self, const Table *table, Batch *answer, GError **error)
{
    Value oid = value_of(((const PgTable *)table->private_data)->oid);
    Call call = {embedded_text("connectors/postgres/behaviour.sql"),
                 self->mode & ~(unsigned)MODE_UNKNOWN,
                 &oid,
                 1,
                 NULL,
                 answer};
    return knows_behaviour(self, table) || pg_queue(self, &call, error);
}

static void learn_behaviour(Postgres *self, const Table *table, const Batch *answer)
{
    if (answer->count)
        self->behaviour = (Behaviour){
            .table = table,
            .fresh = true,
            .direct = sql_is_true(answer->values[0]),
            .before_insert = sql_is_true(answer->values[1]),
            .after_insert = sql_is_true(answer->values[2]),
            .after_update = sql_is_true(answer->values[3]),
            .checks_inserts = sql_is_true(answer->values[5]),
            .as_described = !g_strcmp0(answer->values[4].data, ((const PgTable *)table->private_data)->signature)};
}

/* Rows that a statement passed over are either not there, or were swallowed. */
static bool find_passed_over(Postgres *self, const Piece *piece, const bool *seen, const char **objection,
                             GError **error)
{
    const Changes *changes = piece->changes;
    bool inserting = changes->operation == OPERATION_INSERT;
    g_autoptr(Batch) keys = batch_new(changes->shape->n_key);
    for (const size_t *row = piece->rows; row < piece->rows + piece->count; row++) {
        if (seen[*row])
            continue;
        if (inserting) {
            *objection = SQL_SWALLOWED;
            return true;
        }
        changes->verdicts[*row].missing = true;
        batch_append(keys, batch_row(changes->keys, *row));
    }
    g_autoptr(Batch) found = batch_new(changes->shape->n_columns);
    if (keys->count && !pg_fetch(&self->sql.base, changes->shape, keys, false, found, error))
        return false;
    if (found->count)
        *objection = SQL_SWALLOWED;
    return true;
}

/* Each row of `answer` is a number that counts on from `first`, then the shape's first columns. */
static bool queue_joined(Postgres *self, const Piece *piece, size_t first, Batch *answer, GError **error)
{
    const Shape *shape = piece->changes->shape;
    g_auto(Arrays) arrays = arrays_new(shape->table, piece->rows, piece->count);
    arrays.may_fold = piece->count > MOST_ROWS_UNFOLDED;
    unsigned mode = MODE_LOCAL | pg_lookup_mode(shape, arrays_add_piece(&arrays, piece));
    const char *results =
        arena_printf(arrays.arena, "%s - 1 + %zu%s%s", pg_row_number(piece), first, answer->width > 1 ? ", " : "",
                     pg_select_list(arrays.arena, shape, answer->width - 1));
    Call call = arrays_call(&arrays, pg_write_statement(&arrays, piece, true, results), mode);
    call.out = answer;
    return pg_queue(self, &call, error);
}

/* `all` has the rows in the order of their numbers. With `final`, they need not be read back. */
static bool take_answer(Postgres *self, const Piece *all, Batch *answer, bool final, const char **objection,
                        GError **error)
{
    Batch *stored = all->changes->stored;
    g_autofree bool *seen = g_new0(bool, stored->count);
    arena_adopt(stored->arena, answer->arena);
    for (size_t r = 0; r < answer->count; r++) {
        size_t number = (size_t)value_to_int(batch_row(answer, r)[0]);
        if (number >= all->count || seen[all->rows[number]]) {
            *objection = SQL_KEY_NOT_UNIQUE;
            return true;
        }
        size_t row = all->rows[number];
        seen[row] = true;
        memcpy(batch_row(stored, row), batch_row(answer, r) + 1, (answer->width - 1) * sizeof(Value));
        all->unread[row] = !final;
    }
    return find_passed_over(self, all, seen, objection, error);
}

/* One statement for each piece, all in one round trip. */
static bool write_joined(Postgres *self, const Piece *const *pieces, size_t count, const char **objection,
                         GError **error)
{
    Changes *changes = pieces[0]->changes;
    const Shape *shape = changes->shape;
    bool deleting = changes->operation == OPERATION_DELETE;
    bool hopeful = !deleting && !self->local_zone; /* RETURNING spells instants in the statement's zone. */
    g_autoptr(Batch) behaviour = batch_new(BEHAVIOUR_WIDTH);
    g_autoptr(Batch) answer = batch_new(1 + (deleting ? 0 : hopeful ? shape->n_columns : shape->n_key));
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    bool ok = !hopeful || ask_behaviour(self, shape->table, behaviour, error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = queue_joined(self, pieces[i], rows->len, answer, error);
        g_array_append_vals(rows, pieces[i]->rows, (guint)pieces[i]->count);
    }
    if (!ok || !pg_flush(self, error))
        return false;
    learn_behaviour(self, shape->table, behaviour);
    /* RETURNING comes before AFTER triggers. */
    bool altered = changes->operation == OPERATION_INSERT ? self->behaviour.after_insert : self->behaviour.after_update;
    Piece all = {
        .changes = changes, .rows = (const size_t *)rows->data, .count = rows->len, .unread = pieces[0]->unread};
    return take_answer(self, &all, answer, deleting || (hopeful && self->behaviour.direct && !altered), objection,
                       error);
}

static bool takes_copy(const Postgres *self, const Table *table)
{
    return self->behaviour.table == table && self->behaviour.direct && !self->behaviour.before_insert;
}

/* Keys that are drawn in vain leave a gap, so they go with the question only if its last answer was good. */
static bool ask_about_copy(Postgres *self, const Piece *piece, bool *has_keys, GError **error)
{
    const Table *table = piece->changes->shape->table;
    if (knows_behaviour(self, table))
        return true;
    *has_keys = takes_copy(self, table);
    g_autoptr(Batch) behaviour = batch_new(BEHAVIOUR_WIDTH);
    /* No column may change its type between the question and the COPY. */
    g_autofree char *hold = g_strdup_printf("SELECT FROM %s LIMIT 0", table->quoted);
    if (!pg_queue_plain(self, hold, error) || !ask_behaviour(self, table, behaviour, error) ||
        (*has_keys && !pg_draw_keys(self, piece, error)) || !pg_flush(self, error))
        return false;
    learn_behaviour(self, table, behaviour);
    return true;
}

static bool try_copy(Postgres *self, const Piece *piece, const char **objection, GError **error)
{
    bool has_keys = false, all = true;
    if (!ask_about_copy(self, piece, &has_keys, error))
        return false;
    if (!takes_copy(self, piece->changes->shape->table))
        return write_joined(self, &piece, 1, objection, error);
    bool ok = pg_copy(self, piece, has_keys, &all, error);
    *objection = all ? NULL : SQL_SWALLOWED;
    return ok;
}

/* A primary key matches one row at most, so the count tells that all went. If not, the slower ways find out why. */
static bool delete_by_key(Postgres *self, const Piece *piece, const char **objection, GError **error)
{
    const Shape *shape = piece->changes->shape;
    g_auto(Arrays) arrays = arrays_new(shape->table, piece->rows, piece->count);
    const char *sql = arena_printf(arrays.arena, "DELETE FROM %s AS t WHERE %s", shape->table->quoted,
                                   arrays_add_among(&arrays, shape, piece->changes->keys, MODE_INDEXES));
    Call call = arrays_call(&arrays, sql, MODE_LOCAL | MODE_INDEXES);
    g_autoptr(PGresult) result = pg_run(self, &call, error);
    if (result && g_ascii_strtoull(PQcmdTuples(result), NULL, 10) != piece->count)
        *objection = SQL_SWALLOWED;
    return result != NULL;
}

static bool is_by_primary_key(const Shape *shape)
{
    const Table *table = shape->table;
    return shape->n_key == 1 && table->key.count == 1 && g_str_equal(shape->columns[0]->name, table->key.names[0]) &&
           ((const PgTable *)table->private_data)->plain;
}

static bool is_worth_copying(const Piece *piece)
{
    size_t bytes = 0;
    for (size_t i = 0; i < piece->count && piece->count <= MOST_ROWS_WITHOUT_COPY; i++)
        for (size_t k = 0; k < piece->n_columns; k++)
            bytes += batch_row(piece->changes->rows, piece->rows[i])[piece->columns[k]].size;
    return piece->count > MOST_ROWS_WITHOUT_COPY || bytes > MOST_BYTES_WITHOUT_COPY;
}

static bool write_whole(Postgres *self, const Piece *const *pieces, size_t count, const char **objection,
                        GError **error)
{
    const Changes *changes = pieces[0]->changes;
    if (changes->operation == OPERATION_DELETE && pieces[0]->count > 1 && is_by_primary_key(changes->shape))
        return delete_by_key(self, pieces[0], objection, error); /* Deletes are always one piece. */
    g_autofree const Piece **others = g_new(const Piece *, count);
    size_t n_others = 0;
    for (size_t i = 0; i < count && !*objection; i++) {
        if (changes->operation != OPERATION_INSERT || !is_worth_copying(pieces[i]) || !pg_can_copy(pieces[i]))
            others[n_others++] = pieces[i];
        else if (!try_copy(self, pieces[i], objection, error))
            return false;
    }
    return *objection || !n_others || write_joined(self, others, n_others, objection, error);
}

/* Takes `failure`. */
static Outcome judge(const Postgres *self, const Piece *piece, GError *failure, Verdict *refusal, GError **error)
{
    if (!self->refusal[0] || !error_is(failure, ERROR_TABLE)) {
        g_propagate_error(error, failure);
        return OUTCOME_FAILED;
    }
    *refusal = (Verdict){.reason = pg_reason(self->refusal),
                         .message = value_copy(piece->changes->stored->arena, value_of(failure->message)).data};
    g_error_free(failure);
    return OUTCOME_REFUSED;
}

Outcome pg_apply_all(SqlConnector *sql, const Piece *const *pieces, size_t count, Verdict *refusal, GError **error)
{
    Postgres *self = (Postgres *)sql;
    GError *failure = NULL;
    const char *objection = NULL;
    if (!write_whole(self, pieces, count, &objection, &failure))
        return judge(self, pieces[0], failure, refusal, error);
    *refusal = (Verdict){.reason = REASON_REFUSED, .message = objection};
    return objection ? OUTCOME_REFUSED : OUTCOME_DONE;
}

Outcome pg_apply(SqlConnector *sql, const Piece *piece, Verdict *refusal, GError **error)
{
    return pg_apply_all(sql, &piece, 1, refusal, error);
}

Outcome pg_apply_each(SqlConnector *sql, const Piece *piece, Verdict *refusal, GError **error)
{
    Postgres *self = (Postgres *)sql;
    GError *failure = NULL;
    return pg_write_each(self, piece, &failure) ? OUTCOME_DONE : judge(self, piece, failure, refusal, error);
}
