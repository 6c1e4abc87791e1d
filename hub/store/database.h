/* What the store needs of a database engine. Private to hub/store. Table and column names are already quoted. */
#pragma once

#include "hub/store/sql.h"

enum { DATABASE_WAIT_MS = 30000 }; /* For a connection, or for another writer. */

typedef struct DatabaseType DatabaseType;

/* The first member of each engine's own struct. */
typedef struct {
    const DatabaseType *type;
    char *label; /* Names the hub in a message. Holds no secret. */
    bool in_transaction;
    bool is_pooled; /* Another connection may have to wait for this one to close. */
} Database;

/* SQLite only. navette_lend(ID, VALUE...) calls `take`, and is true once that wants no more. No value is copied. */
typedef struct {
    bool (*take)(int64_t id, const Value *values, void *data);
    void *data;
    Arena *arena; /* For the digits of numbers. */
} Borrower;
enum { MOST_LENT = 100 }; /* A function takes 127 arguments, by default. */

typedef struct {
    const char *sql;
    const Value *parameters; /* One per `?`. */
    size_t n_parameters;
    const Batch *rows; /* For {rows}. */
    const Type *types; /* Of the parameters, then of the columns of `rows`. */
    bool planned;      /* The engine may scan and hash. Otherwise it keeps to indexes, whatever its statistics say. */
    size_t most_bytes; /* If not 0, the result may end once this much has been read. */
    const Borrower *borrower;
} Statement;

/* Rows to insert, to update (by the first column; each exists) or to remove (by all of them). */
typedef struct {
    const char *table;
    const char *const *columns;
    const Type *types;
    const Batch *rows;
} Bulk;

typedef enum { FIT_EXACT, FIT_ROUGH, FIT_NONE } Fit;

struct DatabaseType {
    Engine engine;
    const char *column_types[TYPE_ANY + 1]; /* TYPE_ANY: a key. */
    const char *serial, *compact;           /* See hub/store/sql.h. */
    const char *roomy;                      /* After CREATE TABLE (...): its rows are updated in whole runs. */
    unsigned rough_types;                   /* Bit per Type: no value of these is ever read back from its column. */
    bool in_place;                          /* A row that does not grow is updated where it lies. */
    bool indexes_hold_ids;                  /* Each index of an entity's table also gives the hub id. */
    bool sends_whole;                       /* A result cannot be cut short, so its statement must bound it. */
    bool has_arrays; /* A list that is an array is looked up in the index, whatever the statistics say. */

    const char *census_sql;       /* Whether there is a hub; whether there is something else in its place. */
    const char *exists_sql;       /* A row if the table `?` exists. */
    const char *founding_sql;     /* Before the first migration. */
    const char *tuning_sql;       /* After the last. */
    const char *catalog_lock_sql; /* Makes other writers of navette_owner wait for our commit. */

    void (*close)(Database *self);
    /* Outside a transaction, once this is known to be a hub that we may write, or nothing yet. */
    bool (*claim)(Database *self, GError **error);
    /* Never waits. `names` (up to a NULL) are entities; NULL is the whole hub. */
    bool (*try_lock)(Database *self, const char *const *names, bool *taken, GError **error);
    void (*unlock)(Database *self);

    bool (*begin)(Database *self, bool writing, GError **error);
    void (*expect_scattered)(Database *self);                     /* May be NULL. */
    bool (*commit)(Database *self, bool durable, GError **error); /* Also called with no transaction open. */
    void (*rollback)(Database *self);
    /* Outside a transaction. Removes what deleted rows left in the files, as far as the engine lets us. */
    bool (*scrub)(Database *self, GError **error);

    bool (*script)(Database *self, const char *sql, GError **error);
    bool (*run)(Database *self, const Statement *statement, Batch *out, GError **error);
    bool (*insert)(Database *self, const char *table, const char *columns, const Type *types, const Batch *rows,
                   GError **error);
    bool (*update)(Database *self, const Bulk *bulk, GError **error);
    bool (*remove)(Database *self, const Bulk *bulk, GError **error);
    /* How well a column of that type holds a value that is not null. */
    Fit (*fit)(Type type, Value value);
};

/* Unless it is STORE_WRITE, a file that does not exist gives a scratch database. */
Database *sqlite_hub_open(const char *path, StoreMode mode, GError **error);
Database *sqlite_hub_scratch(GError **error); /* Empty, and gone once it is closed. */
Database *postgres_hub_open(const char *url, bool waits_for_locks, GError **error);

/* `sql` with its words in braces replaced, and each `?` by what `parameter` (may be NULL) appends. */
char *statement_expand(const DatabaseType *type, const char *sql, const char *rows,
                       void (*parameter)(GString *text, size_t index, const Type *types), const Type *types);
/* `"a" = PREFIX1`, and so on from column `first`, joined by `separator`. Column 0 has the number `base`. */
char *bulk_pairs(const Bulk *bulk, size_t first, const char *separator, const char *prefix, size_t base);
