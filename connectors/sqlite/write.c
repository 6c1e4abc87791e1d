/* Writes rows, one prepared statement step each. */
#include "connectors/sql/statement.h"
#include "connectors/sqlite/internal.h"
#include "hub/base/error.h"

typedef struct {
    Sqlite *self;
    const Piece *piece;
    const Shape *shape;
    Lookups lookups; /* An insert has only `exact` and `scratch`. */
    Datum *data;     /* The row being written, one per column of the piece. */
    bool triggered;  /* The table has triggers. */
    bool foreseen;   /* An insert that stores just what we bind. */
    bool returning;  /* An insert whose key comes from a default. */
    bool was_undone; /* The last row failed, and left nothing behind. */
} Statement;

static void statement_clear(Statement *statement)
{
    lookups_clear(&statement->lookups);
    g_free(statement->data);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Statement, statement_clear)

static bool prepare_insert(Statement *statement, GString *sql, GError **error)
{
    const Shape *shape = statement->shape;
    const Value *row = batch_row(statement->piece->changes->rows, statement->piece->rows[0]);
    statement->foreseen = !statement->triggered;
    for (size_t i = 0; i < shape->n_columns; i++) {
        const Column *column = shape->columns[i];
        if (value_is_skip(row[i]) && !column->automatic) {
            statement->foreseen &= !column->has_default && !column->generated && i >= shape->n_key;
            statement->returning |= i < shape->n_key;
        }
    }
    if (statement->returning) {
        g_string_append(sql, " RETURNING ");
        sqlite_append_columns(sql, statement->self->sql.dialect, shape, 0, shape->n_key);
    }
    statement->lookups.scratch = arena_new();
    statement->lookups.exact = sqlite_prepare(statement->self, sql->str, error);
    return statement->lookups.exact != NULL;
}

static bool statement_init(Statement *statement, Sqlite *self, const Piece *piece, GError **error)
{
    const Shape *shape = piece->changes->shape;
    g_autoptr(Batch) triggers =
        sqlite_ask(self, "SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE",
                   shape->table->name, error);
    if (!triggers)
        return false;
    *statement = (Statement){.self = self,
                             .piece = piece,
                             .shape = shape,
                             .data = g_new(Datum, piece->n_columns),
                             .triggered = triggers->count > 0};
    if (piece->changes->operation == OPERATION_UPDATE && !piece->n_columns)
        return true;
    /* ON CONFLICT REPLACE in the schema would delete another row. OR ABORT also overrides the policies of the
     * statements in triggers, so it is used only where it is needed. */
    bool resolves = ((const SqliteTable *)shape->table->private_data)->resolves_conflicts;
    g_autoptr(GString) sql = g_string_new("");
    sql_append_write_head(sql, self->sql.dialect, piece, resolves ? "OR ABORT" : "");
    if (piece->changes->operation == OPERATION_INSERT)
        return prepare_insert(statement, sql, error);
    return lookups_init(&statement->lookups, self, shape, shape->n_key, sql->str, (int)piece->n_columns + 1, error);
}

static Outcome refuse(const Statement *statement, Verdict *refusal, Reason reason, const char *message)
{
    Arena *arena = statement->piece->changes->stored->arena;
    *refusal = (Verdict){.reason = reason, .message = arena_copy(arena, message, strlen(message))};
    return OUTCOME_REFUSED;
}

static Outcome judge_error(const Statement *statement, Verdict *refusal, GError **error)
{
    sqlite3 *db = statement->self->db;
    int code = sqlite3_extended_errcode(db);
    bool of_row = (code & 0xff) == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG ||
                  code == SQLITE_ERROR; /* It was prepared, so this is a function that a check or a trigger calls. */
    if (!of_row || sqlite3_get_autocommit(db)) {
        sqlite_fail(statement->self, error);
        return OUTCOME_FAILED;
    }
    Reason reason = REASON_REFUSED;
    if (code == SQLITE_CONSTRAINT_UNIQUE || code == SQLITE_CONSTRAINT_PRIMARYKEY || code == SQLITE_CONSTRAINT_ROWID)
        reason = REASON_DUPLICATE;
    else if (code == SQLITE_CONSTRAINT_DATATYPE || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG)
        reason = REASON_BAD_VALUE;
    return refuse(statement, refusal, reason, sqlite3_errmsg(db));
}

