/* Counts the existing rows of an entity that would be rejected. Each table is read twice: first for a census of the
 * values that link rows or must be unique, then to rehearse each row's way into each other system.
 *
 * Rows are remembered only as 64-bit hashes, and only where a `match`, a unique index or a reference needs them. */
#pragma once

#include "hub/merge/match.h"
#include "hub/service/check_tally.h"

/* One binding of the entity. */
typedef struct {
    const Binding *binding;
    Port *port;  /* NULL if it cannot be read. */
    bool linked; /* The hub has links to it. */
    bool has_rows;
    GHashTable *matches; /* How often each match hash occurs. */
    Matcher uniques;     /* One alternative per unique index, */
    const char *unique_names[MATCH_MAX_ALTERNATIVES];
    GHashTable *taken;   /* and the hashes of their values there. */
    GHashTable *untried; /* The rules that its rows cannot be judged by. */
} Party;

typedef struct {
    Checker *checker;
    const Entity *entity;
    Tally *tally;
    Matcher matcher;
    Party *parties;
    /* Of the pass over one table. */
    Party *source;
    const Binding *blamed; /* For an error. */
    GHashTable *keys;      /* Those seen so far. */
    GHashTable **parents;  /* Per field: the keys of the table that it refers to. */
    bool *valued;          /* Per field: some row has a value. */
    size_t inspected;
    /* Of one batch. */
    Rows rows;
    int64_t *ids;
    bool *duplicates; /* Per row: the target in hand would refuse it as one. */
    int64_t now_us;
} Survey;

static inline void *as_pointer(uint64_t hash)
{
    return GSIZE_TO_POINTER(hash);
}

typedef enum { FATE_LINKED, FATE_INSERTED, FATE_AMBIGUOUS, FATE_UNKNOWN } Fate;

/* check_moves.c. Each takes the survey's present batch. */
bool survey_count(Survey *survey, GError **error);
bool survey_rehearse(Survey *survey, Party *target, GError **error);
void survey_note(Survey *survey, const Party *target, Fate fate, Instance instance);

/* check_trials.c. `fates` has one for each row of the batch. */
bool survey_try_rules(Survey *survey, Party *target, const Fate *fates, GError **error);
