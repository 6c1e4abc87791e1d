/* Writes a batch so that a refused row stops only itself.
 *
 * 1. Rows that set the same columns form a piece. All pieces are first tried whole, under one savepoint.
 * 2. If one is refused, all is undone. The driver's `screen` takes out the rows that a constraint is sure to refuse,
 * and the others are tried whole again. When refusals are expected, that comes first.
 * 3. Failing that, they are written with care: by the driver's `apply_each`, or else in runs that halve after a refusal
 *    and double after a success. That costs one statement a row when all are refused, and a few for each refused row
 *    when they are rare.
 * 4. Pieces change the order of the rows, so refused rows are tried again for as long as others get through.
 * 5. Rows are read back last, when every trigger has run. One that is not found is refused, and all is done again
 *    without it. */
#include "connectors/sql/sql.h"

#include "hub/base/error.h"

enum { FEWEST_SCREENED = 64 }; /* Fewer rows are sooner tried. */

typedef struct {
    SqlConnector *self;
    Changes *changes;
    size_t count;
    Arena *arena;
    bool *unread;
    bool *barred; /* Its verdict is final, and it is not sent again. */
} Writer;

void sql_reset_row(const Piece *piece, size_t row, Verdict verdict)
{
    Batch *stored = piece->changes->stored;
    memset(batch_row(stored, row), 0, stored->width * sizeof(Value));
    piece->changes->verdicts[row] = verdict;
    piece->unread[row] = false;
}

static void reset_row(const Writer *writer, size_t row, Verdict verdict)
{
    sql_reset_row(&(Piece){.changes = writer->changes, .unread = writer->unread}, row, verdict);
}

static void bar_row(const Writer *writer, size_t row, Reason reason, const char *message)
{
    reset_row(writer, row, (Verdict){.reason = reason, .message = message});
    writer->barred[row] = true;
}

static void vet_rows(const Writer *writer)
{
    const Changes *changes = writer->changes;
    for (size_t row = 0; row < writer->count; row++) {
        const Value *values = batch_row(changes->rows, row);
        for (size_t i = 0; i < changes->shape->n_columns && !writer->barred[row]; i++) {
            const Column *column = changes->shape->columns[i];
            const char *fault = values[i].data ? writer->self->driver->vet(writer->self, column, values[i]) : NULL;
            if (fault)
                bar_row(writer, row, REASON_BAD_VALUE,
                        arena_printf(changes->stored->arena, "the value for column \"%s\" %s", column->name, fault));
        }
    }
}

/* One character per column: '1' if the row writes it. True if the mask was another before. */
static bool fill_mask(const Changes *changes, size_t row, char *mask)
{
    bool differs = false;
    for (size_t i = 0; i < changes->shape->n_columns; i++) {
        bool writes = changes->operation != OPERATION_DELETE && !value_is_skip(batch_row(changes->rows, row)[i]);
        differs |= mask[i] != '0' + writes;
        mask[i] = (char)('0' + writes);
    }
    return differs;
}

static Piece *piece_new(const Writer *writer, const char *mask)
{
    Piece *piece = arena_array(writer->arena, Piece, 1);
    size_t *columns = arena_array(writer->arena, size_t, writer->changes->shape->n_columns);
    *piece = (Piece){.changes = writer->changes, .columns = columns, .unread = writer->unread};
    for (size_t i = 0; mask[i]; i++)
        if (mask[i] == '1')
            columns[piece->n_columns++] = i;
    return piece;
}

/* The pieces (Piece *) of all rows that are not barred, or of only the refused ones. Those rows are reset. */
static GPtrArray *split_rows(const Writer *writer, bool only_refused)
{
    GPtrArray *pieces = g_ptr_array_new();
    g_autoptr(GHashTable) by_mask = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *mask = g_malloc0(writer->changes->shape->n_columns + 1);
    g_autofree Piece **piece_of = g_new0(Piece *, writer->count);
    Piece *latest = NULL;
    for (size_t row = 0; row < writer->count; row++) {
        if (writer->barred[row] || (only_refused && !writer->changes->verdicts[row].reason))
            continue;
        reset_row(writer, row, (Verdict){0});
        if (fill_mask(writer->changes, row, mask))
            latest = g_hash_table_lookup(by_mask, mask);
        if (!latest) {
            latest = piece_new(writer, mask);
            g_hash_table_insert(by_mask, g_strdup(mask), latest);
            g_ptr_array_add(pieces, latest);
        }
        (piece_of[row] = latest)->count++;
    }
    for (size_t row = 0; row < writer->count; row++) {
        Piece *piece = piece_of[row];
        if (!piece)
            continue;
        if (!piece->rows) {
            piece->rows = arena_array(writer->arena, size_t, piece->count);
            piece->count = 0;
        }
        ((size_t *)piece->rows)[piece->count++] = row;
    }
    return pieces;
}

/* Ends the latest savepoint as the outcome asks. After a failure the caller rolls everything back. */
static Outcome settle(const Writer *writer, Outcome outcome, GError **error)
{
    if (outcome == OUTCOME_FAILED || !sql_release(&writer->self->base, outcome == OUTCOME_DONE, error))
        return OUTCOME_FAILED;
    return outcome;
}