static Outcome make_data(Statement *statement, size_t row, Verdict *refusal)
{
    const Shape *shape = statement->shape;
    for (size_t i = 0; i < statement->piece->n_columns; i++) {
        size_t index = statement->piece->columns[i];
        const Column *column = shape->columns[index];
        const char *fault =
            datum_make(batch_row(statement->piece->changes->rows, row)[index], shape->types[index],
                       sqlite_column(shape->table, column)->affinity, statement->lookups.scratch, &statement->data[i]);
        if (fault)
            return refuse(
                statement, refusal, REASON_BAD_VALUE,
                arena_printf(statement->lookups.scratch, "the value for column \"%s\" %s", column->name, fault));
    }
    return OUTCOME_DONE;
}

/* Gives the number of rows written, or -1 after an error. */
static int64_t step(Statement *statement, sqlite3_stmt *prepared, size_t row)
{
    sqlite3 *db = statement->self->db;
    const Changes *changes = statement->piece->changes;
    for (size_t i = 0; i < statement->piece->n_columns; i++)
        datum_bind(prepared, (int)i + 1, &statement->data[i]);
    if (changes->operation != OPERATION_INSERT)
        lookups_bind(&statement->lookups, prepared, batch_row(changes->keys, row));
    int64_t before = sqlite3_total_changes64(db);
    while (sqlite3_step(prepared) == SQLITE_ROW)
        datum_read_row(prepared, batch_row(changes->stored, row), statement->shape->n_key, changes->stored->arena);
    if (sqlite3_reset(prepared) != SQLITE_OK)
        return -1;
    /* What an INSTEAD OF trigger does is counted only in the total. */
    return statement->shape->table->is_view ? sqlite3_total_changes64(db) > before : sqlite3_changes64(db);
}

static void note_stored(const Statement *statement, size_t row)
{
    const Piece *piece = statement->piece;
    const Shape *shape = statement->shape;
    Batch *stored = piece->changes->stored;
    Value *values = batch_row(stored, row);
    bool inserted = piece->changes->operation == OPERATION_INSERT;
    for (size_t i = 0; !inserted && i < shape->n_key; i++)
        values[i] = value_copy(stored->arena, batch_row(piece->changes->keys, row)[i]);
    for (size_t i = 0; i < piece->n_columns && (statement->foreseen || piece->columns[i] < shape->n_key); i++)
        values[piece->columns[i]] = datum_value(&statement->data[i], stored->arena);
    for (size_t i = 0; inserted && i < shape->n_columns; i++)
        if (shape->columns[i]->automatic)
            values[i] = value_of_int(stored->arena, sqlite3_last_insert_rowid(statement->self->db));
    piece->unread[row] = !statement->foreseen;
}

/* An update or a delete wrote nothing: either the row is not there, or a trigger said RAISE(IGNORE). */
static Outcome judge_silence(Statement *statement, size_t row, Verdict *refusal, GError **error)
{
    const Changes *changes = statement->piece->changes;
    g_autoptr(Batch) found = batch_new(statement->shape->n_columns);
    Batch key = {.width = changes->keys->width, .count = 1, .values = batch_row(changes->keys, row)};
    bool idle = changes->operation == OPERATION_UPDATE && !statement->piece->n_columns;
    if ((statement->triggered || idle) &&
        !sqlite_fetch(&statement->self->sql.base, statement->shape, &key, false, found, error))
        return OUTCOME_FAILED;
    if (found->count && !idle)
        return refuse(statement, refusal, REASON_REFUSED, SQL_SWALLOWED);
    changes->verdicts[row].missing = !found->count;
    if (found->count)
        note_stored(statement, row);
    return OUTCOME_DONE;
}

/* SQLite keeps a journal only for a statement that a constraint may stop. After any other error, and after a STRICT
 * table's, a row may stay though its trigger failed. */
static bool undoes_itself(sqlite3 *db)
{
    int code = sqlite3_extended_errcode(db);
    return code == SQLITE_CONSTRAINT_CHECK || code == SQLITE_CONSTRAINT_NOTNULL || code == SQLITE_CONSTRAINT_UNIQUE ||
           code == SQLITE_CONSTRAINT_PRIMARYKEY || code == SQLITE_CONSTRAINT_FOREIGNKEY ||
           code == SQLITE_CONSTRAINT_TRIGGER;
}

static Outcome write_row(Statement *statement, size_t row, Verdict *refusal, GError **error)
{
    Operation operation = statement->piece->changes->operation;
    if (make_data(statement, row, refusal) != OUTCOME_DONE)
        return OUTCOME_REFUSED;
    int64_t written = statement->lookups.exact ? step(statement, statement->lookups.exact, row) : 0;
    if (!written && statement->lookups.loose)
        written = step(statement, statement->lookups.loose, row);
    if (written < 0) {
        statement->was_undone = undoes_itself(statement->self->db);
        return judge_error(statement, refusal, error);
    }
    if (written > 1)
        return refuse(statement, refusal, REASON_REFUSED, SQL_KEY_NOT_UNIQUE);
    if (!written)
        return operation == OPERATION_INSERT ? refuse(statement, refusal, REASON_REFUSED, SQL_SWALLOWED)
                                             : judge_silence(statement, row, refusal, error);
    if (operation != OPERATION_DELETE)
        note_stored(statement, row);
    return OUTCOME_DONE;
}

