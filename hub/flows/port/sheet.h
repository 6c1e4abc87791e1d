/* One table as a port uses it: the binding's own, a side table or a lookup table. It settles which columns make up a
 * raw row, and reads such rows. Private to the port. */
#pragma once

#include "hub/merge/transcode.h"
#include "hub/model/connector.h"

#define NOWHERE SIZE_MAX

/* A column of the sheet, with one way to read and write it. */
typedef struct {
    size_t at; /* In a raw row; NOWHERE if there is no such column. */
    Codec codec;
} Tap;

/* One entry of a `where`. */
typedef struct {
    size_t at;
    Value *values; /* Comparable. */
    size_t n_values;
    bool negated;
    Value written; /* On insert; VALUE_SKIP if negated. */
} Condition;

typedef struct {
    Connector *connector;
    Arena *arena; /* The port's. */
    Table *table;
    /* A raw row starts with the key. Then come the columns that give the row's state, those that are read, and those
     * that are only written. Each of these widths takes in those before it. */
    size_t n_key, n_state, n_read, width;
    const Column **columns;
    Type *uses;
    Condition *conditions;
    size_t n_conditions;
    Tap changed;
    Tap **learners; /* Those that may have a spelling to learn. */
    size_t n_learners;
    bool sampled;
    bool stamp_is_field;   /* A field is mapped to `changed` too. */
    bool stamp_holds_data; /* In some row of the sample, it holds what is no time. */
} Sheet;

/* Each of these sets an ERROR_TABLE that starts with `place`. The table is the caller's to free, in any case. */
bool sheet_error(GError **error, Place place, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool sheet_open(Sheet *sheet, Connector *connector, const char *table, Place place, size_t most_columns, Arena *arena,
                GError **error);
/* Adds the column unless it is there. */
bool sheet_tap(Sheet *sheet, const char *column, Place place, Type type, Tap *tap, GError **error);
bool sheet_add_key(Sheet *sheet, Names names, Place place, GError **error);
bool sheet_add_conditions(Sheet *sheet, const Filter *filters, size_t count, GError **error);
bool sheet_add_changed(Sheet *sheet, const char *column, Place place, GError **error); /* `column` may be NULL. */
bool sheet_constant(Sheet *sheet, size_t at, Value constant, Place place, Value *raw, GError **error);
void sheet_add_learner(Sheet *sheet, Tap *tap); /* `tap` must stay where it is. */

size_t sheet_position(const Sheet *sheet, const char *column); /* NOWHERE if it is not among the sheet's. */
Shape sheet_shape(const Sheet *sheet, size_t width);
bool sheet_has_digest(const Sheet *sheet);                             /* Whether the connector can digest its keys. */
bool sheet_admits(const Sheet *sheet, const Value *raw, Arena *arena); /* Whether the row meets the conditions. */
Value *sheet_blank_row(const Sheet *sheet, Arena *arena);              /* All VALUE_SKIP. */
bool sheet_sets_nothing(const Sheet *sheet, const Value *raw);

Value sheet_fixed_value(const Sheet *sheet, size_t at); /* What the conditions fix the column at; else null. */
/* The part of the key that one column can refer to: the only one, or the only one that is not fixed; else NOWHERE. */
size_t sheet_open_part(const Sheet *sheet);
/* Makes `codec` a reference to that part. It does not need the sheet to stay open. */
void sheet_aim(const Sheet *sheet, Codec *codec, Arena *arena);

/* From rows that were read; NULLs are skipped. */
void sheet_learn(Sheet *sheet, const Value *const *raws, size_t count);
/* Reads a few rows, once a cycle, if a spelling is still to be learned. */
bool sheet_sample(Sheet *sheet, GError **error);
/* The same, before a write. It fails, at `place`, if a stamp would overwrite what is plainly other data. */
bool sheet_sample_to_write(Sheet *sheet, Place place, GError **error);

/* Rows whose `by` columns equal one of `values` (`count` times `n_by`), and perhaps more. Each has those columns, and
 * then `width` more. They live in `arena`. */
typedef struct {
    const Column **by;
    size_t n_by;
    const Value *values;
    size_t count;
    const Column **columns; /* NULL: the sheet's first ones. */
    size_t width;
    bool lock;
} Search;
GPtrArray *sheet_search(const Sheet *sheet, const Search *search, Arena *arena, GError **error);

/* Moves a batch's rows and bytes into `arena`, and empties it. The result is a list of `const Value *`. */
GPtrArray *batch_hand_over(Batch *batch, Arena *arena);