static bool screen_piece(const Writer *writer, const Piece *piece, GError **error)
{
    Connector *connector = &writer->self->base;
    g_autoptr(GError) failure = NULL;
    if (!sql_savepoint(connector, error))
        return false;
    if (writer->self->driver->screen(writer->self, piece, &failure) || error_is(failure, ERROR_TABLE))
        return sql_release(connector, !failure, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* Sets `*any` if it bars a row. */
static bool screen_rows(const Writer *writer, bool *any, GError **error)
{
    if (!writer->self->driver->screen || writer->changes->operation == OPERATION_DELETE)
        return true;
    g_autoptr(GPtrArray) pieces = split_rows(writer, false);
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = pieces->pdata[i];
        if (piece->count >= FEWEST_SCREENED && !screen_piece(writer, piece, error))
            return false;
        for (const size_t *row = piece->rows; row < piece->rows + piece->count; row++) {
            writer->barred[*row] = writer->changes->verdicts[*row].reason != REASON_NONE;
            *any |= writer->barred[*row];
        }
    }
    return true;
}

static bool bisect(const Writer *writer, const Piece *piece, GError **error)
{
    size_t size = (piece->count + 1) / 2;
    bool after_success = false;
    for (size_t done = 0; done < piece->count;) {
        Piece run = *piece;
        run.rows += done;
        run.count = MIN(size, piece->count - done);
        Verdict refusal = {0};
        if (!sql_savepoint(&writer->self->base, error))
            return false;
        Outcome outcome = settle(writer, writer->self->driver->apply(writer->self, &run, &refusal, error), error);
        if (outcome == OUTCOME_FAILED)
            return false;
        if (outcome == OUTCOME_DONE) {
            done += run.count;
            size = after_success ? run.count * 2 : run.count;
        } else {
            for (size_t i = 0; i < run.count; i++)
                reset_row(writer, run.rows[i], run.count == 1 ? refusal : (Verdict){0});
            done += run.count == 1;
            size = (run.count + 1) / 2;
        }
        after_success = outcome == OUTCOME_DONE;
    }
    return true;
}

typedef enum { MANNER_WHOLE, MANNER_EACH, MANNER_BISECT } Manner;

static Outcome apply_piece(const Writer *writer, const Piece *piece, Manner manner, GError **error)
{
    const Driver *driver = writer->self->driver;
    if (manner == MANNER_BISECT)
        return bisect(writer, piece, error) ? OUTCOME_DONE : OUTCOME_FAILED;
    Verdict refusal = {0};
    return (manner == MANNER_EACH ? driver->apply_each : driver->apply)(writer->self, piece, &refusal, error);
}

static Outcome apply_pieces(const Writer *writer, Manner manner, GError **error)
{
    SqlConnector *self = writer->self;
    size_t refused_before = SIZE_MAX;
    for (bool again = false;; again = true) {
        g_autoptr(GPtrArray) pieces = split_rows(writer, again);
        if (manner == MANNER_WHOLE && self->driver->apply_all && pieces->len)
            return self->driver->apply_all(self, (const Piece *const *)pieces->pdata, pieces->len, &(Verdict){0},
                                           error);
        size_t refused = 0, sent = 0;
        for (guint i = 0; i < pieces->len; i++) {
            const Piece *piece = pieces->pdata[i];
            Outcome outcome = apply_piece(writer, piece, manner, error);
            if (outcome != OUTCOME_DONE)
                return outcome;
            sent += piece->count;
            for (size_t k = 0; k < piece->count; k++)
                refused += writer->changes->verdicts[piece->rows[k]].reason != REASON_NONE;
        }
        if (pieces->len < 2 || !refused || refused == MIN(sent, refused_before))
            return OUTCOME_DONE;
        refused_before = refused;
    }
}

static Outcome read_back(const Writer *writer, Manner manner, GError **error)
{
    g_autofree size_t *rows = g_new(size_t, writer->count);
    Piece piece = {.changes = writer->changes, .rows = rows, .unread = writer->unread};
    for (size_t row = 0; row < writer->count; row++)
        if (writer->unread[row])
            rows[piece.count++] = row;
    if (piece.count && !writer->self->driver->read_back(writer->self, &piece, error))
        return OUTCOME_FAILED;
    Outcome outcome = OUTCOME_DONE;
    for (size_t i = 0; i < piece.count; i++) {
        if (!writer->unread[rows[i]])
            continue;
        outcome = OUTCOME_REFUSED;
        if (manner != MANNER_WHOLE)
            bar_row(writer, rows[i], REASON_REFUSED,
                    "the row cannot be found once written: a trigger, a view or a row policy moves or hides it");
    }
    return outcome;
}

static bool write_rows(const Writer *writer, bool is_screened, GError **error)
{
    for (Manner manner = MANNER_WHOLE;; is_screened = true) {
        if (!sql_savepoint(&writer->self->base, error))
            return false;
        Outcome outcome = apply_pieces(writer, manner, error);
        bool applied = outcome == OUTCOME_DONE, has_barred = false;
        outcome = settle(writer, applied ? read_back(writer, manner, error) : outcome, error);
        if (outcome != OUTCOME_REFUSED)
            return outcome == OUTCOME_DONE;
        if (!is_screened && !screen_rows(writer, &has_barred, error))
            return false;
        if (manner == MANNER_WHOLE && !has_barred)
            manner = writer->self->driver->apply_each ? MANNER_EACH : MANNER_BISECT;
        else if (manner != MANNER_WHOLE && !applied)
            manner = MANNER_BISECT;
    }
}

bool sql_write(Connector *connector, Changes *changes, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    size_t count = (changes->operation == OPERATION_DELETE ? changes->keys : changes->rows)->count;
    if (!count)
        return true;
    g_autoptr(Arena) arena = arena_new();
    Writer writer = {self, changes, count, arena, arena_array(arena, bool, count), arena_array(arena, bool, count)};
    for (size_t row = 0; row < count; row++)
        batch_add(changes->stored);
    if (self->driver->vet && changes->operation != OPERATION_DELETE)
        vet_rows(&writer);
    return (!connector->expects_refusals || screen_rows(&writer, &(bool){false}, error)) &&
           write_rows(&writer, connector->expects_refusals, error);
}