static Outcome check_deferred(const Statement *statement, Verdict *refusal)
{
    int unresolved = 0, unused = 0;
    sqlite3_db_status(statement->self->db, SQLITE_DBSTATUS_DEFERRED_FKS, &unresolved, &unused, 0);
    return unresolved ? refuse(statement, refusal, REASON_REFUSED, "FOREIGN KEY constraint failed") : OUTCOME_DONE;
}

Outcome sqlite_apply(SqlConnector *sql, const Piece *piece, Verdict *refusal, GError **error)
{
    g_auto(Statement) statement = {0};
    if (!statement_init(&statement, (Sqlite *)sql, piece, error))
        return OUTCOME_FAILED;
    Outcome outcome = OUTCOME_DONE;
    for (size_t i = 0; i < piece->count && outcome == OUTCOME_DONE; i++)
        outcome = write_row(&statement, piece->rows[i], refusal, error);
    return outcome == OUTCOME_DONE ? check_deferred(&statement, refusal) : outcome;
}

static bool step_once(Sqlite *self, sqlite3_stmt *prepared, GError **error)
{
    sqlite3_step(prepared);
    return sqlite3_reset(prepared) == SQLITE_OK || sqlite_fail(self, error);
}

static bool write_under_savepoints(Statement *statement, GError **error)
{
    Sqlite *self = statement->self;
    const Piece *piece = statement->piece;
    g_autoptr(sqlite3_stmt) mark = sqlite_prepare(self, "SAVEPOINT navette_row", error);
    g_autoptr(sqlite3_stmt) undo = mark ? sqlite_prepare(self, "ROLLBACK TO navette_row", error) : NULL;
    g_autoptr(sqlite3_stmt) release = undo ? sqlite_prepare(self, "RELEASE navette_row", error) : NULL;
    for (size_t i = 0; release && i < piece->count; i++) {
        size_t row = piece->rows[i];
        Verdict verdict = {0};
        sql_reset_row(piece, row, verdict);
        Outcome outcome = step_once(self, mark, error) ? write_row(statement, row, &verdict, error) : OUTCOME_FAILED;
        if (outcome == OUTCOME_DONE)
            outcome = check_deferred(statement, &verdict);
        if (outcome == OUTCOME_FAILED || (outcome == OUTCOME_REFUSED && !step_once(self, undo, error)) ||
            !step_once(self, release, error))
            return false;
        if (outcome == OUTCOME_REFUSED)
            sql_reset_row(piece, row, verdict);
    }
    return release != NULL;
}

/* A statement that breaks a constraint has undone itself, unless the schema says FAIL. Any other refusal, as by
 * RAISE(IGNORE) or a deferred key, may leave work behind, and so refuses the whole piece. */
static Outcome write_past_errors(Statement *statement, GError **error)
{
    const Piece *piece = statement->piece;
    g_autoptr(Batch) failing =
        sqlite_ask(statement->self, "SELECT 1 FROM sqlite_schema WHERE sql LIKE ?", "%FAIL%", error);
    if (!failing || failing->count)
        return failing ? OUTCOME_REFUSED : OUTCOME_FAILED;
    for (size_t i = 0; i < piece->count; i++) {
        Verdict verdict = {0};
        statement->was_undone = false;
        Outcome outcome = write_row(statement, piece->rows[i], &verdict, error);
        if (outcome == OUTCOME_REFUSED && statement->was_undone)
            sql_reset_row(piece, piece->rows[i], verdict);
        else if (outcome != OUTCOME_DONE)
            return outcome;
    }
    return check_deferred(statement, &(Verdict){0});
}

Outcome sqlite_apply_each(SqlConnector *sql, const Piece *piece, G_GNUC_UNUSED Verdict *refusal, GError **error)
{
    g_auto(Statement) statement = {0};
    if (!statement_init(&statement, (Sqlite *)sql, piece, error) || !sql_savepoint(&sql->base, error))
        return OUTCOME_FAILED;
    Outcome outcome = write_past_errors(&statement, error);
    if (outcome == OUTCOME_FAILED || !sql_release(&sql->base, outcome == OUTCOME_DONE, error))
        return OUTCOME_FAILED;
    return outcome == OUTCOME_DONE || write_under_savepoints(&statement, error) ? OUTCOME_DONE : OUTCOME_FAILED;
}
