/* A system's table, as its catalog describes it. Everything lives in the table's arena. */
#pragma once

#include "hub/model/value.h"

typedef struct {
    const char **names;
    size_t count;
} Names;

typedef struct {
    const char *name;
    const char *declared; /* The engine's own name for the type. */
    Type type;            /* TYPE_TIMESTAMP if it holds instants, TYPE_DATETIME if it has no zone. */
    int64_t length;       /* Most characters or bytes; 0 if not limited. */
    int precision, scale; /* A decimal's digits (precision 0 if not limited); `scale` is also a time's fraction. */
    int bits;             /* Of an integer or a float; 0 if unknown. */
    const char *charset;  /* The engine's name for it, where each column has its own; else NULL. */
    int number;           /* Rises if it is dropped and added again; 0 if the engine has none such. */
    bool is_unsigned;
    bool padded; /* CHAR(n) */
    bool nullable;
    bool has_default;
    bool automatic; /* The system makes keys here: identity, serial, auto-increment, rowid. */
    bool generated; /* Computed by the system; cannot be written. */
    bool enforced;  /* The engine holds values to the type and its limits. False on SQLite and REST. */

    /* Filled by the connector's `detail`, where it can tell. */
    bool insert_denied, update_denied;
    const char *forbidden_sequence; /* One that its default draws from and we may not use, or NULL. */
    Names labels;                   /* All that an enum type takes, where `declared` does not list it. */
    Value constant;                 /* Filled by `read_rules`: its default, if that is a plain constant; else null. */
} Column;

typedef struct {
    const char *name;
    Names columns; /* Only the parts that are plain columns. */
    bool unique;
    bool partial; /* Has a condition, or an expression among its parts. */
} Index;

/* One part of a LooseIndex, as expressions of the table's columns. */
typedef struct {
    const char *given;  /* For a row that is yet to be inserted. */
    const char *stored; /* For a row of the table, so that = compares as the index does, and can use it. */
    const char *folded; /* As `given`; the same bytes only for values that are equal to the index. */
} IndexTerm;

/* A unique index that equal values do not explain: it has a condition, an expression, or a loose collation. */
typedef struct {
    const char *name;
    const char *condition; /* Or NULL. */
    IndexTerm *terms;
    size_t n_terms;
} LooseIndex;

/* A way in which a trigger, or another rule, may refuse a write. */
typedef struct {
    const char *name;  /* trigger "positive" */
    const char *check; /* What it asks of a new row, as a check constraint; NULL if only a write would tell. */
} Guard;

typedef enum { ACTION_RESTRICT, ACTION_CASCADE, ACTION_SET } Action;

typedef struct {
    const char *table, *parent; /* As `describe` accepts them; equal to Table.name for the same table. */
    Names columns, parent_columns;
    Action on_delete;
} ForeignKey;

typedef struct {
    Arena *arena;
    const char *name;   /* The catalog's spelling; with its schema only where that is needed to find it. */
    const char *quoted; /* Ready for the engine's SQL. */
    /* The same for each connection that reaches these very rows while the server runs, and for none that reaches a
     * copy of them. NULL if the system cannot tell. */
    const char *identity;
    const char *revision; /* Where columns have no `number`: it changes, at least, when one is dropped. Or NULL. */
    Column *columns;
    size_t n_columns;
    bool schemaless; /* Any column name will do (REST, Kafka): table_column() makes it up. */
    Names key;       /* The primary key; empty if there is none. */
    bool is_view;
    const char *read_only; /* NULL, or why we never write here, such as "has no transactions (MyISAM)". */
    bool reuses_keys;      /* A deleted row's key may be given to a new row. */
    bool records_deletes;  /* `prepare` has added delete capture. */
    bool has_policies;     /* A locking read leaves out rows that we may see but not change, so it takes a second. */
    void *private_data;    /* The connector's, in the arena. */

    /* Filled by the connector's `detail`. */
    bool detailed;
    Index *indexes;
    size_t n_indexes;
    ForeignKey *references, *referrers; /* From this table, and to it. */
    size_t n_references, n_referrers;
    Names checks; /* The text of its check constraints. */
    bool may_select, may_insert, may_update, may_delete;

    /* Filled by the connector's `read_rules`. */
    LooseIndex *loose_indexes;
    size_t n_loose_indexes;
    Guard *guards;
    size_t n_guards;
} Table;

Table *table_new(const char *name);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* By its exact name, else by the only one that differs in case alone; NULL if there is none. */
const Column *table_column(const Table *table, const char *name);

bool table_has_index_on(const Table *table, const Column *column); /* One that starts with it. */

/* Whether an insert must give it a value. */
bool column_is_required(const Column *column);

bool names_contain(Names names, const char *name);
bool names_cover(Names names, Names part); /* Whether each name of `part` is among them. */
