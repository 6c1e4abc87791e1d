/* What the files of `check` share. An error is what would be rejected today, or can never work; a warning is what may
 * go wrong later. */
#pragma once

#include "hub/base/error.h"
#include "hub/flows/port/survey.h"
#include "hub/ledger/ledger.h"

typedef enum { LEVEL_ERROR, LEVEL_WARNING } Level;

typedef struct {
    Level level;
    const System *system; /* Each may be NULL. */
    const Entity *entity;
    const Field *field;
    Place place;
    const char *message, *remedy;
    int64_t rows;
} Finding;

typedef struct {
    Connector *connector; /* NULL if the system is paused or cannot be reached. */
    bool failed;
    Port **ports; /* By entity index; NULL where there is none, or the binding does not fit. */
    Horizon horizon;
    int64_t skew_us; /* Its clock less ours. */
} Site;

typedef struct {
    const Mapping *mapping;
    Arena *arena;
    Site *sites;      /* By system index. */
    GPtrArray *ports; /* All that were opened. */
    Store *store;     /* NULL if the hub has failed. */
    Ledger *ledger;   /* Likewise. */
    GPtrArray *findings;
    bool reached;
} Checker;

/* check.c */
/* About a binding, and one of its fields unless that is NULL. The result lasts as long as the checker. */
Finding *check_find(Checker *checker, Level level, const Binding *binding, const Field *field, const char *format, ...)
    G_GNUC_PRINTF(5, 6);
void check_advise(Checker *checker, Finding *finding, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Reports the error. After an ERROR_SYSTEM or an ERROR_HUB, that one is left alone. */
void check_fail(Checker *checker, const Binding *binding, const GError *error);

Port *check_port(const Checker *checker, const Binding *binding); /* Or NULL. */
/* Whether `source` is another binding of the entity, from which records come; and values of `field`, if not NULL. */
bool check_feeds(const Binding *source, const Binding *target, const Field *field);
bool check_is_written(const Binding *binding); /* Something can change that is then to be written here. */
bool check_inserts(const Binding *binding);
const char *check_name_table(Checker *checker, const Binding *binding); /* table "tiers" in "erp" */
const char *check_quote_names(Checker *checker, Names names);

/* check_table.c: keys, modification columns, rights, required columns and references. */
bool check_key_is_proven(Checker *checker, const Binding *binding); /* Unique, that is. */
void check_table(Checker *checker, const Binding *binding);
void check_reference_loops(Checker *checker, const System *system);

/* check_constraints.c */
/* A unique index, or a primary key, whose values come from the record. */
typedef struct {
    Names columns;
    FieldList fields; /* Empty if every new row gets the same values. */
    bool partial;
} Uniqueness;
GArray *check_uniquenesses(Checker *checker, const Binding *binding);
FieldList check_natural_key(const Checker *checker, const Entity *entity);
/* Those that a check constraint names. `*written` is the first field among them that the port writes, or NULL. */
Names check_constraint_columns(const Port *port, const char *text, Arena *arena, const Field **written);
bool check_is_exclusion(const char *check); /* Such a constraint is about several rows. */
void check_cannot_judge(Checker *checker, const Binding *binding, const char *rule, const char *why);
void check_constraints(Checker *checker, const Binding *binding);

/* check_fields.c: types, sizes and code lists. It says less of what check_rows() has already counted. */
void check_fields(Checker *checker, const Binding *binding);

/* check_rows.c */
void check_rows(Checker *checker, const Entity *entity);
