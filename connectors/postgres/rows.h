/* Reading and writing rows. A batch travels as one array for each column, which the server unnests as
 * u (c0, c1, ..., n), with n counting from 1. */
#pragma once

#include "connectors/postgres/wire.h"

/* arrays.c */
typedef struct {
    const Table *table;
    const size_t *rows; /* Which rows of the batches; NULL for the first `count`. */
    size_t count;
    Arena *arena;
    GPtrArray *columns; /* const Column * */
    bool may_fold;      /* A column that has one value for all rows is then left out of u, and sent as that value. */
    GArray *values;     /* Value */
    GArray *types;      /* Oid */
} Arrays;

Arrays arrays_new(const Table *table, const size_t *rows, size_t count);
void arrays_clear(Arrays *arrays);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arrays, arrays_clear)

void arrays_add(Arrays *arrays, const Column *column, const Batch *batch, size_t index);
void arrays_add_first(Arrays *arrays, const Shape *shape, const Batch *batch, size_t width);
const char *arrays_source(const Arrays *arrays);                /* unnest(...) WITH ORDINALITY AS u (...) */
const char *arrays_element(const Arrays *arrays, size_t index); /* u.c0::integer */
const char *arrays_match(const Arrays *arrays, size_t width);   /* t."a" = u.c0::integer AND ... */
/* For arrays that have nothing yet. Returns the condition that t's first columns hold one of the batch's rows. */
const char *arrays_add_among(Arrays *arrays, const Shape *shape, const Batch *batch, unsigned mode);
Call arrays_call(const Arrays *arrays, const char *sql, unsigned mode);

const char *pg_select_list(Arena *arena, const Shape *shape, size_t count); /* t."a", t."b" */
/* MODE_INDEXES if an index finds rows by the shape's first `width` columns. */
unsigned pg_lookup_mode(const Shape *shape, size_t width);

/* ahead.c */
bool pg_read_ahead(Connector *connector, const Intent *intents, size_t count, GError **error);
const Batch *pg_known_answer(const Postgres *self, const char *sql, const Value *parameters,
                             size_t count); /* Or NULL. */

/* fetch.c */
bool pg_fetch(Connector *connector, const Shape *shape, const Batch *values, bool lock, Batch *out, GError **error);
bool pg_read_back(SqlConnector *sql, const Piece *piece, GError **error);

/* scan.c */
Question pg_changes_question(Arena *arena, const Shape *shape, Value since); /* The first rows of such a scan. */
unsigned pg_changes_mode(const Shape *shape);
Scan *pg_scan(Connector *connector, const Shape *shape, const Selection *selection, GError **error);
bool pg_scan_next(Scan *scan, Batch *out, GError **error);
void pg_scan_close(Scan *scan);

/* values.c */
/* Whether we know what the server will store, given this value as `type`; if so, `*out` is what reading it gives. */
bool pg_foresee(const Table *table, const Column *column, Type type, Value value, Arena *arena, Value *out);

/* statements.c */
/* Adds the key, for an update or a delete, and then the piece's columns. Returns how many are the key's. */
size_t arrays_add_piece(Arrays *arrays, const Piece *piece);
/* With `joined`, for all rows of u at once; else for the one in the variable u. It gives `results` for each row. */
const char *pg_write_statement(const Arrays *arrays, const Piece *piece, bool joined, const char *results);
const char *pg_row_number(const Piece *piece); /* Among the results of a joined statement: the row's u.n. */

/* screen.c */
bool pg_screen(SqlConnector *sql, const Piece *piece, GError **error);

/* each.c */
bool pg_write_each(Postgres *self, const Piece *piece, GError **error);

/* write.c */
Outcome pg_apply_all(SqlConnector *sql, const Piece *const *pieces, size_t count, Verdict *refusal, GError **error);
Outcome pg_apply(SqlConnector *sql, const Piece *piece, Verdict *refusal, GError **error);
Outcome pg_apply_each(SqlConnector *sql, const Piece *piece, Verdict *refusal, GError **error);

/* copy.c */
bool pg_can_copy(const Piece *piece);
bool pg_draw_keys(Postgres *self, const Piece *piece, GError **error); /* Puts each row's key in `stored`. */
/* `has_keys`: they are drawn already. `*all` is false if the server took fewer rows than it was sent. */
bool pg_copy(Postgres *self, const Piece *piece, bool has_keys, bool *all, GError **error);
